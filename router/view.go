package router

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Caller is who a request is made for.
type Caller struct {
	// Authorization goes to Solr with every request made for this caller.
	Authorization string
	// Session comes from the configured header or cookie.
	Session string
	// Timeline, if any, takes note of those requests.
	Timeline *Timeline
}

// View is the cluster as one request sees it from start to end.
type View struct {
	Region string
	Map    *cluster.Map
	// Collections are those that the request names, with aliases resolved. It
	// is empty if the request names none, or any that does not exist.
	Collections []*cluster.Collection
	Policy      Policy

	router    *Router
	options   *Options
	names     string
	caller    Caller
	isGateway bool
	// isBorrowed means that the region is not the gateway's own, and isAble that
	// it is not known to lack a shard.
	isBorrowed, isAble bool
	// hasWayOut means that the request is better off without a shard that hangs.
	hasWayOut bool
	// repeats counts the request's retries and hedges, in all regions.
	repeats *atomic.Int32
}

// View returns the view for a request whose path has a comma-separated list of
// collections, aliases or cores, or has none. In SolrCloud the collection
// parameter overrules that list.
func (r *Router) View(ctx context.Context, names string, params solr.Params, caller Caller) *View {
	v := &View{router: r, caller: caller, repeats: new(atomic.Int32)}
	v.look(ctx, names, params)
	return v
}

// ownView is for the gateway's own work, and waits for no newer map.
func (r *Router) ownView(names string) *View {
	v := &View{router: r, repeats: new(atomic.Int32), hasWayOut: true}
	v.resolve(names)
	return v.AsGateway()
}

func (v *View) look(ctx context.Context, names string, params solr.Params) {
	if names != "" && params.Has("collection") && !v.router.watcher.Map().Standalone {
		names = params.Get("collection")
	}
	v.resolve(names)
	if len(v.Map.Nodes) == 0 || names != "" && v.Collections == nil || slices.ContainsFunc(v.Collections, (*cluster.Collection).IsSettling) {
		// It may have been made a moment ago.
		v.router.watcher.Refresh(ctx)
		v.resolve(names)
	}
}

func (v *View) resolve(names string) {
	v.options, v.Map, v.names = v.router.options.Load(), v.router.watcher.Map(), names
	v.Region, v.Collections = v.options.Region, v.Map.Resolve(names)
	v.Policy = v.options.Policies.of(names, v.Collections)
}

// With returns the view under parameters that have come to light since, from a
// body or a config.
func (v *View) With(ctx context.Context, params solr.Params) *View {
	if !params.Has("collection") || params.Get("collection") == v.names {
		return v
	}
	other := *v
	other.look(ctx, v.names, params)
	return &other
}

// Of returns the same caller's view of other collections in the same region.
func (v *View) Of(ctx context.Context, names string) *View {
	other := *v
	other.look(ctx, names, nil)
	return &other
}

// Beside returns the view of other names in the very same map.
func (v *View) Beside(names string) *View {
	other := *v
	other.names, other.Collections = names, v.Map.Resolve(names)
	return &other
}

// Tolerant returns the view for a request that can do without some shards.
func (v *View) Tolerant() *View {
	tolerant := *v
	tolerant.hasWayOut = true
	return &tolerant
}

// AsGateway returns the view under the gateway's own account and certificate.
// Nothing that a caller wrote may be sent through it.
func (v *View) AsGateway() *View {
	own := *v
	own.caller, own.isGateway = Caller{Authorization: v.router.watcher.Account(), Timeline: v.caller.Timeline}, true
	return &own
}

// Caller returns who the view's requests are made for.
func (v *View) Caller() Caller { return v.caller }

// Names returns the list of collections, aliases or cores as it was given.
func (v *View) Names() string { return v.names }

// HasWayOut reports whether another region could answer in this one's place.
func (v *View) HasWayOut() bool { return v.hasWayOut }

// Newest returns a collection as it is now, or as it was if it has gone. A long
// upload outlasts its view's map.
func (v *View) Newest(collection *cluster.Collection) *cluster.Collection {
	if newest := v.router.watcher.Map().Collections[collection.Name]; newest != nil {
		return newest
	}
	return collection
}

// Config returns a collection's configuration.
func (v *View) Config(ctx context.Context, collection *cluster.Collection) (*cluster.Config, error) {
	return v.router.watcher.Config(ctx, collection)
}
