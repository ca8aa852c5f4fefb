package stats

import (
	"context"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
)

// byQuery recalls each shard's share of the whole query, and asks for those that it lacks.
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

// fetch completes the shares that were not recalled, and reports whether the
// shards take the request.
func (g *gathering) fetch(ctx context.Context) bool {
	for i := range g.shards {
		g.shards[i].named = g.shards[i].named || g.Needs.joins
	}
	return g.askQuery(ctx) && g.askParsed(ctx) && g.askNamed(ctx)
}

// askQuery is the one round that most queries need. One shard of each
// collection prints the query too.
func (g *gathering) askQuery(ctx context.Context) bool {
	var plain string
	var printing []*cluster.Collection
	taken := g.round(ctx, func(s *shardState) string {
		if s.named {
			return ""
		}
		if collection := s.target.Collection; g.parsed(collection) == "" && !slices.Contains(printing, collection) {
			printing = append(printing, collection)
			return g.withPrint(g.queryParams(collection)).Encode()
		}
		if plain == "" {
			plain = g.queryParams(s.target.Collection).Encode()
		}
		return plain
	})
	for i := range g.shards {
		// Some queries cannot be weighed by the searcher that collects statistics.
		if s := &g.shards[i]; isServerError(s.err) {
			s.err, s.named = nil, true
		}
	}
	return taken
}

// askParsed gets the printed query where askQuery has not, and hands it round.
func (g *gathering) askParsed(ctx context.Context) bool {
	taken := true
	if slices.ContainsFunc(g.shards, func(s shardState) bool { return s.isOpen() && s.named || s.err != nil }) {
		taken = g.round(ctx, func(s *shardState) string {
			if g.parsed(s.target.Collection) != "" {
				return ""
			}
			return g.printOnlyParams()
		})
	}
	for i := range g.shards {
		g.shards[i].parsed = g.parsed(g.shards[i].target.Collection)
	}
	return taken
}

func (g *gathering) parsed(collection *cluster.Collection) string {
	for i := range g.shards {
		if s := &g.shards[i]; s.parsed != "" && s.target.Collection == collection {
			return s.parsed
		}
	}
	return ""
}

// askNamed asks by name for what a shard leaves out or misreports: fields in
// which it lacks a phrase's words, terms within query(), and the expansions of a
// fuzzy term, whose counts come levelled.
func (g *gathering) askNamed(ctx context.Context) bool {
	needsShape := func(s shardState) bool {
		return s.isOpen() && (s.named || strings.ContainsAny(s.parsed, `"~`) || strings.Contains(s.parsed, "query("))
	}
	if !slices.ContainsFunc(g.shards, needsShape) {
		return true
	}
	shapes := g.shapes(g.sum())
	taken := g.round(ctx, func(s *shardState) string {
		terms, fields := shapes[s.target.Collection].missingFrom(s.counts)
		if len(terms) == 0 && len(fields) == 0 && !s.named {
			return ""
		}
		return g.namesParams(s.target.Collection, terms, append(fields, g.Schemas[s.target.Collection].UniqueKey))
	})
	return taken && !g.isBeyondEveryShard()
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
