package search

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// readFacets plans the classic facets, if they are on.
func (p *plan) readFacets() error {
	if !slices.Contains(p.handler.Components, "FacetComponent") {
		return nil
	}
	on, err := p.params.Bool("facet", false)
	if !on {
		return err
	}
	if p.facets, err = facet.Parse(p.params, p.config.Schema, len(p.targets)); err != nil {
		return facetReason(err)
	}
	if p.merges() && p.handler.Invariants.Has("facet.field") || slices.ContainsFunc(p.facets.Overruling, p.handlerSets) {
		return reasonInvariants
	}
	return nil
}

// facetReason turns what cannot be merged into a reason to delegate.
func facetReason(err error) error {
	if name, is := errors.AsType[facet.Unsupported](err); is {
		return Reason(name)
	}
	return err
}

// askFacets adds the facets to the first phase's request.
func (p *plan) askFacets(params solr.Params) {
	if p.facets != nil && p.merges() {
		p.facets.First(params)
		p.muteAppendedFacets(params)
	}
}

// muteAppendedFacets spares a shard the fields that its handler appends again.
// The gateway's versions of them have limits of their own.
func (p *plan) muteAppendedFacets(params solr.Params) {
	if p.handler.Appends.Has("facet.field") {
		params.Set("facet.limit", "0")
	}
}

// dropFacets takes the facets out of a request that is not about them. It
// reports false if the handler insists, and so needs the query to count by.
func (p *plan) dropFacets(params solr.Params) bool {
	if p.facets == nil {
		return true
	}
	p.reset(params, "facet", "false")
	delete(params, "facet.field")
	delete(params, "facet.query")
	return !p.handler.Invariants.Has("facet")
}

// readFacetCounts reads the facets of a first phase's reply. A shard that ran
// out of time may have none, and is not asked for more.
func (p *plan) readFacetCounts(reply solr.Object, top *topHits) error {
	if p.facets == nil {
		return nil
	}
	counts, err := p.facets.ReadFirst(reply)
	switch {
	case err == nil:
		if top.facets = counts; top.partial != nil {
			counts.Close()
		}
	case top.partial == nil:
		return facetReason(err)
	}
	return nil
}

// completePage fetches the page's fields and, beside that, whatever its facets
// still need. Its results are those of fetchFields.
func (p *plan) completePage(ctx context.Context, merged *page, shards []*shardResult) (changed []*shardResult, complete bool) {
	if p.facets == nil {
		return p.fetchFields(ctx, merged.hits, shards)
	}
	// Refinement works on copies, since both phases record failures.
	var counting []*shardResult
	for _, shard := range shards {
		if shard.facets != nil {
			copied := *shard
			counting = append(counting, &copied)
		}
	}
	var refining sync.WaitGroup
	if merged.facets = p.mergeFacets(counting); merged.facets.Next != nil {
		refining.Go(func() {
			for merged.facets.Next != nil && p.refineFacets(ctx, counting, merged.facets.Next) {
				merged.facets = p.mergeFacets(counting)
			}
		})
	}
	changed, complete = p.fetchFields(ctx, merged.hits, shards)
	refining.Wait()

	for _, copied := range counting {
		switch shard := shards[copied.position]; {
		case shard.err != nil:
		case copied.err != nil:
			shard.topHits, shard.replica, shard.err = topHits{}, copied.replica, copied.err
			complete = false
		default:
			shard.partial = copied.partial
		}
	}
	return changed, complete
}

func (p *plan) mergeFacets(shards []*shardResult) facet.Result {
	counts := make([]*facet.Counts, len(shards))
	for i, shard := range shards {
		counts[i] = shard.facets
	}
	return p.facets.Merge(counts)
}

// refineFacets is one round of questions, and reports whether every shard answered.
func (p *plan) refineFacets(ctx context.Context, shards []*shardResult, questions []facet.Questions) (answered bool) {
	round := router.Round[solr.Object]{
		Phase:   "facets",
		Handler: p.request.Handler,
		Read:    func(reply solr.Object) (solr.Object, error) { return reply, nil },
	}
	var asked []int
	for i, shard := range shards {
		if questions[i] != nil {
			asked = append(asked, i)
			round.Calls = append(round.Calls, shard.call(p.refinementParams(questions[i]).Encode()))
		}
	}
	ctx, cancel := p.roundContext(ctx)
	defer cancel()
	answered = true
	for call, result := range router.Scatter(ctx, p.view, round) {
		shard, err := shards[asked[call]], result.Err
		if partial := partialFlag(result.Value); partial != nil {
			shard.partial = partial // Counts of some of its documents are no better than none.
			shard.facets.Close()
		} else if err == nil {
			err = facetReason(p.facets.Read(questions[asked[call]], result.Value, shard.facets))
		}
		if err != nil {
			shard.replica, shard.err, answered = result.Replica, err, false
		}
	}
	return answered
}

func (p *plan) refinementParams(questions facet.Questions) solr.Params {
	params := p.forwarded.Clone()
	p.reset(params, "start", "0")
	params.Set("rows", "0")
	params.Set("fl", p.config.Schema.UniqueKey)
	params.Set("shards.purpose", strconv.Itoa(p.purpose(purposeRefineFacets)))
	p.reset(params, "facet.query", "")
	p.facets.Write(questions, params)
	p.muteAppendedFacets(params)
	return params
}

// facetsAreExact is false too when an id was seen on two shards, since both counted it.
func facetsAreExact(shards []*shardResult, merged page) bool {
	var counted int64
	for _, shard := range shards {
		if shard.err != nil || shard.partial != nil {
			return false
		}
		counted += shard.list.NumFound
	}
	return merged.facets.Proved && counted == merged.counts.NumFound
}
