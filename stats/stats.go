// Package stats makes shards score as one index would. It asks each for its
// share of a query's statistics, remembers the shares, and works out what every
// shard must be sent. Only shards with ExactStatsCache can take part.
package stats

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const (
	// PurposeSet is the bit of shards.purpose without which a shard ignores the
	// statistics that it is sent.
	PurposeSet = 16384
	// SaltParam is taken over for every request that scores.
	SaltParam = "minExactCount"

	// memoryBudget holds the shares of some ten thousand queries on eight shards.
	memoryBudget = 16 << 20
	// maxProbePatience is how long a probe may take before the shard is simply asked.
	maxProbePatience = time.Second

	phase = "statistics"
)

// Source gives searches their statistics. It is safe for concurrent use.
type Source struct{ shares *cache.Store[share] }

// NewSource takes how long before a search a share may last have been confirmed.
func NewSource(versions *cache.Versions, maxStaleness time.Duration) *Source {
	return &Source{shares: cache.NewStore[share](versions, memoryBudget, maxStaleness)}
}

// Request asks for the statistics of one search.
type Request struct {
	Needs   Needs
	Handler string
	// Params make a shard parse the query and do nothing else. With the same
	// ones but for NOW, two searches share their statistics.
	Params  solr.Params
	Targets []router.Target
	// Schemas are those of the targets' collections.
	Schemas  map[*cluster.Collection]*cluster.Schema
	Received time.Time
	// Patience, if above zero, bounds each round.
	Patience time.Duration
}

// Result has a Shard for each target.
type Result struct {
	Shards []Shard
	// InexactScores and InexactCounts say that the cure falls short.
	InexactScores, InexactCounts bool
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
	Err      error
}

// Own is what a shard is sent when it is to score by its own statistics. It may
// have cached the query with scores from Solr's aggregator.
var Own = encodeParams(counts{})

// Gather asks the shards whose shares are not known, or no longer fresh.
func (s *Source) Gather(ctx context.Context, view *router.View, request Request) Result {
	g := &gathering{Request: request, view: view, shards: make([]shardState, len(request.Targets))}
	replicas := make([]*cluster.Replica, len(request.Targets))
	for i, target := range request.Targets {
		g.shards[i].target = target
		if len(target.Replicas) == 0 {
			g.shards[i].err = router.ErrNoReplica
		} else if !request.Needs.volatile {
			replicas[i] = target.Replicas[0]
		}
	}

	probing, cancel := context.WithTimeout(ctx, g.probePatience())
	lookup := s.shares.Look(probing, view, request.question(), replicas, request.Received)
	cancel()
	for i := range g.shards {
		if known, found := lookup.Fresh(i); found {
			g.shards[i].recall(known)
		}
	}

	if !g.fetch(ctx) {
		return g.withoutStatistics()
	}
	result := g.blend()
	for i, shard := range g.shards {
		if shard.err == nil && !shard.recalled && !g.dependsOnNow(shard) {
			lookup.Fill(i, shard.replica, shard.share)
		}
	}
	lookup.Keep()
	return result
}

// probePatience is short where another replica could be asked meanwhile.
func (g *gathering) probePatience() time.Duration {
	var longest time.Duration
	for _, target := range g.Targets {
		longest = max(longest, g.view.Patience(target, phase))
	}
	return min(maxProbePatience, cmp.Or(longest, maxProbePatience), cmp.Or(g.Patience/4, maxProbePatience))
}

// question is all that a share depends on, beside its replica's index and config.
func (r *Request) question() string {
	params := r.Params.Clone()
	delete(params, "NOW")
	return r.Handler + "?" + params.Encode() + "?" + solr.Params{"f": r.Needs.functions}.Encode()
}

// withoutStatistics leaves it to the search itself to find out what is wrong.
func (g *gathering) withoutStatistics() Result {
	result := Result{Shards: make([]Shard, len(g.shards)), InexactScores: true, InexactCounts: g.Needs.Filters}
	for i := range result.Shards {
		result.Shards[i].Params = Own
	}
	return result
}

func (g *gathering) blend() Result {
	result := Result{Shards: make([]Shard, len(g.shards))}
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
	for i, shard := range g.shards {
		result.Shards[i].Replica, result.Shards[i].Err, result.Shards[i].Blank = shard.replica, shard.err, shard.fields == ""
		result.InexactScores = result.InexactScores || shard.err != nil
		for _, counts := range shard.counts.terms {
			result.Shards[i].Postings += counts.docs
		}
	}
	result.InexactCounts = result.InexactCounts || result.InexactScores && g.Needs.Filters
	return result
}

// dependsOnNow picks the one kind of field on which a date is a term.
func (g *gathering) dependsOnNow(shard shardState) bool {
	if !g.Needs.mentionsNow {
		return false
	}
	for name := range shard.counts.fields {
		if field, _ := g.Schemas[shard.target.Collection].Field(name); field.Class == "TrieDateField" {
			return true
		}
	}
	return false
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
	return params + "&" + termCountsKey + "=" + url.QueryEscape(terms) + "&" + fieldCountsKey + "=" + url.QueryEscape(fields)
}
