package stats

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

var errUnusable = errors.New("unusable statistics")

// gathering is the work on one Request.
type gathering struct {
	Request
	source *Source
	view   *router.View
	shards []shardState
	// template starts the keys of q's words.
	template cache.Key
	// isForgetful means that nothing is recalled or kept.
	isForgetful bool
	hasAsked    bool
}

// marks are those under which to keep what is asked next.
func (g *gathering) marks(ctx context.Context) []cache.Mark {
	marks := make([]cache.Mark, len(g.shards))
	for place := range marks {
		if !g.isForgetful {
			marks[place] = g.Proof.Mark(ctx, place)
		}
	}
	return marks
}

// key is all that a parsed query depends on, beside its replica's index and config,
// and except for one parameter.
func (g *gathering) key(except string) cache.Key {
	return cache.NewKey(make([]byte, 0, 256), g.view).Number(g.Config).Text(g.Handler).Params(g.Params, "NOW", except).Texts(g.Needs.functions)
}

// round sends each open shard its parameters, unless they are "", and adds the
// reply to its share. It reports false if a shard blames the request.
func (g *gathering) round(ctx context.Context, paramsFor func(*shardState) string) (taken bool) {
	round := router.Round[share]{Phase: "statistics", Handler: g.Handler, Read: g.readShare}
	var asked []*shardState
	for i := range g.shards {
		if s := &g.shards[i]; s.isOpen() {
			if params := paramsFor(s); params != "" {
				asked = append(asked, s)
				round.Calls = append(round.Calls, router.Call{Target: s.target.StartingWith(s.replica), Params: params})
			}
		}
	}
	if len(asked) == 0 {
		return true
	}
	if g.hasAsked = true; g.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.Patience)
		defer cancel()
	}
	for i, result := range g.view.Scatter(ctx, round) {
		if asked[i].extend(result); isRefusal(asked[i].err) {
			return false
		}
	}
	return true
}

func (g *gathering) readShare(reply solr.Object) (read share, err error) {
	if solr.Entries(reply.Get("responseHeader")).Get("partialResults") != nil {
		return read, errUnusable
	}
	read.terms, read.fields = solr.Text(reply.Get(termCountsKey)), solr.Text(reply.Get(fieldCountsKey))
	debug := solr.Entries(reply.Get("debug"))
	query, printed := debug.Get("parsedquery_toString").(string)
	// The handler's appended filters come after the functions.
	filters, _ := debug.Get("parsed_filter_queries").([]any)
	if printed && len(filters) >= len(g.Needs.functions) {
		read.parsed = query + " "
		for _, function := range filters[:len(g.Needs.functions)] {
			read.parsed += "query(" + solr.Text(function) + ") "
		}
	}
	return read, nil
}

func isRefusal(err error) bool { return router.IsCallersFault(err) || errors.Is(err, errUnusable) }

func isServerError(err error) bool { return solr.StatusOf(err) == http.StatusInternalServerError }

// isBeyondEveryShard means, after a request by name, that the fault is in the
// handler's own parameters.
func (g *gathering) isBeyondEveryShard() bool {
	return !slices.ContainsFunc(g.shards, func(s shardState) bool { return s.err == nil }) &&
		slices.ContainsFunc(g.shards, func(s shardState) bool { return isServerError(s.err) })
}

func (g *gathering) sum() counts {
	sum := newCounts()
	for i := range g.shards {
		if g.shards[i].err == nil {
			sum.add(g.shards[i].counts)
		}
	}
	return sum
}

// shapes reads each collection's parsed query. Their analyzers may differ.
func (g *gathering) shapes(sum counts) map[*cluster.Collection]*shape {
	shapes := make(map[*cluster.Collection]*shape, len(g.Schemas))
	for i := range g.shards {
		collection := g.shards[i].target.Collection
		if g.shards[i].err != nil || shapes[collection] != nil {
			continue
		}
		isField := func(name string) bool {
			_, found := g.Schemas[collection].Field(name)
			return found
		}
		named := slices.ContainsFunc(g.shards, func(s shardState) bool { return s.named && s.target.Collection == collection })
		shapes[collection] = readShape(g.shards[i].parsed, isField, sum.terms, named)
		if g.shards[i].parsed == "" {
			shapes[collection].incurable = true
		}
	}
	return shapes
}
