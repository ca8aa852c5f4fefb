package router

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// Regions are in the gateway's order of preference. The first is its home.
type Regions []*Router

// Views returns the regions that may answer a read, in the order in which to
// try them. Those that are known to be unable come last.
func (rs Regions) Views(home *View, params solr.Params) []*View {
	if len(rs) == 1 || home.names == "" {
		return []*View{home}
	}
	views := []*View{new(*home)}
	for _, r := range rs[1:] {
		v := &View{router: r, caller: home.caller, repeats: home.repeats, isBorrowed: true}
		v.resolve(home.names)
		v.caller = v.caller.loggedIn(v.options)
		if (v.Collections != nil || !v.Map.Connected) && home.meansTheSameIn(v, params) {
			views = append(views, v)
		}
	}
	able := 0
	sortByStanding(views, func(v *View) standing {
		s := v.regionStanding(params)
		if v.isAble = s < down; v.isAble {
			able++
		}
		return s
	})
	for i, v := range views {
		v.hasWayOut = i > 0 || able > 1
	}
	return views
}

// Others returns a view of names in each region but home, in whatever state it is.
func (rs Regions) Others(ctx context.Context, home *View, names string) (views []*View) {
	for _, r := range rs[1:] {
		views = append(views, r.View(ctx, names, nil, home.caller.loggedIn(r.options.Load())))
	}
	return views
}

// loggedIn returns the caller as another region knows it.
func (c Caller) loggedIn(there *Options) Caller {
	if login, found := there.Logins[c.Authorization]; found {
		c.Authorization = login
	}
	return c
}

// meansTheSameIn is false for a request that picks cores, or shards that the
// other region lays out differently.
func (v *View) meansTheSameIn(other *View, params solr.Params) bool {
	if distributed, _ := params.Bool("distrib", true); !distributed {
		return false
	}
	if !params.Has("shards") {
		return true
	}
	here, hereErr := v.Targets(params)
	there, thereErr := other.Targets(params)
	return hereErr == nil && thereErr == nil && slices.EqualFunc(here, there, func(a, b Target) bool {
		return a.Listed == "" && a.Name == b.Name && reflect.DeepEqual(a.Collection.Shard(a.Name).Range, b.Collection.Shard(b.Name).Range)
	})
}

// Answer is a region's answer to a read.
type Answer interface {
	// Status is that of HTTP. isOutage means that the region has failed the
	// request, or with 200 a part of it, where another might not.
	Status() (status int, isOutage bool)
	// Discard frees an answer that goes unused.
	Discard()
}

// worth ranks answers by how much use they are to the caller.
type worth int

const (
	none worth = iota
	// missing is a 404 from a region that is not home, which need not have it all.
	missing
	failure
	refusal
	partial
	final
)

func (v *View) worthOf(answer Answer) worth {
	switch status, isOutage := answer.Status(); {
	case isOutage && status >= http.StatusBadRequest:
		return failure
	case isOutage && !v.Policy.PartialFirst:
		return partial
	case status < http.StatusBadRequest, !v.isBorrowed:
		return final // Overload at home is no reason to overload another region.
	case status == http.StatusNotFound:
		return missing
	}
	return refusal
}

// Read asks one region after another until one answers whole, and otherwise
// returns the most useful answer. Each is asked at most once, all within ctx.
func Read[T Answer](ctx context.Context, views []*View, ask func(*View) T) (best T) {
	if len(views) == 1 {
		return ask(views[0])
	}
	bestWorth := none
	var failedIn []*View
	for i, v := range views {
		if bestWorth != none && ctx.Err() != nil {
			break
		}
		answer, isAsked := v.visit(ctx, !slices.ContainsFunc(views[i+1:], func(later *View) bool { return later.isAble }), ask)
		if !isAsked {
			continue
		}
		w := v.worthOf(answer)
		if status, isOutage := answer.Status(); isOutage {
			failedIn = append(failedIn, v)
		} else if status < http.StatusBadRequest {
			v.hasAnswered(failedIn)
		}
		if w < bestWorth || w == bestWorth && v.isBorrowed {
			answer.Discard()
			continue
		}
		if bestWorth != none {
			best.Discard()
		}
		if best, bestWorth = answer, w; w == final {
			break
		}
	}
	return best
}

// The requests that were stuck in a region all leave it at one moment, so those
// with nowhere else to go may wait a little for a place in the next.
const (
	placePatience = 2 * time.Second
	placePoll     = 10 * time.Millisecond
)

// visit keeps to the cap on what another region is asked to bear.
func (v *View) visit[T Answer](ctx context.Context, isLastHope bool, ask func(*View) T) (answer T, isAsked bool) {
	if !v.isBorrowed {
		return ask(v), true
	}
	for began := time.Now(); !v.router.borrowed.Enter(1, v.options.MaxBorrowed); time.Sleep(placePoll) {
		if !isLastHope || time.Since(began) >= placePatience || ctx.Err() != nil {
			return answer, false
		}
	}
	defer v.router.borrowed.Leave(1)
	v.router.recordRepeat(ctx, asFallback)
	return ask(v), true
}
