// Package search answers a search as Solr's aggregator would: it plans the
// request, asks the shards, and merges what they say.
package search

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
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

// Searcher holds what searches share. It is safe for concurrent use.
type Searcher struct {
	Memory     *Memory
	Versions   *cache.Versions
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
	if err == nil {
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
	p.recall = p.newRecall()
	defer p.recall.proof.Close()
	p.fixTime()
	if p.isGet() {
		return p.get(ctx)
	}
	for _, target := range p.targets {
		if len(target.Replicas) == 0 && !p.tolerant {
			return nil, noReplicaError(target)
		}
	}
	p.filters = p.searcher.Duplicates.Guess(p.view, p.targets, p.request.Received)
	return p.recallOrSearch(ctx)
}

var errGuessedWrong = errors.New("the query has other terms than were guessed")

// search does not wait to learn whether what it remembers still holds. In the rare
// case that it does not, the search runs again on what has been confirmed.
func (p *plan) search(ctx context.Context) (*Answer, error) {
	p.keepsTallies = p.talliesOutlastScores()
	foreseen, mayGuess := p.inexact, true
	for ; ; p.inexact = foreseen {
		shards := make([]*shardResult, len(p.targets))
		for i, target := range p.targets {
			shards[i] = &shardResult{target: target, position: i}
		}
		merged, err := p.attempt(ctx, shards, mayGuess)
		switch refusal, _ := errors.AsType[*solr.Error](err); {
		case errors.Is(err, errGuessedWrong):
			mayGuess = false
		case err != nil && (refusal == nil || refusal.Setting == ""):
			return nil, err // Only a limit can be passed by what is remembered.
		case !p.isFresh(ctx, shards), !p.isLetIn(ctx, shards):
			// It runs again, without what has been disproved.
		case err != nil:
			return nil, err
		default:
			return p.answer(shards, merged), nil
		}
		for i, shard := range shards {
			if shard.hasStandIn() {
				p.targets[i] = shard.nextTarget() // The first is not waited for twice.
				p.recall.proof.Drop(i)
			}
		}
	}
}

// isFresh does not wait for a shard that has failed, whose statistics are then in doubt.
func (p *plan) isFresh(ctx context.Context, shards []*shardResult) bool {
	for _, shard := range shards {
		if hasFailed(shard) && p.recall.proof.Drop(shard.position) && p.scoring == byGlobalStatistics {
			p.inexact.scores = true
		}
	}
	return p.recall.proof.Holds(ctx)
}

// attempt runs the phases.
func (p *plan) attempt(ctx context.Context, shards []*shardResult, mayGuess bool) (page, error) {
	p.setFilters(shards, p.filters)
	p.fetchStatistics(ctx, shards, mayGuess)
	if err := p.fatalFailure(shards); err != nil {
		return page{}, err
	}
	watched := p.findEmpty(ctx, answering(shards))
	for turn := 1; ; turn++ {
		p.pickNearest(ctx, answering(shards))
		p.setCeilings(shards)
		p.fetchTopHits(ctx, answering(shards), p.singlePass)
		if p.fatalFailure(shards) == nil && !p.guessedRight() {
			return page{}, errGuessedWrong
		}
		merged, err := p.settle(ctx, shards)
		if err != nil {
			return page{}, err
		}
		held := p.confirmFilters(ctx, shards, merged)
		if held || turn == maxFilterAttempts {
			p.inexact.counts = p.inexact.counts || !held
			p.learnEmpty(ctx, shards, watched)
			return merged, nil
		}
		for _, shard := range shards {
			shard.emptiedBy = "" // The copy that has just been hidden may have moved there.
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
