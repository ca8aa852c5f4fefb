package router

import (
	"slices"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

// maxSteps bounds a timeline's rounds and attempts together.
const maxSteps = 2048

// Timeline is what one request has asked of Solr, and when. Every request has
// one, so it notes only pointers and numbers until someone reads it. It is safe
// for concurrent use, and a nil Timeline notes nothing.
type Timeline struct {
	// ID names the request to Solr. It and Began are set before the first call.
	ID    string
	Began time.Time

	mu    sync.Mutex
	steps []step
	// length is zero until End.
	length time.Duration
}

// step is a round, or an attempt within one.
type step struct {
	phase, region string
	// round is an attempt's round, or noRound if it is a round by itself.
	round place
	// node is nil for a round.
	node        *cluster.Node
	replica     *cluster.Replica
	cause       occasion
	outcome     outcome
	isOver      bool
	start, took time.Duration
}

// place is an index into the steps.
type place int

const noRound place = -1

// occasion says why an attempt was made.
type occasion uint8

const (
	asFirst occasion = iota
	asRetry
	asHedge
)

func (c occasion) String() string { return [...]string{"first", "retry", "hedge"}[c] }

func (t *Timeline) begin(s step, at time.Time) place {
	if t == nil {
		return noRound
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.length > 0 || len(t.steps) == maxSteps {
		return noRound
	}
	// A remembered answer needs a probe or two, and a search of four shards some 16 steps.
	if t.steps == nil && s.node != nil {
		t.steps = make([]step, 0, 2)
	} else if len(t.steps) == cap(t.steps) {
		t.steps = slices.Grow(t.steps, 16)
	}
	s.start = at.Sub(t.Began)
	t.steps = append(t.steps, s)
	return place(len(t.steps) - 1)
}

func (t *Timeline) end(at place, took time.Duration, how outcome) {
	if at == noRound {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.length == 0 {
		s := &t.steps[at]
		s.isOver, s.took, s.outcome = true, took, how
	}
}

// End freezes the timeline, and returns its length. Attempts that have lost a
// race, and work in the background, may outlive the request.
func (t *Timeline) End() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.length == 0 {
		t.length = max(time.Since(t.Began), 1)
	}
	return t.length
}

// TimedRound is the calls that a request made at once, or one that it made alone.
type TimedRound struct {
	// Phase is "delegated" for a request that Solr answered itself.
	Phase, Region string
	// Start counts from the request's arrival.
	Start, Took time.Duration
	Attempts    []TimedAttempt
}

// TimedAttempt is one request to one node.
type TimedAttempt struct {
	// Phase is mostly the round's.
	Phase string
	// Collection, Shard and Replica, a core's name, are empty for a request to a node.
	Collection, Shard, Replica string
	// Node is a URL.
	Node string
	// Cause is first, retry or hedge.
	Cause string
	// Outcome is ok, rejected, busy, failed, or pending if the reply to the caller did not wait for it.
	Outcome     string
	Start, Took time.Duration
}

// Rounds ends the timeline and returns its rounds, in the order in which they began.
func (t *Timeline) Rounds() (rounds []TimedRound) {
	length := t.End()
	// Nothing writes to the steps any more.
	roundAt := map[place]int{}
	for i, s := range t.steps {
		label := outcomeLabels[s.outcome]
		if !s.isOver {
			label, s.took = "pending", length-s.start
		}
		if s.round == noRound {
			s.round = place(i)
			roundAt[s.round] = len(rounds)
			rounds = append(rounds, TimedRound{Phase: s.phase, Region: s.region, Start: s.start, Took: s.took})
		}
		if s.node == nil {
			continue
		}
		attempt := TimedAttempt{Phase: s.phase, Node: s.node.URL, Cause: s.cause.String(), Outcome: label, Start: s.start, Took: s.took}
		if r := s.replica; r != nil {
			attempt.Collection, attempt.Shard, attempt.Replica = r.Shard.Collection.Name, r.Shard.Name, r.Core
		}
		round := &rounds[roundAt[s.round]]
		round.Attempts = append(round.Attempts, attempt)
	}
	return rounds
}
