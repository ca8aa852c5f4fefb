package search

import (
	"context"
	"math"
	"net/http"

	"github.com/solrgate/solrgate/internal/solr"
)

// Clients ask for a hundred million rows to mean all, and mostly get a few. So
// the limit on the window is on the hits that there are. A search that might pass
// it first asks each shard for trialRows, which mostly settles it either way.
const trialRows = 1000

func (p *plan) firstCeiling() int {
	if limit := p.request.MaxWindow; limit > 0 && p.rows > 0 && p.start+p.rows > limit {
		return min(trialRows, limit+1)
	}
	return 0
}

// window returns the start and rows that each shard is asked for.
func (p *plan) window() (start, rows int) {
	// A shard adds the two in 32 bits.
	end := min(p.start+p.rows, math.MaxInt32)
	if !p.merges() || p.rows == 0 {
		start = p.start
	}
	if p.ceiling > 0 {
		return start, min(end-start, p.ceiling)
	}
	return start, end - start
}

// widenWindow asks again the shards that the ceiling has cut short, and reports
// whether there were any. It refuses a search with more hits than the limit.
func (p *plan) widenWindow(ctx context.Context, shards []*shardResult) (widened bool, err error) {
	if p.ceiling == 0 {
		return false, nil
	}
	var found int64
	var cutShort []*shardResult
	for _, shard := range shards {
		if hasAnswered(shard) {
			found += shard.list.NumFound
		}
		if len(shard.hits) == p.ceiling {
			cutShort = append(cutShort, shard)
		}
	}
	limit := p.request.MaxWindow
	if found > int64(limit) {
		return false, solr.PastLimit(http.StatusBadRequest, "limits.result_window",
			"start plus rows may reach %d hits, and this search has %d: page with cursorMark, or use /export", limit, found)
	}
	if cutShort == nil || p.ceiling > limit {
		return false, nil
	}
	p.ceiling = limit + 1
	p.fetchTopHits(ctx, cutShort, p.singlePass)
	return true, nil
}
