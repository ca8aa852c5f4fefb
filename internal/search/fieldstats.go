package search

import (
	"github.com/solrgate/solrgate/internal/search/fieldstats"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/stats"
)

// fieldStats is Solr's stats component.
type fieldStats struct {
	*fieldstats.Request
	isLocal bool
}

func planFieldStats(p *plan) (component, error) {
	request, err := fieldstats.Parse(p.params, p)
	if err != nil {
		return nil, facetReason(err)
	}
	if p.handlerHasMacros() {
		return nil, reasonInvariants
	}
	return &fieldStats{request, p.readLocalStatistics(request.Functions)}, nil
}

// readLocalStatistics reports whether any of a component's functions scores, or
// otherwise depends on what else is in a shard's index.
func (p *plan) readLocalStatistics(functions []string) bool {
	if len(functions) == 0 {
		return false
	}
	params := p.params.Clone()
	for _, name := range []string{"q", "fq"} {
		if p.isUnreferenced(name) {
			delete(params, name)
		}
	}
	needs := stats.NeedsOf(params, nil, false, functions)
	return needs.Scores || needs.Incurable
}

func (*fieldStats) ask(_ solr.Params, doing purpose) bool { return doing&ranking != 0 }

func (f *fieldStats) merge(_ *page, shards []*shardResult) (section, error) {
	replies := make([]solr.Object, len(shards))
	for i, shard := range shards {
		if err := f.Check(shard.reply); err != nil && shard.partial == nil {
			return nil, err
		}
		replies[i] = shard.reply
	}
	return whole(func(body *solr.Object, found *inexact) {
		body.Set(fieldstats.Section, f.Merge(replies))
		found.facets = found.facets || f.isLocal
	}), nil
}
