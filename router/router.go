// Package router decides where a request goes: to which region, to which
// replica of each shard first, and where next when that one fails or is slow.
package router

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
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

	// cores and nodes are by URL, and passages by collection or alias.
	cores      table[core]
	nodes      table[node]
	passages   table[passage]
	steadiness steadiness
	spare      budget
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

// Region returns the region's name.
func (r *Router) Region() string { return r.options.Load().Region }

// Has reports whether the region has a collection or alias, without waiting for a newer map.
func (r *Router) Has(name string) bool { return r.watcher.Map().Resolve(name) != nil }

// Started closes after the first attempt to read the topology.
func (r *Router) Started() <-chan struct{} { return r.watcher.Started() }

// Changed tells the router that a request has just changed the cluster or a
// config, and returns once later requests will see that.
func (r *Router) Changed(ctx context.Context) { r.watcher.Changed(ctx) }
