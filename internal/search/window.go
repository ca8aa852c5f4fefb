package search

import (
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// Any one shard could hold the whole window, but mostly each holds about its
// share. So for a wide window a shard is first asked for less, its ceiling, and
// again if the merge runs through all that it gave.
const (
	minWideWindow = 100
	// Asking again would count the facets again, which only a wider window repays.
	minWideWindowWithTallies = 1000
	// Clients ask for a hundred million rows to mean all, and mostly get a few. So
	// the limit on the window is on the hits that there are, and a search that might
	// pass it starts with trialRows, which mostly settles it either way.
	trialRows = 1000
)

// window returns the start and rows that a shard must give for the page to be sure.
func (p *plan) window() (start, rows int) {
	// A shard adds the two in 32 bits.
	end := min(p.start+p.rows, math.MaxInt32)
	if !p.merges() || p.rows == 0 {
		return p.start, end - p.start
	}
	return 0, end
}

func (p *plan) mayPassLimit() bool {
	return p.request.MaxWindow > 0 && p.rows > 0 && p.start+p.rows > p.request.MaxWindow
}

// setCeilings expects hits where the statistics have the query's terms, and
// without those evenly.
func (p *plan) setCeilings(shards []*shardResult) {
	var all int64
	for _, shard := range shards {
		if shard.emptiedBy == "" {
			all += shard.statistics.Postings
		}
	}
	for _, shard := range shards {
		part := 1 / float64(len(shards))
		if all > 0 && shard.emptiedBy == "" {
			part = float64(shard.statistics.Postings) / float64(all)
		}
		shard.ceiling = p.firstCeiling(part)
	}
}

// firstCeiling is the rows to ask at first of a shard with that part of the hits.
func (p *plan) firstCeiling(part float64) int {
	_, rows := p.window()
	switch {
	case p.mayPassLimit():
		return min(rows, trialRows, p.request.MaxWindow+1)
	case rows < minWideWindow, rows < minWideWindowWithTallies && slices.ContainsFunc(tallying, p.uses):
		return rows
	}
	share := part * float64(rows)
	return min(rows, int(1.25*share+4*math.Sqrt(share))+10)
}

// WindowSetting is the Setting of the error for a search that passes MaxWindow.
const WindowSetting = "limits.result_window"

// checkWindow refuses a search that has more hits than the limit lets it reach.
func (p *plan) checkWindow(merged page) error {
	if limit, found := p.request.MaxWindow, merged.counts.NumFound; p.mayPassLimit() && found > int64(limit) {
		return solr.PastLimit(http.StatusBadRequest, WindowSetting,
			"start plus rows may reach %d hits, and this search has %d: page with cursorMark, or use /export", limit, found)
	}
	return nil
}

// raiseCeilings asks again the shards that may have more for the page, for as much
// as could still matter. It reports whether there were any.
func (p *plan) raiseCeilings(ctx context.Context, merged page, shards []*shardResult) bool {
	_, rows := p.window()
	if p.mayPassLimit() {
		rows = min(rows, p.request.MaxWindow+1)
	}
	var cutShort []*shardResult
	for _, shard := range shards {
		left := merged.placesLeft[shard.position]
		if left > 0 && shard.ceiling < rows && len(shard.hits) == shard.ceiling && shard.list.NumFound > int64(shard.ceiling) {
			shard.ceiling, cutShort = min(rows, shard.ceiling+left), append(cutShort, shard)
		}
	}
	if cutShort != nil {
		p.fetchTopHits(ctx, cutShort, p.singlePass)
	}
	return cutShort != nil
}
