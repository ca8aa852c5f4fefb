package cache

import (
	"context"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

// maxRisk is the chance of a commit up to which a search runs beside its probes
// and not after them. If there was one, it runs again.
const maxRisk = 0.05

// Proof shows that all that one request took from the caches was fresh. It has a
// place for each replica that the request would ask, and is for one goroutine.
//
// An entry is kept under the Mark that its replica had before it was asked. Versions
// only rise, so the same mark later proves that nothing came between. A request takes
// entries through Recall, and may answer once the proof Holds.
// A request that finds nothing seldom costs a probe.
type Proof struct {
	Request
	versions *Versions

	// These are nil until a mark is first asked for.
	cores []*core
	marks []Mark
	// found has the places for which an entry was found, and used those whose entry was taken.
	found, used []bool

	// since is when a probe must have begun, once an entry has been found.
	since time.Time
	// isSpeculating means that entries are in use ahead of their probes, and isConfirmed
	// that the marks are from probes that began after since.
	isSpeculating, isConfirmed bool
	// isRefuted means that an entry in use has proved stale.
	isRefuted bool
}

// Request is what a Proof is for.
type Request struct {
	View *router.View
	// Replicas may have nils.
	Replicas []*cluster.Replica
	Received time.Time
	// MaxStaleness is the most that any Recall will allow.
	MaxStaleness time.Duration
	// Patience bounds each wait for probes.
	Patience func() time.Duration
	// IsHurried means that the request has no time to run twice.
	IsHurried bool
}

// NewProof starts a proof, which must be closed.
func (v *Versions) NewProof(request Request) *Proof { return &Proof{Request: request, versions: v} }

// Mark returns what is believed of the replica at that place. It is zero if that
// replica's entries are not to be used or filled.
func (p *Proof) Mark(ctx context.Context, place int) Mark {
	if p.marks == nil {
		p.open(ctx)
	}
	return p.marks[place]
}

// open takes the marks from the last probes, unless one of them is likely to be out of date.
func (p *Proof) open(ctx context.Context) {
	p.cores, p.marks, p.used = make([]*core, len(p.Replicas)), make([]Mark, len(p.Replicas)), make([]bool, len(p.Replicas))
	p.found = make([]bool, len(p.Replicas))
	if p.View.Policy.NoCaches {
		return
	}
	v, now, lacksMark := p.versions, time.Now(), false
	v.mu.Lock()
	for i, replica := range p.Replicas {
		if replica == nil {
			continue
		}
		c := v.core(replica)
		if !c.ledger.hasCredit(now) {
			continue
		}
		if p.cores[i] = c; c.last != nil {
			p.marks[i] = c.last.stamp.mark
		}
		// What is kept under a mark that is out of date will never be used.
		isOutOfDate := !p.marks[i].Known() || c.known.started != replica.Started() || c.ledger.isAmple() && c.chanceOfChange(now) > 1
		lacksMark = lacksMark || isOutOfDate && (!c.isHung || c.running == nil) && now.After(c.pausedUntil)
	}
	v.mu.Unlock()
	if lacksMark {
		p.since = p.Received.Add(-p.MaxStaleness)
		p.awaitProbes(ctx)
	}
}

// Recall has find look for entries under the mark of a place. If it finds them, they
// become a part of the proof, which a probe that began no more than staleness before
// the request must complete. Where a commit is likely, that probe comes first.
func (p *Proof) Recall(ctx context.Context, place int, staleness time.Duration, find func(Mark) bool) bool {
	for mark := p.Mark(ctx, place); mark.Known() && find(mark); mark = p.marks[place] {
		p.found[place] = true
		if p.awaitOrSpeculate(ctx, staleness); mark == p.marks[place] {
			p.used[place] = true
			return true
		}
	}
	return false
}

// awaitOrSpeculate waits for the probes now, or lets the request go on and leaves that to Holds.
func (p *Proof) awaitOrSpeculate(ctx context.Context, staleness time.Duration) {
	switch p.require(staleness); {
	case p.isConfirmed, p.isSpeculating:
	case p.IsHurried || p.risk() > maxRisk:
		p.awaitProbes(ctx)
	default:
		// Among many searches, a probe that another needs will mostly come in time.
		if p.isSpeculating = true; p.versions.speculating.Add(1) == 1 {
			p.versions.Begin(p.View, p.replicasToProbe(), p.since)
		}
	}
}

func (p *Proof) require(staleness time.Duration) {
	if since := p.Received.Add(-staleness); since.After(p.since) {
		p.since, p.isConfirmed = since, false
	}
}

// risk is about the chance that some replica has committed since its last probe.
func (p *Proof) risk() (chance float64) {
	now := time.Now()
	p.versions.mu.Lock()
	defer p.versions.mu.Unlock()
	for _, c := range p.cores {
		if c != nil {
			chance += c.chanceOfChange(now)
		}
	}
	return chance
}

func (p *Proof) replicasToProbe() []*cluster.Replica {
	if !slices.Contains(p.cores, nil) {
		return p.Replicas
	}
	var replicas []*cluster.Replica
	for i, c := range p.cores {
		if c != nil {
			replicas = append(replicas, p.Replicas[i])
		}
	}
	return replicas
}

// awaitProbes replaces the marks with confirmed ones, and notes if one that was used has moved.
func (p *Proof) awaitProbes(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, p.Patience())
	defer cancel()
	stamps := p.versions.Confirm(ctx, p.View, p.replicasToProbe(), p.since)
	p.Close()
	p.isConfirmed = true

	p.versions.mu.Lock()
	defer p.versions.mu.Unlock()
	hasFound := slices.Contains(p.found, true)
	for i, c := range p.cores {
		if c == nil {
			continue
		}
		// A probe is paid for once, and not by a replica that only rides along with the
		// others: one that has just committed needs time to earn again.
		if (p.found[i] || !hasFound) && c.paidFor != c.last {
			c.paidFor = c.last
			c.ledger.probed()
		}
		p.isRefuted = p.isRefuted || p.used[i] && p.marks[i] != stamps[0].mark
		p.marks[i], stamps = stamps[0].mark, stamps[1:]
	}
}

// Drop stops the use of a place's entries, and reports whether any has been used.
// The proof then says nothing of those.
func (p *Proof) Drop(place int) (wasUsed bool) {
	if p.marks == nil {
		return false
	}
	wasUsed = p.used[place]
	p.cores[place], p.marks[place], p.used[place] = nil, Mark{}, false
	return wasUsed
}

// Holds reports whether every entry used was fresh. If not, the request must start
// anew; the marks are then confirmed ones, so it cannot fail in that way again.
func (p *Proof) Holds(ctx context.Context) bool {
	if !slices.Contains(p.used, true) {
		return true
	}
	if !p.isConfirmed {
		p.awaitProbes(ctx)
	}
	if p.isRefuted {
		p.isRefuted = false
		clear(p.used)
		return false
	}
	p.versions.mu.Lock()
	defer p.versions.mu.Unlock()
	for i, c := range p.cores {
		if p.used[i] {
			c.ledger.hit()
		}
	}
	return true
}

// HoldsForAll is Recall and Holds for an entry that rests on every place.
func (p *Proof) HoldsForAll(ctx context.Context, staleness time.Duration) bool {
	for place := range p.used {
		p.used[place] = true
	}
	p.require(staleness)
	return p.Holds(ctx)
}

// Close may be called more than once.
func (p *Proof) Close() {
	if p.isSpeculating {
		p.isSpeculating = false
		p.versions.speculating.Add(-1)
	}
}
