package stats

import (
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/cluster"
)

// Result has a Shard for each target.
type Result struct {
	Shards []Shard
	// InexactScores and InexactCounts say that the cure falls short.
	InexactScores, InexactCounts bool
	// Guess is nil if the query's terms are certain.
	Guess *Guess
	// MostHits is a number of hits that is hardly passed, or -1 if none is known.
	MostHits int64
	// HasAsked is false if all came from memory.
	HasAsked bool
}

// Shard is what one shard must be sent.
type Shard struct {
	// Params are URL-encoded, each after an "&".
	Params string
	// Replica gave the shard's share, or was the last to fail.
	Replica *cluster.Replica
	// Blank means that it gave no share: it is empty, or has no ExactStatsCache
	// after all. Hits from it show the second.
	Blank bool
	// Postings is how often its documents hold the query's terms, which is a guess at
	// its share of the hits.
	Postings int64
	// HasNoHits means that it holds none of the terms, and that every hit must have one.
	HasNoHits bool
	Err       error
}

// Own is what a shard is sent when it is to score by its own statistics. It may
// have cached the query with scores from Solr's aggregator.
var Own = encodeParams(counts{})

// result has setParams work out what the shards are sent, and adds the rest.
func (g *gathering) result(setParams func(*Result)) Result {
	result := Result{Shards: make([]Shard, len(g.shards)), HasAsked: g.hasAsked}
	setParams(&result)
	for i, shard := range g.shards {
		result.Shards[i].Replica, result.Shards[i].Err, result.Shards[i].Blank = shard.replica, shard.err, len(shard.counts.fields) == 0
		result.InexactScores = result.InexactScores || shard.err != nil
		for _, counts := range shard.counts.terms {
			result.Shards[i].Postings += counts.docs
			result.MostHits += counts.docs
		}
	}
	if query := g.Params.Get("q"); !g.Needs.isPlain || strings.ContainsAny(query, "-:") || strings.Contains(query, "NOT") {
		result.MostHits = -1
	}
	result.InexactCounts = result.InexactCounts || result.InexactScores && g.Needs.Filters
	return result
}

// blend works out what each shard is sent.
func (g *gathering) blend(result *Result) {
	sum := g.sum()
	for collection, shape := range g.shapes(sum) {
		b := newBlend(shape, sum, g.Schemas[collection].ScoresByDocFreq)
		common := encodeParams(counts{b.terms, sum.fields})
		for i, shard := range g.shards {
			if shard.target.Collection != collection || shard.err != nil {
				continue
			}
			result.Shards[i].Params = common
			if own := b.forShard(shard.counts.terms); own != nil {
				result.Shards[i].Params = encodeParams(counts{own, sum.fields})
			}
		}
		result.InexactScores = result.InexactScores || b.inexactScores
		result.InexactCounts = result.InexactCounts || b.inexactCounts
	}
}

// plainSums is blend for a query that needs no more.
func (g *gathering) plainSums(result *Result) {
	params := encodeParams(g.sum())
	for i := range result.Shards {
		result.Shards[i].Params = params
	}
}

// withoutStatistics leaves it to the search itself to find out what is wrong.
func (g *gathering) withoutStatistics() Result {
	result := Result{Shards: make([]Shard, len(g.shards)), InexactScores: true, InexactCounts: g.Needs.Filters, MostHits: -1, HasAsked: true}
	for i := range result.Shards {
		result.Shards[i].Params = Own
	}
	return result
}

// encodeParams adds a salt. A shard's queryResultCache ignores statistics, and
// would give the scores of other ones, but minExactCount is a part of its key.
// Above a billion that leaves counts exact.
func encodeParams(c counts) string {
	terms, fields := c.encode()
	salt := math.MaxInt32 - 1 - xxhash.Sum64String(terms+"&"+fields)%(1<<30)
	params := "&" + SaltParam + "=" + strconv.FormatUint(salt, 10)
	if terms == "" {
		return params
	}
	return params + "&" + termCountsKey + "=" + escapeList(terms) + "&" + fieldCountsKey + "=" + escapeList(fields)
}

// escapeList leaves the separators as they are, which a query string allows and a
// shard reads faster.
func escapeList(list string) string { return separators.Replace(url.QueryEscape(list)) }

var separators = strings.NewReplacer("%2C", ",", "%3A", ":", "%21", "!")
