package search

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/stats"
)

// A commit on one shard changes every shard's scores, but not what the others count.
// So their facets are remembered apart from the statistics, and only ranked anew.

// mayScore matches what could make a count or a metric depend on scores.
var mayScore = regexp.MustCompile(`\bquery\s*\(|frange|collapse|\(\s*[{$]|\bscore\s*=`)

// talliesOutlastScores reports whether the search has facets that no statistics change.
func (p *plan) talliesOutlastScores() bool {
	if p.scoring != byGlobalStatistics || p.needs.Filters || p.nearest != nil || p.uses("stats") || !slices.ContainsFunc(tallying, p.uses) {
		return false
	}
	for _, values := range p.params {
		if slices.ContainsFunc(values, mayScore.MatchString) {
			return false
		}
	}
	return !p.jsonFacetsRefer()
}

func (p *plan) jsonFacetsRefer() bool {
	return p.jsonFacets != nil && (p.referenced != nil || strings.Contains(p.jsonFacetsText, "{!"))
}

// counts completes the parameters of a request that runs the query for its counts alone.
func (p *plan) counts(shard *shardResult, params string) string {
	if p.keepsTallies {
		return params + stats.Own + shard.filter
	}
	return shard.runs(params)
}

// isTally picks the components that only count.
func (p *plan) isTally(c component) bool {
	return slices.ContainsFunc(p.parts, func(used part) bool { return used.component == c && slices.Contains(tallying, used.name) })
}

// spareTallies looks for the shard's facets under other statistics. If they are
// remembered it returns that reply, and the call is to ask for the rest.
func (p *plan) spareTallies(ctx context.Context, c *call, withoutStatistics string) solr.Object {
	if p.recall.isNew {
		c.alias = withoutStatistics
		return nil
	}
	if c.recalled = p.recallReply(ctx, c.shard, c.params); c.recalled != nil {
		return nil
	}
	tallies := p.recallReply(ctx, c.shard, withoutStatistics)
	if tallies == nil {
		c.alias = withoutStatistics
	}
	return tallies
}

// graft adds remembered facets to a shard's new hits, unless a commit has come between.
func (top *topHits) graft(tallies solr.Object) (fits bool) {
	for _, name := range []string{"facet_counts", facet.JSONSection} {
		if section := tallies.Get(name); section != nil {
			top.reply.Set(name, section)
		}
	}
	counted, _ := documentsOf(tallies)
	return top.partial != nil || counted != nil && counted.NumFound == top.list.NumFound
}
