package search

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

// A search that comes again is put together from its shards' remembered replies.
// Only then is its whole answer kept, so one that never repeats pays nothing for that.

// flight is a search under way, which the same search may wait for.
type flight struct {
	isAwaited atomic.Bool
	// done closes when answer is set, which stays nil if it cannot be shared.
	done   chan struct{}
	answer *Answer
}

// keptAnswer holds while its shards are in that state. The state is no part of its key,
// so that a popular search keeps its place through commits.
type keptAnswer struct {
	*Answer
	state string
}

// recallOrSearch answers from memory, or from the same search under way, if it can.
func (p *plan) recallOrSearch(ctx context.Context) (*Answer, error) {
	state := p.shardsState(ctx)
	if state == "" {
		return p.search(ctx)
	}
	r, key := p.recall, p.answerKey()
	var known *Answer
	if kept, _ := r.shelf.Get(key); kept.answer != nil && kept.answer.state == state {
		known = kept.answer.Answer
	}
	var own *flight
	if known == nil && !r.proof.IsHurried {
		own = &flight{done: make(chan struct{})}
		name := string(key) + state
		if other, isUnderWay := r.flights.LoadOrStore(name, own); isUnderWay {
			known, own = other.(*flight).await(ctx, 4*p.probePatience()), nil
		} else {
			defer close(own.done)
			defer r.flights.Delete(name)
		}
	}
	if known != nil && p.isStillTheAnswer(ctx) {
		r.answerLookups.Count(ctx, 1, 1)
		return known, nil
	}
	r.answerLookups.Count(ctx, 0, 1)

	if known != nil {
		state = p.shardsState(ctx)
	}
	answer, err := p.search(ctx)
	isRepeated := r.hasRecalled && !r.isNew || own != nil && own.isAwaited.Load()
	if err == nil && isRepeated && p.isLasting(answer) && state != "" && state == p.shardsState(ctx) {
		kept := answer.forKeeping()
		// The other half is for its compressed form.
		r.shelf.Put(p.answerKey(), shelved{answer: &keptAnswer{kept, state}}, answerBytes+len(state)+len(kept.encoded)*3/2)
		if own != nil {
			own.answer = kept
		}
	}
	return answer, err
}

const answerBytes = 250

// await gives up in time, since a search that has met an outage shares no answer.
func (f *flight) await(ctx context.Context, patience time.Duration) *Answer {
	f.isAwaited.Store(true)
	ctx, cancel := context.WithTimeout(ctx, min(patience, maxProbePatience))
	defer cancel()
	select {
	case <-f.done:
		return f.answer
	case <-ctx.Done():
		return nil
	}
}

// answerKey is all that an answer depends on, beside its shards' state.
func (p *plan) answerKey() cache.Key {
	policy := p.view.Policy
	key := p.key().Text("answer").Text(p.view.Names()).Params(p.request.Params).Number(uint64(p.request.MaxWindow)).
		Flags(p.view.Map.Connected, policy.NoStatistics, policy.NoDedup).Texts(policy.RoutedTogether)
	for _, target := range p.targets {
		if len(target.Replicas) > 1 {
			key = key.Text(target.Replicas[0].URL)
		}
	}
	return key
}

// shardsState has their marks and filters, or is "" if no answer can be remembered.
func (p *plan) shardsState(ctx context.Context) string {
	if !p.recall.isRepeatable || p.shardsInfo {
		return ""
	}
	state := cache.Key(p.recall.buffer[:0])
	for place := range p.targets {
		mark := p.recall.proof.Mark(ctx, place)
		if !mark.Known() {
			return ""
		}
		state = state.Mark(mark).Text(p.filters.Filter(place))
	}
	return string(state)
}

// isStillTheAnswer proves a remembered answer fresh, and the caller entitled to it.
func (p *plan) isStillTheAnswer(ctx context.Context) bool {
	proof := p.recall.proof
	var checked *cluster.Collection
	for _, target := range p.targets {
		if target.Collection != checked && !proof.MaySkipSolr(ctx, target.Replicas[0], p.request.Handler) {
			return false
		}
		checked = target.Collection
	}
	if !proof.HoldsForAll(ctx, p.recall.staleness) {
		return false
	}
	guessed := p.filters
	p.filters = p.searcher.Duplicates.Confirm(ctx, p.view, p.targets, p.request.Received, p.request.Received)
	return !p.filters.Unfiltered && slices.Equal(guessed.Filters, p.filters.Filters)
}

// isLasting is false for an answer that a failure or a race has shaped.
func (p *plan) isLasting(answer *Answer) bool {
	return answer.Status == http.StatusOK && answer.isFromFirstChoices && !slices.Contains(answer.Inexact, InexactCounts) &&
		(p.scoring != byGlobalStatistics || !slices.Contains(answer.Inexact, InexactScores))
}

// forKeeping returns the answer as it is given from memory, which takes no QTime.
func (a *Answer) forKeeping() *Answer {
	body := slices.Clone(a.Body)
	if header, found := body.Get("responseHeader").(solr.Object); found {
		header = slices.Clone(header)
		header.Set("QTime", int32(0))
		body.Set("responseHeader", header)
	}
	// The format's options would keep the whole request alive.
	format := wire.Format{ContentType: a.Format.ContentType}
	return &Answer{Status: a.Status, Format: format, Plan: Cached, Inexact: a.Inexact, encoded: encode(a.Format, body)}
}
