package router

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

const (
	// stalledCalls is more than one heavy query makes.
	stalledCalls = 3
	// busyPause is how long a core that has answered 429 is left in peace.
	busyPause = time.Second
)

// node is what the router has learnt of one node.
type node struct {
	breaker *breaker
	// lastBlamed keeps one broken core from opening the breaker alone.
	lastBlamed atomic.Pointer[core]
	delegated  Gate
}

// core is what the router has learnt of one replica. Unlike the replica, it
// lives on from one map to the next.
type core struct {
	node      *node
	breaker   *breaker
	isProbing atomic.Bool

	mu sync.Mutex
	// used is when a call last ended, and answered when one or a probe last succeeded.
	used, answered time.Time
	// overdue calls are still out. unanswered have become so since the last reply.
	overdue, unanswered int
	busyUntil           time.Time
	// isSuspect means that it has failed, and no probe has cleared it yet.
	isSuspect bool
	pace      pace
	lag       lag

	// These belong to the monitor.
	started  string
	wasDown  bool
	reported standing
}

func (r *Router) node(of *cluster.Node) *node {
	return r.nodes.loadOrMake(of.URL, func() *node { return &node{breaker: r.newBreaker(forNode, 5, half)} })
}

func (r *Router) core(replica *cluster.Replica) *core {
	return r.cores.loadOrMake(replica.URL, func() *core { return &core{node: r.node(replica.Node), breaker: r.newBreaker(forReplica, 3, half)} })
}

func (c *core) standing(lot float64, warmUp time.Duration) standing {
	if c.breaker.isOpen.Load() {
		return down
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	switch shed := c.pace.share.standing(lot, now, warmUp); {
	case c.lag.isBehind:
		return lagging
	case min(c.overdue, c.unanswered) >= stalledCalls:
		return stalled
	case now.Before(c.busyUntil):
		return max(busy, shed)
	default:
		return shed
	}
}

func (c *core) becameOverdue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.overdue++
	c.unanswered++
}

// ended takes every attempt's real outcome, even after it has lost a hedge. A
// failure only makes the core a suspect: the request may be what is broken.
func (c *core) ended(how outcome, wasOverdue bool) {
	c.mu.Lock()
	c.used = time.Now()
	if wasOverdue {
		c.overdue--
	}
	switch how {
	case refusedAsBusy:
		c.busyUntil, c.unanswered = c.used.Add(busyPause), 0
	case failed, unanswered:
		c.isSuspect = true
	case answered, rejected, notSent:
	}
	c.mu.Unlock()
	if how == answered || how == rejected {
		c.succeeded()
	}
}

func (c *core) succeeded() {
	c.breaker.succeeded()
	c.node.breaker.succeeded()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered, c.unanswered, c.isSuspect = time.Now(), 0, false
}

// blame takes a failure that is known to be the core's or its node's: another
// replica has answered the same call, or the call was a probe.
func (c *core) blame(how outcome) {
	if how != failed && how != unanswered {
		return
	}
	c.breaker.failed()
	if how == unanswered && c.node.lastBlamed.Swap(c) != c {
		c.node.breaker.failed()
	}
}

func (c *core) needsProbe() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isSuspect || min(c.overdue, c.unanswered) > 0 || c.pace.share.isHeld || c.breaker.isOpen.Load() || c.node.breaker.isOpen.Load()
}

// locked runs f under the core's lock.
func (c *core) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}
