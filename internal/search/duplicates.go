package search

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/router"
)

// guessFilters gives each shard the filter for its stale copies that was right
// for the last search.
func (p *plan) guessFilters(shards []*shardResult) {
	p.setFilters(shards, p.searcher.Duplicates.Guess(p.view, p.targets, p.request.Received))
}

// confirmFilters runs once the shards have answered. It returns those that did
// so under a filter that has proved out of date.
func (p *plan) confirmFilters(ctx context.Context, shards []*shardResult, merged page) (changed []*shardResult) {
	if !slices.ContainsFunc(shards, hasAnswered) {
		return nil
	}
	p.reportDuplicates(merged)
	targets := make([]router.Target, len(shards))
	for i, shard := range shards {
		if shard.err != nil {
			// Its copies are unknown, and the answer says already that it is partial.
			return nil
		}
		targets[i] = shard.target.StartingWith(shard.replica)
	}
	ctx, cancel := p.roundContext(ctx)
	defer cancel()
	verdict := p.searcher.Duplicates.Confirm(ctx, p.view, targets, p.request.Received)
	if verdict.Unfiltered || verdict.Filters != nil && (!p.canFilter() || p.looksPastFilters()) {
		p.inexact.counts = true
	}
	return p.setFilters(shards, verdict)
}

func (p *plan) setFilters(shards []*shardResult, verdict dedup.Verdict) (changed []*shardResult) {
	if !p.canFilter() {
		return nil
	}
	for i, shard := range shards {
		if filter := verdict.Filter(i); filter != shard.filter {
			shard.filter, changed = filter, append(changed, shard)
		}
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

// looksPastFilters picks what reads documents that the search's filters exclude.
func (p *plan) looksPastFilters() bool {
	for _, values := range p.params {
		for _, value := range values {
			if strings.Contains(value, "[subquery") || strings.Contains(value, "{!") && joinParser.MatchString(value) {
				return true
			}
		}
	}
	return p.params.Get("defType") == "join" || p.params.Get("defType") == "graph"
}

var joinParser = regexp.MustCompile(`\{![^}]*\b(?:join|graph)\b`)
