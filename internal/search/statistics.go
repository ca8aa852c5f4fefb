package search

import (
	"context"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/stats"
)

// scoring says whose statistics the shards score by.
type scoring int

const (
	// asConfigured sends nothing: no score matters, or the shards cannot be told.
	asConfigured scoring = iota
	byOwnStatistics
	byGlobalStatistics
)

// readScoring decides on statistics, and notes what no statistics can make exact.
func (p *plan) readScoring() error {
	functions := p.fields.functions
	if p.rows > 0 {
		functions = slices.Concat(functions, p.order.functions())
	}
	p.needs = stats.NeedsOf(p.params, p.config.Plugins, p.usesScores() || p.fields.explains || p.scoresMore, functions)
	wanted, err := p.params.Bool("distrib.statsCache", true)
	if err != nil {
		return err
	}

	wanted = wanted && !p.view.Policy.NoStatistics
	isExact := !p.merges()
	switch cache := p.config.StatsCache; {
	case !p.needs.Scores:
		isExact = true
	case cache == cluster.ExactStatsCache && p.merges() && wanted:
		p.scoring, isExact = byGlobalStatistics, true
	case cache == cluster.ExactStatsCache:
		p.scoring = byOwnStatistics
	case cache != "":
		// Such shards keep what Solr's aggregator sends them, and score others by it.
		isExact = len(p.targets[0].Collection.Shards) == 1 && !p.merges()
	}
	if !isExact || p.needs.Incurable && p.merges() {
		p.inexact.scores, p.inexact.counts = true, p.inexact.counts || p.needs.Filters
	}

	p.inexact.facets = p.inexact.facets || p.merges() && slices.ContainsFunc(p.params["facet.query"], func(query string) bool {
		return stats.FiltersByScore(query, p.params)
	})

	if p.needs.Scores && p.merges() && wanted && p.scoring == asConfigured {
		p.adviseExactStats()
		if p.config.StatsCache != "" {
			return ReasonStatistics
		}
	}
	if p.scoring != asConfigured && p.handler.Invariants.Has(stats.SaltParam) {
		return reasonInvariants
	}
	return nil
}

// adviseExactStats logs the cure once for each collection.
func (p *plan) adviseExactStats() {
	if p.searcher == nil {
		return
	}
	name := p.targets[0].Collection.Name
	if _, advised := p.searcher.advised.LoadOrStore(name, true); !advised {
		p.searcher.Log.Warn("scores are inexact, since the shards lack ExactStatsCache; solrgate doctor --fix adds it", "collection", name)
	}
}

// forwardScoring makes room for what each shard will be sent.
func (p *plan) forwardScoring() {
	if p.scoring == asConfigured {
		return
	}
	delete(p.forwarded, stats.SaltParam)
	if !p.needs.Filters {
		return
	}
	for _, name := range []string{"q", "fq"} {
		values := slices.Clone(p.forwarded[name])
		for i, value := range values {
			values[i] = stats.Uncached(value, p.params)
		}
		if values != nil {
			p.forwarded[name] = values
		}
		// What the handler adds is out of reach.
		for _, value := range slices.Concat(p.handler.Appends[name], p.handler.Invariants[name]) {
			if stats.Uncached(value, p.params) != value && p.merges() {
				p.inexact.scores, p.inexact.counts = true, true
			}
		}
	}
}

// fetchStatistics is the phase before the first. It makes no request for a query
// whose statistics are known and fresh.
func (p *plan) fetchStatistics(ctx context.Context, shards []*shardResult, mayGuess bool) {
	if p.scoring == byOwnStatistics {
		for _, shard := range shards {
			shard.statistics = stats.Shard{Params: stats.Own}
		}
	}
	if p.scoring != byGlobalStatistics {
		return
	}
	canPrint := slices.Contains(p.handler.Components, "DebugComponent") && !p.handler.Invariants.Has("debug")
	result := p.recall.statistics.Gather(ctx, p.view, stats.Request{
		Needs: p.needs, Handler: p.request.Handler, Params: p.statisticsParams(), Targets: p.targets, Schemas: p.schemas,
		Proof: p.recall.proof, Config: p.recall.config, Patience: p.patience(),
		CanPrint: canPrint, MayGuess: mayGuess && p.patience() == 0 && !p.uses("debug"),
	})
	p.fitJSONFacets(result.MostHits)
	p.guess, p.printer, p.recall.hasAsked = result.Guess, nil, p.recall.hasAsked || result.HasAsked
	p.inexact.scores = p.inexact.scores || result.InexactScores
	p.inexact.counts = p.inexact.counts || result.InexactCounts
	for i, shard := range shards {
		shard.statistics = result.Shards[i]
		shard.replica, shard.err = shard.statistics.Replica, shard.statistics.Err
	}
}

// printing returns what to add to a shard's request for it to confirm the guess.
func (p *plan) printing(shard *shardResult) string {
	if p.guess != nil && p.printer == nil {
		p.printer = shard
	}
	if shard != p.printer {
		return ""
	}
	return "&debug=query"
}

// guessedRight reports whether the shards had the statistics of all the query's terms.
func (p *plan) guessedRight() bool {
	guess := p.guess
	if p.guess = nil; guess == nil {
		return true
	}
	var parsed string
	if p.printer != nil {
		parsed = solr.Text(solr.Entries(p.printer.reply.Get("debug")).Get("parsedquery_toString"))
	}
	p.printer = nil
	return guess.Confirm(parsed)
}

// besideTheQuery are the parameters that cannot change a query's terms, with
// the values that switch them off.
var besideTheQuery = map[string]string{
	"_": "", "debug": "false", "facet": "false", "fl": "", "fq": "", "rid": "", "rows": "0", "sort": "", "start": "0", "timeAllowed": "-1",
}

// statisticsParams leaves out what it can, so that a search shares its
// statistics with its other pages, filters and sorts.
func (p *plan) statisticsParams() solr.Params {
	params := p.forwarded.Clone()
	p.muteUnless(params, never)
	for name, off := range besideTheQuery {
		if p.isUnreferenced(name) {
			p.reset(params, name, off)
		}
	}
	return params
}

// purpose adds the bit that makes a shard take its statistics.
func (p *plan) purpose(bits purpose) int {
	if p.scoring == byGlobalStatistics {
		return int(bits) | stats.PurposeSet
	}
	return int(bits)
}

// fieldsNeedStatistics is true if fl explains a score or computes one.
func (p *plan) fieldsNeedStatistics() bool {
	return p.scoring == byGlobalStatistics && (p.fields.explains || len(p.fields.functions) > 0)
}
