package search

import (
	"github.com/solrgate/solrgate/internal/solr"
)

// page is the merged result of the first phase.
type page struct {
	// counts has no documents.
	counts solr.DocumentList
	hits   []*hit
	// duplicates are pairs of hits with one id, of which only one was kept.
	duplicates [][2]*hit
	// placesLeft has, by position, how many places of the window were still open when
	// a shard's hits ran out, or 0 if they did not.
	placesLeft []int
	// sections are filled in by completePage.
	sections []section
}

// merge ranks the shards' hits as one list and cuts the caller's page from it.
// It does no I/O, and does not depend on the order in which replies came.
func (p *plan) merge(shards []*shardResult) page {
	merged := page{counts: solr.DocumentList{Start: int64(p.start), NumFoundExact: true}}
	sawEveryMatch, total := true, 0
	for _, shard := range shards {
		if shard.err != nil {
			continue
		}
		merged.add(shard.list)
		total += len(shard.hits)
		sawEveryMatch = sawEveryMatch && int64(len(shard.hits)) == shard.list.NumFound
	}

	var queues [][]*hit
	queues, merged.duplicates = withoutDuplicates(shards, total)
	merged.counts.NumFound -= int64(len(merged.duplicates))
	if merged.duplicates != nil && !sawEveryMatch {
		merged.counts.NumFoundExact = false // There may be more further down.
	}

	if p.nearest != nil {
		merged.counts.NumFound = min(merged.counts.NumFound, int64(p.nearest.topK))
	}

	skipped, places := p.window()
	merged.placesLeft = make([]int, len(p.targets))
	for i, queue := range queues {
		if len(queue) == 0 {
			merged.placesLeft[shards[i].position] = places
		}
	}
	for skip := p.start - skipped; len(merged.hits) < p.rows; skip-- {
		best := -1
		for i, queue := range queues {
			if len(queue) > 0 && (best < 0 || p.order.compare(queue[0], queues[best][0]) < 0) {
				best = i
			}
		}
		if best < 0 {
			break
		}
		if skip <= 0 {
			merged.hits = append(merged.hits, queues[best][0])
		}
		places--
		if queues[best] = queues[best][1:]; len(queues[best]) == 0 {
			merged.placesLeft[shards[best].position] = places
		}
	}
	return merged
}

func (p *page) add(list *solr.DocumentList) {
	p.counts.NumFound += list.NumFound
	p.counts.NumFoundExact = p.counts.NumFoundExact && list.NumFoundExact
	if best := p.counts.MaxScore; best == nil || list.MaxScore != nil && *list.MaxScore > *best {
		p.counts.MaxScore = list.MaxScore
	}
}

// withoutDuplicates returns each shard's hits in its own order, less those
// whose id another shard has too: with a higher version or, at the same
// version, under a shard name that comes first.
func withoutDuplicates(shards []*shardResult, total int) (queues [][]*hit, duplicates [][2]*hit) {
	var winners map[string]*hit
	if len(shards) > 1 {
		winners = make(map[string]*hit, total)
		for _, shard := range shards {
			for i := range shard.hits {
				h := &shard.hits[i]
				rival := winners[h.id]
				if rival != nil {
					duplicates = append(duplicates, [2]*hit{rival, h})
				}
				if rival == nil || h.version > rival.version {
					winners[h.id] = h
				}
			}
		}
	}
	kept := make([]*hit, 0, total)
	queues = make([][]*hit, len(shards))
	for position, shard := range shards {
		first := len(kept)
		for i := range shard.hits {
			if h := &shard.hits[i]; duplicates == nil || winners[h.id] == h {
				kept = append(kept, h)
			}
		}
		queues[position] = kept[first:]
	}
	return queues, duplicates
}
