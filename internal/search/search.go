// Package search answers a search as Solr's aggregator would: it plans the
// request, asks the shards, and merges what they say.
package search

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/router"
	"github.com/solrgate/solrgate/stats"
)

// Request is a search as the caller sent it.
type Request struct {
	// Handler is the path below the collection, such as /select.
	Handler string
	// Params come from the URL and the body. A JSON body is the first value of
	// "json", which is where Solr puts it.
	Params   solr.Params
	Received time.Time
	// MaxWindow, unless 0, is how far down the hits a native search may reach.
	MaxWindow int
}

// The plans of a native search. One that is refused before it is planned
// counts as TwoPhase.
const (
	TwoPhase   = "two-phase"
	SinglePass = "single-pass"
)

// Answer is the gateway's own reply to a search, which may be an error.
type Answer struct {
	Status int
	Body   solr.Object
	Format wire.Format
	Plan   string
	// Inexact lists what may differ from one index: scores, counts, facets.
	Inexact []string
	// Failures are those of shards that gave no answer.
	Failures []error
	// IsOutage means that another region might do better.
	IsOutage bool
}

// Searcher holds what searches share. It is safe for concurrent use.
type Searcher struct {
	Statistics *stats.Source
	Duplicates *dedup.Maps
	Log        *slog.Logger

	// advised has the collections whose lack of statistics has been logged.
	advised sync.Map
}

// Search answers a request, unless it returns a *Delegation to say that Solr
// must. ctx needs a deadline.
func (s *Searcher) Search(ctx context.Context, view *router.View, request Request) (*Answer, *Delegation) {
	p := &plan{searcher: s, view: view, request: request}
	err := p.make(ctx)
	var answer *Answer
	switch {
	case err != nil:
	case p.isGet():
		answer, err = p.get(ctx)
	default:
		answer, err = p.run(ctx)
	}
	var refusal *solr.Error
	switch {
	case err == nil:
		return answer, nil
	case errors.As(err, &refusal):
		return p.errorAnswer(refusal), nil
	}
	return nil, p.delegation(err)
}

// Check returns why even the plainest search of a handler is delegated, or ""
// if it is not.
func Check(ctx context.Context, view *router.View, handler string) Reason {
	p := &plan{view: view, request: Request{Handler: handler, Params: solr.Params{"q": {"word"}}, Received: time.Now()}}
	if err := p.make(ctx); err != nil {
		return p.delegation(err).Reason
	}
	return ""
}

func (p *plan) run(ctx context.Context) (*Answer, error) {
	shards := make([]*shardResult, len(p.targets))
	for i, target := range p.targets {
		if len(target.Replicas) == 0 && !p.tolerant {
			return nil, noReplicaError(target)
		}
		shards[i] = &shardResult{target: target, position: i}
	}

	p.guessFilters(shards)
	p.fetchStatistics(ctx, shards)
	if err := p.fatalFailure(shards); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		p.pickNearest(ctx, answering(shards))
		p.setCeilings(shards)
		p.fetchTopHits(ctx, answering(shards), p.singlePass)
		merged, err := p.settle(ctx, shards)
		if err != nil {
			return nil, err
		}
		held := p.confirmFilters(ctx, shards, merged)
		if held || attempt == maxFilterAttempts {
			p.inexact.counts = p.inexact.counts || !held
			return p.answer(shards, merged), nil
		}
	}
}

// settle takes the shards from their top hits to a complete page.
func (p *plan) settle(ctx context.Context, shards []*shardResult) (page, error) {
	for {
		if err := p.fatalFailure(shards); err != nil {
			return page{}, err
		}
		merged := p.merge(shards)
		if err := p.checkWindow(merged); err != nil {
			return page{}, err
		}
		if p.raiseCeilings(ctx, merged, shards) {
			continue
		}
		changed, complete, err := p.completePage(ctx, &merged, shards)
		if complete || err != nil {
			return merged, err
		}
		// A shard failed, or a commit came between the phases and a hit of the
		// first may no longer exist or match. One pass cannot be torn like that,
		// so each turn of this loop settles a shard for good.
		p.fetchTopHits(ctx, changed, true)
	}
}
