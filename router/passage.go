package router

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// returnTime is how long a region takes to win back all sessions.
const returnTime = 4 * time.Second

// passage is the way to one collection or alias in one region. Each has its own
// breaker, so that one which is broken does not move the others.
type passage struct {
	breaker   *breaker
	isProbing atomic.Bool
	// left is when a request last went around it.
	left atomic.Pointer[time.Time]
}

// passage is nil for a list of collections, of which callers could make up any number.
func (v *View) passage() *passage {
	name := v.names
	if len(v.Collections) == 1 {
		name = v.Collections[0].Name
	} else if v.Map.Aliases[name] == nil {
		return nil
	}
	r := v.router
	return r.passages.loadOrMake(name, func() *passage {
		return &passage{breaker: r.newBreaker(forCollection, minRequests, func() float64 { return r.options.Load().FailureShare })}
	})
}

func (r *Router) isFailing(name string) bool {
	p, known := r.passages.load(name)
	return known && p.breaker.isOpen.Load()
}

// hasAnswered blames the regions that failed the same request. One that fails
// everywhere says nothing of any region.
func (v *View) hasAnswered(failedIn []*View) {
	if p := v.passage(); p != nil {
		p.breaker.succeeded()
	}
	for _, other := range failedIn {
		if p := other.passage(); p != nil {
			p.breaker.failed()
		}
	}
}

// regionStanding is good, warming, silent, drained or down.
func (v *View) regionStanding(params solr.Params) standing {
	s, p := v.shardsStanding(params), v.passage()
	if p == nil {
		return s
	}
	if p.breaker.isOpen.Load() {
		s = down
	}
	now := time.Now()
	if s == silent {
		return s // It has lost nothing that it must win back.
	}
	if s != good {
		p.left.Store(&now)
		return s
	}
	left := p.left.Load()
	// While some shards are still out, the requests that do without them never left.
	if left != nil && now.Sub(*left) < returnTime && v.shardsStanding(nil) == good {
		return share{cause: warming, since: *left}.standing(lot(v.session(params), lotForRegion), now, returnTime)
	}
	return good
}

func (v *View) shardsStanding(params solr.Params) standing {
	targets := v.likelyTargets(params)
	if len(targets) == 0 {
		return down
	}
	standings := make([]standing, len(targets))
	for i, target := range targets {
		standings[i] = v.bestStanding(target.Replicas)
	}
	s := slices.Max(standings)
	if tolerant, _ := params.Bool("shards.tolerant", false); tolerant && v.Policy.PartialFirst {
		s = slices.Min(standings)
	}
	switch {
	case s == down:
		return down
	case s >= drained, v.options.IsDrained:
		return drained
	case s == silent:
		return silent
	}
	return good
}

func (v *View) tendPassages(ctx context.Context, work *sync.WaitGroup) {
	for name, p := range v.router.passages.all {
		switch {
		case v.Map.Resolve(name) == nil:
			v.router.passages.forget(name)
		case p.breaker.isOpen.Load():
			cluster.GoUnlessBusy(work, &p.isProbing, func() { v.router.ownView(name).probePassage(ctx, p) })
		}
	}
}

// probePassage wants an answer from the best replica of every shard.
func (v *View) probePassage(ctx context.Context, p *passage) {
	var probes errgroup.Group
	for _, target := range v.likelyTargets(nil) {
		probes.Go(func() error {
			if v.bestStanding(target.Replicas) == down {
				return ErrNoReplica
			}
			if _, err := v.probe(ctx, target.Replicas[0]); !IsCallersFault(err) && !IsBusy(err) {
				return err
			}
			return nil
		})
	}
	p.breaker.record(probes.Wait())
}
