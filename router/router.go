// Package router decides where a request goes: to which region, to which
// replica of each shard first, and where next when that one fails or is slow.
package router

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Options describe the gateway's place among the nodes of one region. A limit
// of zero is none.
type Options struct {
	// Region names the cluster in replies.
	Region string
	// SessionParam is the parameter, if any, that identifies a session.
	SessionParam string
	// Host is what replica.location:local means to this gateway.
	Host string
	// SysProps are what node.sysprop compares a node's properties with.
	SysProps map[string]string
	Policies Policies

	// WarmUp is how long a replica takes to win back all of its sessions.
	WarmUp time.Duration
	// MaxLag is how long a replica may lack what its peers show.
	MaxLag time.Duration
	// DrainedNodes, and the whole region if IsDrained, answer only what nothing
	// else can.
	DrainedNodes []string
	IsDrained    bool
	// MaxDelegatedPerNode bounds the delegated searches that one node aggregates.
	MaxDelegatedPerNode int

	// FailureShare of a collection's requests opens the region's breaker for it.
	FailureShare float64
	// MaxBorrowed bounds the requests under way for which this region stands in.
	MaxBorrowed int
	// Logins replaces a caller's Authorization header when it does.
	Logins map[string]string
}

// Router routes requests within one region. It is safe for concurrent use.
type Router struct {
	telemetry
	watcher *cluster.Watcher
	log     *slog.Logger
	options atomic.Pointer[Options]

	// These hold what has been learnt: a *core or a *node for each URL, and a
	// *passage for each collection or alias.
	cores, nodes, passages sync.Map
	steadiness             steadiness
	spare                  budget
	// waiting counts the rounds that wait for a node that hangs.
	waiting, borrowed Gate
}

// New returns a router over the cluster that watcher follows. Unless Monitor
// runs, a replica that it has left stays left.
func New(watcher *cluster.Watcher, options Options, log *slog.Logger) (*Router, error) {
	r := &Router{watcher: watcher, log: log}
	r.Configure(options)
	if err := r.init(); err != nil {
		return nil, fmt.Errorf("router metrics: %w", err)
	}
	return r, nil
}

// Configure sets the options for later requests. What has been learnt stays.
func (r *Router) Configure(options Options) { r.options.Store(&options) }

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

// ErrUnknownCollection means that a view has no collections.
var ErrUnknownCollection = errors.New("unknown collection")

// Config returns a collection's configuration.
func (v *View) Config(ctx context.Context, collection *cluster.Collection) (*cluster.Config, error) {
	return v.router.watcher.Config(ctx, collection)
}
