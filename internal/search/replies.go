package search

import (
	"context"
	"slices"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/router"
)

// wireReply is a shard's reply in javabin.
type wireReply string

func (r wireReply) Bytes() int { return len(r) + len(r)/16 }

// call is one request to a shard, which a remembered reply may spare it.
type call struct {
	shard         *shardResult
	phase, params string
	// isPassing means that the reply is not worth remembering.
	isPassing bool
	// alias, if set, is a second name under which to remember it.
	alias string

	// mark is what the shard's first replica had before it was asked.
	mark     cache.Mark
	recalled solr.Object
}

// scatter is View.Scatter for those calls whose replies are not remembered.
func (p *plan) scatter[T any](ctx context.Context, calls []call, read func(solr.Object) (T, error)) []router.Result[T] {
	p.recallReplies(ctx, calls)
	results := make([]router.Result[T], len(calls))
	round := router.Round[kept[T]]{Handler: p.request.Handler, Calls: make([]router.Call, 0, len(calls)), Read: func(reply solr.Object) (kept[T], error) {
		value, err := read(reply)
		return kept[T]{value, partialFlag(reply) == nil}, err
	}}
	places := make([]int, 0, len(calls))
	for i, c := range calls {
		if c.recalled != nil {
			results[i].Replica = c.shard.firstChoice()
			results[i].Value, results[i].Err = read(c.recalled)
			continue
		}
		round.Calls, places = append(round.Calls, router.Call{Target: c.shard.nextTarget(), Params: c.params, Phase: c.phase}), append(places, i)
	}
	if len(places) == 0 {
		return results
	}

	round.Phase, p.recall.hasAsked = round.Calls[0].Phase, true
	ctx, cancel := p.roundContext(ctx)
	defer cancel()
	for n, result := range p.view.Scatter(ctx, round) {
		i := places[n]
		results[i] = router.Result[T]{Value: result.Value.value, Replica: result.Replica, Elapsed: result.Elapsed, Err: result.Err}
		if result.Err != nil {
			continue
		}
		c := &calls[i]
		if collection := c.shard.target.Collection; !slices.Contains(p.recall.letIn, collection) {
			p.recall.letIn = append(p.recall.letIn, collection)
			p.recall.proof.Accepted(collection, p.request.Handler)
		}
		if c.mark.Known() && result.Value.isWhole && len(result.Wire) <= p.recall.maxReply && result.Replica == c.shard.firstChoice() {
			p.recall.replies.Set(p.key().Mark(c.mark).Text(c.params), wireReply(result.Wire))
			if c.alias != "" {
				p.recall.replies.Set(p.key().Mark(c.mark).Text(c.alias), wireReply(result.Wire))
			}
		}
	}
	return results
}

// kept is what was read from a reply, and whether the reply may be remembered.
type kept[T any] struct {
	value   T
	isWhole bool
}

// recallReplies leaves one shard of a collection to be asked if only that can show
// that Solr lets the caller in.
func (p *plan) recallReplies(ctx context.Context, calls []call) {
	if !p.recall.isRepeatable {
		return
	}
	hits, lookups := 0, 0
	for i := range calls {
		if c := &calls[i]; !c.isPassing {
			isForAnyQuery := c.shard.emptiedBy != ""
			if c.recalled == nil && (!p.recall.isNew || isForAnyQuery) {
				c.recalled = p.recallReply(ctx, c.shard, c.params)
			}
			if p.recall.mayRepeat || isForAnyQuery {
				c.mark = p.markOf(ctx, c.shard)
			}
			lookups++
		}
	}
	for i := range calls {
		c := &calls[i]
		if c.recalled == nil {
			continue
		}
		collection := c.shard.target.Collection
		isAsked := func(other call) bool { return other.recalled == nil && other.shard.target.Collection == collection }
		if !slices.Contains(p.recall.letIn, collection) && !slices.ContainsFunc(calls, isAsked) && !p.maySkipSolr(ctx, c.shard) {
			c.recalled = nil
			continue
		}
		hits, p.recall.hasRecalled = hits+1, true
	}
	p.recall.replyLookups.Count(ctx, hits, lookups)
}

// isLetIn is false if a collection has answered only from memory, since the shards
// that were to show the caller's rights have failed. Nothing more is then recalled.
func (p *plan) isLetIn(ctx context.Context, shards []*shardResult) bool {
	if !slices.ContainsFunc(shards, func(s *shardResult) bool { return hasAnswered(s) && !p.maySkipSolr(ctx, s) }) {
		return true
	}
	for place := range shards {
		p.recall.proof.Drop(place)
	}
	return false
}

func (p *plan) maySkipSolr(ctx context.Context, shard *shardResult) bool {
	r, collection := p.recall, shard.target.Collection
	if !slices.Contains(r.letIn, collection) && r.proof.MaySkipSolr(ctx, shard.firstChoice(), p.request.Handler) {
		r.letIn = append(r.letIn, collection)
	}
	return slices.Contains(r.letIn, collection)
}

// markOf is zero once another index than the marked one answers for the shard.
func (p *plan) markOf(ctx context.Context, shard *shardResult) cache.Mark {
	if len(shard.target.Replicas) == 0 || shard.isOvertaken || shard.hasStandIn() {
		return cache.Mark{}
	}
	return p.recall.proof.Mark(ctx, shard.position)
}

// recallReply returns what the shard said to those parameters, or nil.
func (p *plan) recallReply(ctx context.Context, shard *shardResult, params string) solr.Object {
	var wire wireReply
	if !p.markOf(ctx, shard).Known() || !p.recall.proof.Recall(ctx, shard.position, p.recall.staleness, func(mark cache.Mark) (found bool) {
		wire, found = p.recall.replies.Get(p.key().Mark(mark).Text(params))
		return found
	}) {
		return nil
	}
	reply, _ := javabin.Decode(string(wire)) // It decoded when it came.
	return solr.Entries(reply)
}
