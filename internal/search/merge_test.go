package search

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// The merge must give what sorting everything in one list would: with each id
// once, from the highest version and then the first shard.
func TestMergeEqualsOneSortedList(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		p := &plan{
			targets: make([]router.Target, 2+r.IntN(5)),
			start:   r.IntN(10), rows: r.IntN(30),
			order: sortOrder{{kind: sortByScore, descending: true}},
		}
		var shards []*shardResult
		var all []*hit
		for position := range p.targets {
			shard := &shardResult{position: position}
			for _, id := range r.Perm(25)[:r.IntN(12)] {
				shard.hits = append(shard.hits, hit{shard: shard, id: fmt.Sprint(id), version: r.Int64N(3), score: float32(r.IntN(4))})
			}
			slices.SortFunc(shard.hits, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
			shard.list = &solr.DocumentList{NumFound: int64(len(shard.hits)), NumFoundExact: true}
			for rank := range shard.hits {
				all = append(all, &shard.hits[rank])
			}
			shards = append(shards, shard)
		}
		want := slices.DeleteFunc(slices.Clone(all), func(h *hit) bool {
			return slices.ContainsFunc(all, func(rival *hit) bool {
				return rival.id == h.id && cmp.Or(cmp.Compare(rival.version, h.version), h.shard.position-rival.shard.position) > 0
			})
		})
		slices.SortStableFunc(want, func(a, b *hit) int { return cmp.Compare(b.score, a.score) })

		got := p.merge(shards)
		if got.counts.NumFound != int64(len(want)) || !got.counts.NumFoundExact {
			t.Fatalf("counted %+v, want exactly %d", got.counts, len(want))
		}
		if page := want[min(p.start, len(want)):min(p.start+p.rows, len(want))]; !slices.Equal(got.hits, page) {
			t.Fatalf("start=%d rows=%d: got %v, want %v", p.start, p.rows, got.hits, page)
		}
	}
}

func TestFloatsCompareAsInJava(t *testing.T) {
	rising := []float64{math.Inf(-1), -2, -1e-300, math.Copysign(0, -1), 0, 1e-300, 2, math.Inf(1), math.NaN()}
	for i, a := range rising {
		for j, b := range rising {
			if got := compareFloats(a, b); got != cmp.Compare(i, j) {
				t.Errorf("%v against %v: %d", a, b, got)
			}
		}
	}
}
