// Package router decides where a request goes: which shards it covers, which
// replica of each is asked first, and which next when that one fails.
package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Options describe the gateway's place among the nodes.
type Options struct {
	// Region names the cluster in replies.
	Region string
	// SessionParam is the parameter, if any, that identifies a session.
	SessionParam string
	// Host is what replica.location:local means to this gateway.
	Host string
	// SysProps are what node.sysprop compares a node's properties with.
	SysProps map[string]string
}

// Router routes requests within one region. It is safe for concurrent use.
type Router struct {
	options      Options
	watcher      *cluster.Watcher
	tracer       trace.Tracer
	shardSeconds metric.Float64Histogram
	// callOptions holds the attributes for each callLabels.
	callOptions sync.Map
}

// New returns a router over the cluster that watcher follows.
func New(watcher *cluster.Watcher, options Options) (*Router, error) {
	const scope = "github.com/solrgate/solrgate/router"
	shardSeconds, err := otel.Meter(scope).Float64Histogram("solrgate.shard.duration",
		metric.WithUnit("s"), metric.WithDescription("Time of one request to one replica."))
	if err != nil {
		return nil, fmt.Errorf("router metrics: %w", err)
	}
	return &Router{options: options, watcher: watcher, tracer: otel.Tracer(scope), shardSeconds: shardSeconds}, nil
}

// Started closes after the first attempt to read the topology.
func (r *Router) Started() <-chan struct{} { return r.watcher.Started() }

// Changed tells the router that a request has just changed the cluster or a
// config, and returns once later requests will see that.
func (r *Router) Changed(ctx context.Context) { r.watcher.Changed(ctx) }

// Caller is who a request is made for.
type Caller struct {
	// Authorization goes to Solr with every request made for this caller.
	Authorization string
	// Session comes from the configured header or cookie.
	Session string
}

// View is the cluster as one request sees it from start to end.
type View struct {
	Region string
	Map    *cluster.Map
	// Collections are those that the request names, with aliases resolved. It
	// is empty if the request names none, or any that does not exist.
	Collections []*cluster.Collection

	router *Router
	names  string
	caller Caller
}

// View returns the view for a request whose path has a comma-separated list of
// collections, aliases or cores, or has none. In SolrCloud the collection
// parameter overrules that list.
func (r *Router) View(ctx context.Context, names string, params solr.Params, caller Caller) *View {
	current := r.watcher.Map()
	if names != "" && params.Has("collection") && !current.Standalone {
		names = params.Get("collection")
	}
	collections := current.Resolve(names)
	if len(current.Nodes) == 0 || names != "" && collections == nil || slices.ContainsFunc(collections, (*cluster.Collection).IsSettling) {
		// It may have been made a moment ago.
		r.watcher.Refresh(ctx)
		current = r.watcher.Map()
		collections = current.Resolve(names)
	}
	return &View{Region: r.options.Region, Map: current, Collections: collections, router: r, names: names, caller: caller}
}

// With returns the view under parameters that have come to light since, from a
// body or a config.
func (v *View) With(ctx context.Context, params solr.Params) *View {
	if !params.Has("collection") || params.Get("collection") == v.names {
		return v
	}
	return v.router.View(ctx, v.names, params, v.caller)
}

// AsGateway returns the view under the gateway's own account. Nothing that a
// caller wrote may be sent through it.
func (v *View) AsGateway() *View {
	own := *v
	own.caller = Caller{Authorization: v.router.watcher.Account()}
	return &own
}

// Caller returns who the view's requests are made for.
func (v *View) Caller() Caller { return v.caller }

// Names returns the list of collections, aliases or cores as it was given.
func (v *View) Names() string { return v.names }

// ErrUnknownCollection means that a view has no collections.
var ErrUnknownCollection = errors.New("unknown collection")

// Config returns a collection's configuration.
func (v *View) Config(ctx context.Context, collection *cluster.Collection) (*cluster.Config, error) {
	return v.router.watcher.Config(ctx, collection)
}
