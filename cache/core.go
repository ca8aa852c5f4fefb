package cache

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

// refusalPause is how long a core is left alone once it has refused a probe.
const refusalPause = 5 * time.Second

// coresSeen numbers the cores of all regions, whose entries share the caches.
var coresSeen atomic.Uint32

// core is what probes have shown of one replica. The lock of Versions guards it.
type core struct {
	// last has ended, running is under way, and next is to follow it.
	last, running, next *probe
	// Until pausedUntil, a refusal in last stands for every probe.
	pausedUntil time.Time
	// Until lukeUntil, the node's metrics are taken to lack the core.
	lukeUntil time.Time
	// isHung means that the last probe timed out. Nobody waits for the next.
	isHung bool
	ledger ledger
	// paidFor is the last probe in the ledger.
	paidFor *probe

	// known is the last stamp that a probe found, first at knownSince and last at
	// knownUntil. The one before it was seen to last for lastLife.
	known                  Stamp
	knownSince, knownUntil time.Time
	lastLife               time.Duration
}

// probe is one look at a core's stamp. began is zero until it starts.
type probe struct {
	core    *core
	view    *router.View
	replica *cluster.Replica
	began   time.Time
	// done closes when stamp is set.
	done  chan struct{}
	stamp Stamp
}

// probeSince returns the probe whose stamp serves for that time. If the core was idle
// and now has one running, the caller must start it.
func (c *core) probeSince(since time.Time, view *router.View, replica *cluster.Replica) *probe {
	if c.last != nil && (c.last.began.After(since) || time.Now().Before(c.pausedUntil)) {
		return c.last
	}
	newProbe := func() *probe { return &probe{core: c, view: view, replica: replica, done: make(chan struct{})} }
	if c.running == nil {
		c.running = newProbe()
	}
	switch {
	case c.isHung:
		return c.last
	case c.running.began.IsZero() || c.running.began.After(since):
		return c.running
	case c.next == nil:
		c.next = newProbe()
	}
	return c.next
}

// finish returns the core's next probe if it has one.
func (p *probe) finish(stamp Stamp, err error) (due []*probe) {
	c := p.core
	if stamp.Known() {
		stamp = c.learn(stamp, p.began)
	}
	// A probe that was waiting behind a refused one ends the pause, or its stamp would pass for fresh.
	if c.pausedUntil = (time.Time{}); isRefusal(err) {
		c.pausedUntil = time.Now().Add(refusalPause)
	}
	p.stamp, p.view, p.replica = stamp, nil, nil // Lets go of an old map.
	close(p.done)
	c.last, c.running, c.next, c.isHung = p, c.next, nil, errors.Is(err, context.DeadlineExceeded)
	switch {
	case c.running == nil:
		return nil
	case c.isHung:
		close(c.running.done)
		c.running = nil
		return nil
	}
	return []*probe{c.running}
}

// learn gives a stamp its mark.
func (c *core) learn(stamp Stamp, at time.Time) Stamp {
	if stamp.mark = c.known.mark; stamp != c.known {
		if !stamp.mark.Known() {
			stamp.mark.core = coresSeen.Add(1)
		}
		stamp.mark.turn++
		c.known, c.lastLife, c.knownSince = stamp, c.knownUntil.Sub(c.knownSince), at
	}
	c.knownUntil = at
	return stamp
}

// chanceOfChange since the last probe supposes that commits keep their pace.
func (c *core) chanceOfChange(now time.Time) float64 {
	return float64(now.Sub(c.knownUntil)) / float64(max(c.knownUntil.Sub(c.knownSince), c.lastLife, 1))
}
