// Package search answers a search as Solr's aggregator would: it plans the
// request, asks the shards, and merges what they say.
package search

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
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
}

// Answer is the gateway's own reply to a search, which may be an error.
type Answer struct {
	Status int
	Body   solr.Object
	Format wire.Format
	// Plan is two-phase or single-pass.
	Plan string
	// Inexact lists what may differ from one index: scores, counts.
	Inexact []string
	// Failures are those of shards that gave no answer.
	Failures []error
}

// Search answers a request, unless it returns a *Delegation to say that Solr
// must. ctx needs a deadline.
func Search(ctx context.Context, view *router.View, request Request) (*Answer, *Delegation) {
	p := &plan{view: view, request: request}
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

func (p *plan) run(ctx context.Context) (*Answer, error) {
	shards := make([]*shardResult, len(p.targets))
	for i, target := range p.targets {
		if len(target.Replicas) == 0 && !p.tolerant {
			return nil, router.NoReplicaError(target)
		}
		shards[i] = &shardResult{target: target, position: i}
	}

	p.fetchTopHits(ctx, shards, p.singlePass)
	for {
		if err := p.fatalFailure(shards); err != nil {
			return nil, err
		}
		page := p.merge(shards)
		changed, complete := p.fetchFields(ctx, page.hits, shards)
		if complete {
			return p.answer(shards, page), nil
		}
		// A shard failed, or a commit came between the phases and a hit of the
		// first may no longer exist or match. One pass cannot be torn like that,
		// so each turn of this loop settles a shard for good.
		p.fetchTopHits(ctx, changed, true)
	}
}

// fatalFailure returns the failure, if any, that the search cannot go on from.
func (p *plan) fatalFailure(shards []*shardResult) error {
	var first *shardResult
	for _, shard := range shards {
		var answered *solr.Error
		switch {
		case shard.err == nil:
		case errors.As(shard.err, new(reason)):
			return shard.err
		case errors.As(shard.err, &answered) && p.isForSolrToSay(answered):
			return reasonShardRefused
		case router.IsCallersFault(shard.err):
			return answered
		case first == nil:
			first = shard
		}
	}
	if first == nil || p.tolerant && slices.ContainsFunc(shards, p.isUsableWhenTolerant) {
		return nil
	}
	return first.failure()
}

// isForSolrToSay picks the errors that Solr gives before any handler runs, in
// words and headers that a shard's reply does not tell: a login is needed, or
// the map is old and the core has gone.
func (p *plan) isForSolrToSay(err *solr.Error) bool {
	switch err.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return true
	case http.StatusNotFound:
		return !p.view.Map.Standalone
	}
	return err.Section == nil && router.IsCallersFault(err)
}

// isUsableWhenTolerant counts a shard that ran out of timeAllowed too, since
// Solr's answer to that is an empty partial result and not an error.
func (p *plan) isUsableWhenTolerant(shard *shardResult) bool {
	return shard.err == nil || p.timeAllowed >= 0 && errors.Is(shard.err, context.DeadlineExceeded)
}
