package router

import (
	"slices"
	"time"
)

const (
	// A call is overdue after overdueFactor times the 90th percentile of its kind,
	// or after firstPatience until that is known.
	overdueFactor = 3
	minPatience   = 25 * time.Millisecond
	firstPatience = time.Second

	// A core is slow after so many clearly slower calls in a row. They must be
	// spread over some time, since one short pause hits all that are under way.
	slowCalls  = 5
	slowSpread = 400 * time.Millisecond
)

func isClearlySlower(took, usual time.Duration) bool { return took > 2*usual+30*time.Millisecond }

// pace is how fast a core has been, and how much of its traffic it gets for that.
type pace struct {
	// Phases differ too much to be judged together.
	phases map[string]*latencies
	// strikes counts the slow calls since the last prompt one.
	strikes     int
	firstStrike time.Time
	share       share
}

// latencies are those of the last calls. The quantiles are 0 until enough have ended.
type latencies struct {
	ring         [64]time.Duration
	count        int
	median, high time.Duration
}

func (l *latencies) add(took time.Duration) {
	l.ring[l.count%len(l.ring)] = took
	if l.count++; l.count%(len(l.ring)/4) == 0 {
		l.median, l.high = l.quantiles()
	}
}

// quantiles needs at least one call.
func (l *latencies) quantiles() (median, high time.Duration) {
	copied := l.ring
	sorted := copied[:min(l.count, len(copied))]
	slices.Sort(sorted)
	return sorted[len(sorted)/2], sorted[len(sorted)*9/10]
}

// usual is what a core's calls of one phase take.
type usual struct {
	median, high time.Duration
	// isOff means that its last call was slow, or that it is still held to be.
	isOff bool
}

// usual takes a nil core for one of which nothing is known.
func (c *core) usual(phase string) (u usual) {
	if c == nil {
		return u
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if l := c.pace.phases[phase]; l != nil {
		u.median, u.high = l.median, l.high
	}
	u.isOff = c.pace.strikes > 0 || c.pace.share.isHeld
	return u
}

// patience is how long a call to the core may take before it is overdue.
func (c *core) patience(phase string, peer *core) time.Duration {
	high := c.usual(phase).high
	if high == 0 {
		high = peer.usual(phase).high
	}
	if high == 0 {
		return firstPatience
	}
	return max(minPatience, overdueFactor*high)
}

// timed takes a call that was answered, or hasLost to the peer before it was.
// Slowness is judged only against a peer that is doing well itself: when
// everything is slow, moving sessions would only spoil their caches.
func (c *core) timed(phase string, began time.Time, took time.Duration, hasLost bool, peer *core, warmUp time.Duration) {
	theirs := peer.usual(phase)
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.pace
	if p.phases[phase] == nil {
		if p.phases == nil {
			p.phases = map[string]*latencies{}
		}
		p.phases[phase] = &latencies{}
	}
	if !hasLost {
		p.phases[phase].add(took)
	}
	switch {
	case !hasLost && theirs.median == 0:
	case !hasLost && !isClearlySlower(took, theirs.median):
		p.strikes = 0
	case p.strikes == 0:
		p.strikes, p.firstStrike = 1, began
	default:
		if p.strikes++; p.strikes >= slowCalls && began.Sub(p.firstStrike) >= slowSpread && !theirs.isOff {
			// What it took while slow must not become the measure of what is overdue.
			*p = pace{share: share{cause: slow, from: p.share.at(time.Now(), warmUp) / 4, isHeld: true}}
		}
	}
}

// share is the part of its sessions that a core keeps. It grows to all of them
// within the warm-up, unless it is held. The zero share is all.
type share struct {
	cause  standing
	from   float64
	since  time.Time
	isHeld bool
}

func (s share) at(now time.Time, warmUp time.Duration) float64 {
	switch {
	case s.isHeld:
		return s.from
	case s.cause == good || warmUp <= 0:
		return 1
	}
	return min(1, s.from+float64(now.Sub(s.since))/float64(warmUp))
}

func (s share) standing(lot float64, now time.Time, warmUp time.Duration) standing {
	if kept := s.at(now, warmUp); kept < 1 && lot >= kept {
		return s.cause
	}
	return good
}
