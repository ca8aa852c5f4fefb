package stream

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stream/expr"
	"github.com/solrgate/solrgate/router"
)

// probePatience is short because a probe that gets no answer decides nothing:
// Solr still checks each request for documents.
const probePatience = 2 * time.Second

const nothing = "q=%7B!lucene%7D-*:*&rows=0&fl=_version_&sort=_version_+asc&distrib=false&wt=javabin"

// probe sends a request that costs nothing, with the caller's credentials.
func probe(ctx context.Context, view *router.View, collection *cluster.Collection, handler, params string) error {
	targets, _ := view.Targets(nil)
	i := slices.IndexFunc(targets, func(t router.Target) bool {
		return t.Collection == collection && len(t.Replicas) > 0 && t.Replicas[0].Healthy()
	})
	if i < 0 {
		return router.ErrNoReplica
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	_, err := view.Ask(ctx, targets[i].Replicas[0], "access", handler, params)
	return err
}

// isShutOut reports whether Solr would keep the caller from /stream itself.
func (r *run) isShutOut(ctx context.Context) bool {
	if len(r.View.Collections) == 0 || r.View.Map.Standalone {
		return false
	}
	collection := r.View.Collections[0]
	err := probe(ctx, r.View, collection, "/stream", "expr=echo(solrgate)&wt=javabin")
	// A 404 means that the handler is switched off, unless the whole core has moved.
	return solr.IsDenied(err) || isNotFound(err) && !isNotFound(probe(ctx, r.View, collection, "/admin/ping", "distrib=false&wt=javabin"))
}

func isNotFound(err error) bool { return solr.StatusOf(err) == http.StatusNotFound }

// isDeniedAll reports whether no core of the view's would export to the caller.
func isDeniedAll(ctx context.Context, view *router.View) bool {
	return !slices.ContainsFunc(view.Collections, func(c *cluster.Collection) bool {
		return !solr.IsDenied(probe(ctx, view, c, "/export", nothing))
	})
}

// checkRights fails if the caller may neither search nor export a collection.
func checkRights(ctx context.Context, view *router.View) error {
	for _, collection := range view.Collections {
		if !solr.IsDenied(probe(ctx, view, collection, "/select", nothing)) {
			continue
		}
		if err := probe(ctx, view, collection, "/export", nothing); solr.IsDenied(err) {
			return fmt.Errorf("collection %s: %w", collection.Name, err)
		}
	}
	return nil
}

// checkReads is for an expression that Solr's nodes will run, which would leave
// out a shard that has no replica. It returns views of the collections read.
func (r *run) checkReads(ctx context.Context, root *expr.Call) (views []*router.View, err error) {
	seen := map[string]*router.View{}
	for call := range root.Calls() {
		names, params := call.Collections(), call.Params()
		if names == "" || isElsewhere(params) || r.Params.Has(names+".shards") || r.View.Map.Resolve(names) == nil {
			continue
		}
		view := seen[names]
		if view == nil {
			if len(seen) == maxSources {
				return nil, solr.Errorf(http.StatusBadRequest, "an expression may read %d lists of collections", maxSources)
			}
			view = r.View.Of(ctx, names)
			seen[names], views = view, append(views, view)
			if err := checkRights(ctx, view); err != nil {
				return nil, err
			}
		}
		if isExport(call) {
			params = nil // It reads every shard, whatever they say.
		}
		targets, _ := view.Targets(params)
		if err := checkWhole(targets); err != nil {
			return nil, err
		}
	}
	return views, nil
}

func isElsewhere(params solr.Params) bool {
	return params.Has("zkHost") || params.Has("solrConnection")
}

func isExport(call *expr.Call) bool {
	return call.Name == "shuffle" || call.Name == "search" && call.Params().Get("qt") == "/export"
}

func checkWhole(targets []router.Target) error {
	for _, target := range targets {
		if len(target.Replicas) == 0 {
			return solr.Errorf(http.StatusServiceUnavailable, "no active servers hosting shard: %s of %s", target.Name, target.Collection.Name)
		}
	}
	return nil
}
