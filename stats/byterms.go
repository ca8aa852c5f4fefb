package stats

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
)

// printed is a query as one replica printed it.
type printed string

func (p printed) Bytes() int { return len(p) }

func (g *gathering) mayGoByTerms(ctx context.Context) bool {
	return g.Needs.isPlain && g.CanPrint && len(g.Schemas) == 1 && !g.isForgetful && slices.ContainsFunc(g.marks(ctx), cache.Mark.Known)
}

// collection is the only one that can answer a search that goes by terms.
func (g *gathering) collection() *cluster.Collection {
	for collection := range g.Schemas {
		return collection
	}
	return nil
}

func (g *gathering) schema() *cluster.Schema { return g.Schemas[g.collection()] }

// byTerms gathers a plain query's statistics term by term, so that they serve every
// query that has those terms. It reports false for a query that needs more.
func (g *gathering) byTerms(ctx context.Context) (result Result, isDone bool) {
	memo := g.source.prints.Look(g.key(""))
	var parsed printed
	for place := 0; place < len(g.shards) && parsed == ""; place++ {
		parsed, _ = memo.Take(ctx, g.Proof, place)
	}
	isNew := parsed == ""
	if isNew && g.MayGuess {
		if terms, found := g.guess(); found {
			return g.byGuessedTerms(ctx, terms), true
		}
	}
	if isNew {
		if parsed = g.askOneParsed(ctx, &memo); parsed == "" {
			return Result{}, false
		}
	}
	terms, isCertain := plainTerms(string(parsed), g.schema().Field)
	if isNew {
		g.learn(terms, !isCertain || needsBlend(string(parsed)))
	}
	if !isCertain {
		return Result{}, false
	}
	return g.byPrintedTerms(ctx, terms, string(parsed)), true
}

func (g *gathering) byGuessedTerms(ctx context.Context, terms []term) Result {
	if !g.lookUp(ctx, terms) {
		return g.withoutStatistics()
	}
	result := g.result(g.plainSums)
	result.Guess = &Guess{g: g, terms: terms, hasRuledOut: g.ruleOut(&result, "")}
	return result
}

func (g *gathering) byPrintedTerms(ctx context.Context, terms []term, parsed string) Result {
	if !g.lookUp(ctx, terms) {
		return g.withoutStatistics()
	}
	for i := range g.shards {
		g.shards[i].parsed = parsed + " "
	}
	result := g.result(g.blend)
	g.ruleOut(&result, parsed)
	return result
}

// askOneParsed has one shard print the query. It gives "" if that fails in any way.
func (g *gathering) askOneParsed(ctx context.Context, memo *cache.Entry[printed]) printed {
	place := slices.IndexFunc(g.shards, func(s shardState) bool { return s.err == nil })
	if place < 0 {
		return ""
	}
	mark := g.Proof.Mark(ctx, place)
	one := gathering{Request: g.Request, source: g.source, view: g.view, shards: []shardState{{target: g.shards[place].target}}}
	one.round(ctx, func(*shardState) string { return g.printOnlyParams() })
	s := one.shards[0]
	g.hasAsked, g.shards[place].replica = true, s.replica
	if s.err != nil && !isServerError(s.err) && !isRefusal(s.err) {
		g.shards[place].err = s.err // It is not waited for twice.
	}
	parsed := printed(strings.TrimSuffix(s.parsed, " "))
	if parsed != "" && s.isWorthKeeping() {
		memo.Fill(mark, parsed)
		memo.Keep()
	}
	return parsed
}

// termless finds, in a plain query as it is written or printed, what may let it match a
// document that has none of its terms: Solr takes a lone negation to mean all the rest.
// Beyond ASCII, some versions look a term up in the JVM's default charset, and may miss it.
var termless = regexp.MustCompile(`\B-|\bNOT\b|FunctionQuery\(|[^[:ascii:]]`)

// ruleOut marks the shards that can have no hits, and reports whether there are any.
func (g *gathering) ruleOut(result *Result, parsed string) bool {
	lacksAll := func(s shardState) bool { return s.err == nil && len(s.counts.terms) == 0 && len(s.counts.fields) > 0 }
	if !slices.ContainsFunc(g.shards, lacksAll) || g.Params.Has("bf") ||
		slices.ContainsFunc(slices.Concat(g.Params["q"], g.Params["bq"], g.Params["boost"], []string{parsed}), termless.MatchString) {
		return false
	}
	for i, shard := range g.shards {
		result.Shards[i].HasNoHits = lacksAll(shard)
	}
	return true
}
