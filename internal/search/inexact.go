package search

import (
	"context"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/stats"
)

// The words for what may differ from one index.
const (
	InexactScores = "scores"
	InexactCounts = "counts"
	InexactFacets = "facets"
)

type inexact struct{ scores, counts, facets bool }

func (i inexact) words() (words []string) {
	if i.scores {
		words = append(words, InexactScores)
	}
	if i.counts {
		words = append(words, InexactCounts)
	}
	if i.facets {
		words = append(words, InexactFacets)
	}
	return words
}

// inexactness adds to what the plan foresaw what the shards' answers show.
func (p *plan) inexactness(shards []*shardResult, merged page) inexact {
	found := p.inexact
	for _, shard := range shards {
		found.scores = found.scores || shard.statistics.Blank && hasAnswered(shard) && shard.list.NumFound > 0
	}
	found.scores = found.scores && (merged.counts.NumFound > 0 || found.counts)
	found.counts = p.reportDuplicates(merged) || found.counts
	found.facets = p.facets != nil && (found.facets || found.counts || !facetsAreExact(shards, merged))
	found.counts = found.counts || !merged.counts.NumFoundExact
	return found
}

// Inexact says what in Solr's own answer may differ from one index. It may start
// a scan, so call it only once Solr has answered the caller with a 200.
func (d *Delegation) Inexact(ctx context.Context) []string {
	p := d.plan
	if p == nil || p.handler == nil || !slices.Contains(p.handler.Components, "QueryComponent") {
		return nil
	}
	distributed, _ := d.Params.Bool("distrib", true)
	targets, err := p.view.Targets(d.Params)
	if err != nil || !distributed {
		return nil
	}

	// The plan stopped short of reading these, and Solr has found them valid.
	sort := d.Params.Get("sort")
	scoresShow := strings.Contains(strings.Join(d.Params["fl"], ","), scoreField) ||
		d.Params.Get("rows") != "0" && (sort == "" || strings.Contains(sort, scoreField))
	needs := stats.NeedsOf(d.Params, p.config, scoresShow, d.Params["sort"])
	verdict := p.searcher.Duplicates.Confirm(ctx, p.view, targets, p.request.Received)

	var found inexact
	found.scores = len(targets) > 1 && (needs.Scores || needs.Incurable)
	found.counts = verdict.Unfiltered || verdict.Filters != nil || len(targets) > 1 && needs.Filters
	faceted, _ := d.Params.Bool("facet", false)
	found.facets = found.counts && (faceted || d.Reason == "json.facet")
	return found.words()
}
