// Package cache remembers things between requests, and proves that they are
// still fresh. Nothing here expires: a stateless gateway does not see every
// write, so only a probe of the index can say that an entry still holds.
package cache

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

const (
	// probeTimeout is also the longest that a core which has hung holds anyone up.
	probeTimeout = 2 * time.Second
	// refusalPause is how long a core is left alone once it has refused a probe.
	refusalPause = 5 * time.Second
	// metricsPause is how long Luke is asked for a core that the metrics lack.
	metricsPause = 10 * time.Minute
	// maxCores bounds what is kept of cores that have gone.
	maxCores = 1 << 16
)

// Stamp is the state of one core's index. Equal stamps of one replica mean the
// same documents under the same config; those of two replicas mean nothing to
// each other. The zero Stamp is a state that could not be confirmed.
type Stamp struct {
	// A core made again repeats its versions, and a reload need not move them.
	started string
	version int64
	// Documents counts nested ones too.
	Documents int64
	mark      Mark
}

// Mark is a short name for one stamp of one replica, unique in the process. The
// zero Mark is that of no stamp, and nothing is kept under it.
type Mark struct{ core, turn uint32 }

// Known reports whether the mark says anything.
func (m Mark) Known() bool { return m != Mark{} }

var coresSeen atomic.Uint32

// Known reports whether the stamp says anything.
func (s Stamp) Known() bool { return s != Stamp{} }

// SameCore reports whether two stamps of a replica have no reload, restart or
// re-creation between them.
func (s Stamp) SameCore(other Stamp) bool { return s.started == other.started }

// Versions probes cores for their stamps, under the gateway's own account. It
// is safe for concurrent use.
type Versions struct {
	log     *slog.Logger
	warning rate.Sometimes

	mu    sync.Mutex
	cores *simplelru.LRU[string, *core]

	// speculating counts the searches that run on stamps not yet confirmed.
	speculating atomic.Int32
	rights      rights
}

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

type probe struct {
	core    *core
	view    *router.View
	replica *cluster.Replica
	began   time.Time
	// done closes when stamp is set.
	done  chan struct{}
	stamp Stamp
}

// NewVersions returns a Versions that has probed nothing yet.
func NewVersions(log *slog.Logger) *Versions {
	cores, _ := simplelru.NewLRU[string, *core](maxCores, nil) // Only a size below 1 fails.
	accepted, _ := simplelru.NewLRU[grant, time.Time](maxCallers, nil)
	return &Versions{log: log, cores: cores, warning: rate.Sometimes{Interval: time.Hour}, rights: rights{accepted: accepted}}
}

// core needs the lock.
func (v *Versions) core(replica *cluster.Replica) *core {
	c, found := v.cores.Get(replica.URL)
	if !found {
		c = &core{}
		v.cores.Add(replica.URL, c)
	}
	return c
}

// Confirm returns each replica's stamp from a probe that began after since.
// Callers that wait at the same moment share probes, and a core has only one
// under way. A stamp is zero if its probe fails or outlasts ctx.
func (v *Versions) Confirm(ctx context.Context, view *router.View, replicas []*cluster.Replica, since time.Time) []Stamp {
	stamps := make([]Stamp, len(replicas))
	for i, p := range v.join(view, replicas, since) {
		select {
		case <-p.done:
		case <-ctx.Done():
		}
		select {
		case <-p.done:
			stamps[i] = p.stamp
		default:
		}
	}
	return stamps
}

// Begin starts the probes that a later Confirm with the same arguments needs.
func (v *Versions) Begin(view *router.View, replicas []*cluster.Replica, since time.Time) {
	v.join(view, replicas, since)
}

func (v *Versions) join(view *router.View, replicas []*cluster.Replica, since time.Time) []*probe {
	probes := make([]*probe, len(replicas))
	var due []*probe
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, replica := range replicas {
		c := v.core(replica)
		wasIdle := c.running == nil
		if probes[i] = c.probeSince(since, view, replica); wasIdle && c.running != nil {
			due = append(due, c.running)
		}
	}
	v.start(due)
	return probes
}

// start needs the lock. Its goroutines end within two probe timeouts.
func (v *Versions) start(due []*probe) {
	now := time.Now()
	byNode := map[*cluster.Node][]*probe{}
	for _, p := range due {
		if p.began = now; now.Before(p.core.lukeUntil) {
			go v.runAlone(p)
		} else {
			byNode[p.replica.Node] = append(byNode[p.replica.Node], p)
		}
	}
	for _, probes := range byNode {
		go v.runTogether(probes)
	}
}

func (v *Versions) runTogether(probes []*probe) {
	replicas := make([]*cluster.Replica, len(probes))
	for i, p := range probes {
		replicas[i] = p.replica
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	stamps, err := askMetrics(ctx, probes[0].view.AsGateway(), replicas)

	v.mu.Lock()
	defer v.mu.Unlock()
	var due []*probe
	for i, p := range probes {
		if stamps[i].Known() || errors.Is(err, context.DeadlineExceeded) {
			due = append(due, p.finish(stamps[i], err)...)
		} else {
			p.core.lukeUntil = time.Now().Add(metricsPause)
			go v.runAlone(p)
		}
	}
	v.start(due)
}

func (v *Versions) runAlone(p *probe) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	stamp, err := askLuke(ctx, p.view.AsGateway(), p.replica)
	if isRefusal(err) {
		v.warning.Do(func() {
			v.log.Warn("cannot confirm an index's version, so nothing is cached and duplicates are not tracked; solrgate doctor says why", "error", err)
		})
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	v.start(p.finish(stamp, err))
}

// finish needs the lock, and returns the core's next probe if it has one.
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
