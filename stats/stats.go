// Package stats makes shards score as one index would. It asks each for its
// share of a query's statistics, remembers the shares, and works out what every
// shard must be sent. Only shards with ExactStatsCache can take part.
//
// [NeedsOf] says whether a search needs statistics, and [Source.Gather] gets them in
// one of two ways. A plain query goes by its terms (byterms.go), which are guessed from
// its words or read from a shard's print of it, and counted one by one. Any other goes
// by the whole query (byquery.go). Either way, a blend then turns the shards' counts
// and the query's shape into what each shard is sent (result.go).
package stats

import (
	"context"
	"sync/atomic"
	"time"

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
	// Schemas are those of the targets' collections that have a replica.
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

// Gather asks the shards for what is not known of them, or no longer fresh.
func (s *Source) Gather(ctx context.Context, view *router.View, request Request) Result {
	g := &gathering{Request: request, source: s, view: view, shards: make([]shardState, len(request.Targets))}
	for i, target := range request.Targets {
		if g.shards[i].target = target; len(target.Replicas) == 0 {
			g.shards[i].err = router.ErrNoReplica
		}
	}
	g.isForgetful = request.Needs.volatile || request.Config == 0
	if g.mayGoByTerms(ctx) {
		if result, isDone := g.byTerms(ctx); isDone {
			return result
		}
	}
	return g.byQuery(ctx)
}
