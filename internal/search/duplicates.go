package search

import (
	"context"
	"slices"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// maxFilterAttempts ends a search that commits keep overtaking.
const maxFilterAttempts = 3

// confirmFilters runs once the shards have answered, and reports whether their
// filters have held. If not it replaces them, and every shard must be asked
// again: one that has a new copy may have answered from before it came.
func (p *plan) confirmFilters(ctx context.Context, shards []*shardResult, merged page) (held bool) {
	if slices.ContainsFunc(shards, hasFailed) {
		return true // Its copies are unknown, and the answer says already that it is partial.
	}
	p.reportDuplicates(merged)
	targets := make([]router.Target, len(shards))
	for i, shard := range shards {
		targets[i] = shard.nextTarget()
	}
	ctx, cancel := p.roundContext(ctx)
	defer cancel()
	verdict := p.searcher.Duplicates.Confirm(ctx, p.view, targets, p.request.Received, p.lastCounted)
	if p.filters = verdict; verdict.Unfiltered || verdict.Filters != nil && (!p.canFilter() || p.looksPastFilters()) {
		p.inexact.counts = true
	}
	return !p.setFilters(shards, verdict)
}

func (p *plan) setFilters(shards []*shardResult, verdict dedup.Verdict) (changed bool) {
	if !p.canFilter() {
		return false
	}
	for i, shard := range shards {
		changed = changed || shard.filter != verdict.Filter(i)
		shard.filter = verdict.Filter(i)
	}
	return changed
}

// reportDuplicates tells the maps of the ids that came from two shards, and
// reports whether any of them should have been filtered.
func (p *plan) reportDuplicates(merged page) (missed bool) {
	for _, pair := range merged.duplicates {
		missed = p.searcher.Duplicates.Saw(p.view, pair[0].id, pair[0].shard.target.Collection, pair[1].shard.target.Collection) || missed
	}
	return missed
}

func (p *plan) canFilter() bool { return !p.handler.Invariants.Has("fq") }

// LooksPastFilters picks what reads documents that a request's filters exclude.
func LooksPastFilters(params solr.Params) bool { return (&plan{params: params}).looksPastFilters() }

func (p *plan) looksPastFilters() bool {
	return p.params.Mention("[subquery") || p.hasParser(isJoin)
}
