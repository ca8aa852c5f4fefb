// Package stats makes shards score as one index would. It asks each for its
// share of a query's statistics, remembers the shares, and works out what every
// shard must be sent. Only shards with ExactStatsCache can take part.
package stats

import (
	"context"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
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

	phase = "statistics"
)

// Source gives searches their statistics. It is safe for concurrent use.
type Source struct {
	// A plain query's statistics are remembered by term, and any other's by query.
	terms        *cache.Store[termCounts]
	fields       *cache.Store[fieldCounts]
	vocabularies *cache.Store[*vocabulary]
	queries      *cache.Store[share]
	// words and prints tell which terms a plain query has.
	words  *cache.Recent[meaning]
	prints *cache.Store[printed]

	staleness time.Duration
	// isListing keeps it to one vocabulary at a time.
	isListing                 atomic.Bool
	termLookups, queryLookups cache.Lookups
}

// NewSource takes the bytes that it may hold, and how long before a search what it
// remembers may last have been confirmed.
func NewSource(budget int, maxStaleness time.Duration) *Source {
	part := budget / 32
	return &Source{
		terms:        cache.NewStore[termCounts](6*part, maxStaleness),
		fields:       cache.NewStore[fieldCounts](part, maxStaleness),
		vocabularies: cache.NewStore[*vocabulary](16*part, maxStaleness),
		queries:      cache.NewStore[share](3*part, maxStaleness),
		words:        cache.NewRecent[meaning](5 * part),
		prints:       cache.NewStore[printed](part, maxStaleness),

		staleness:   maxStaleness,
		termLookups: cache.NewLookups("terms"), queryLookups: cache.NewLookups("statistics"),
	}
}

// Bytes is how much it holds.
func (s *Source) Bytes() int {
	return s.terms.Bytes() + s.fields.Bytes() + s.vocabularies.Bytes() + s.queries.Bytes() + s.words.Bytes() + s.prints.Bytes()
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
	Schemas map[*cluster.Collection]*cluster.Schema
	// Proof has a place for each target, and must hold before the search answers.
	Proof *cache.Proof
	// Config is the Stamp of the config. If it is 0, nothing is remembered.
	Config uint64
	// CanPrint means that the handler prints parsed queries, and MayGuess that the
	// search can have a shard do so as it runs the query.
	CanPrint, MayGuess bool
	// Patience, if above zero, bounds each round.
	Patience time.Duration
}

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

// Gather asks the shards for what is not known of them, or no longer fresh.
func (s *Source) Gather(ctx context.Context, view *router.View, request Request) Result {
	g := &gathering{Request: request, source: s, view: view, shards: make([]shardState, len(request.Targets))}
	for i, target := range request.Targets {
		if g.shards[i].target = target; len(target.Replicas) == 0 {
			g.shards[i].err = router.ErrNoReplica
		}
	}
	g.isForgetful = request.Needs.volatile || request.Config == 0
	if request.Needs.isPlain && request.CanPrint && len(request.Schemas) == 1 && !g.isForgetful && slices.ContainsFunc(g.marks(ctx), cache.Mark.Known) {
		if result, isDone := g.byTerms(ctx); isDone {
			return result
		}
	}
	return g.byQuery(ctx)
}

func (g *gathering) byQuery(ctx context.Context) Result {
	entry, hits := g.source.queries.Look(g.key("")), 0
	for place := range g.shards {
		if g.isForgetful || g.shards[place].err != nil {
			continue
		}
		if known, found := entry.Take(ctx, g.Proof, place); found {
			g.shards[place].recall(known)
			hits++
		}
	}
	g.source.queryLookups.Count(ctx, hits, len(g.shards))

	marks := g.marks(ctx)
	if !g.fetch(ctx) {
		return g.withoutStatistics()
	}
	for place, shard := range g.shards {
		if shard.isWorthKeeping() && !g.dependsOnNow(shard) {
			entry.Fill(marks[place], shard.share)
		}
	}
	entry.Keep()
	return g.result(g.blend)
}

// marks are those under which to keep what is asked next.
func (g *gathering) marks(ctx context.Context) []cache.Mark {
	marks := make([]cache.Mark, len(g.shards))
	for place := range marks {
		if !g.isForgetful {
			marks[place] = g.Proof.Mark(ctx, place)
		}
	}
	return marks
}

// key is all that a parsed query depends on, beside its replica's index and config,
// and except for one parameter.
func (g *gathering) key(except string) cache.Key {
	return cache.NewKey(make([]byte, 0, 256), g.view).Number(g.Config).Text(g.Handler).Params(g.Params, "NOW", except).Texts(g.Needs.functions)
}

// schema is for a search of one collection.
func (g *gathering) schema() *cluster.Schema {
	for _, schema := range g.Schemas {
		return schema
	}
	return nil
}

// withoutStatistics leaves it to the search itself to find out what is wrong.
func (g *gathering) withoutStatistics() Result {
	result := Result{Shards: make([]Shard, len(g.shards)), InexactScores: true, InexactCounts: g.Needs.Filters, MostHits: -1, HasAsked: true}
	for i := range result.Shards {
		result.Shards[i].Params = Own
	}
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
	return params + "&" + termCountsKey + "=" + escapeList(terms) + "&" + fieldCountsKey + "=" + escapeList(fields)
}

// escapeList leaves the separators as they are, which a query string allows and a
// shard reads faster.
func escapeList(list string) string { return separators.Replace(url.QueryEscape(list)) }

var separators = strings.NewReplacer("%2C", ",", "%3A", ":", "%21", "!")
