package stats

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/cache"
)

// printed is a query as one replica printed it.
type printed string

func (p printed) Bytes() int { return len(p) }

// Guess is what a search must have a shard confirm before it may answer.
type Guess struct {
	g     *gathering
	terms []term
	// hasRuledOut means that a shard was said to have no hits.
	hasRuledOut bool
}

// Confirm takes the query as a shard printed it for debug=query, or "" if none did,
// and reports whether the statistics were the right ones.
func (guess *Guess) Confirm(parsed string) bool {
	g := guess.g
	terms, isCertain := plainTerms(parsed, g.schema().Field)
	needsShape := !isCertain || needsBlend(parsed)
	isMissed := func(t term) bool {
		_, found := slices.BinarySearchFunc(guess.terms, t, compareTerms)
		return !found
	}
	if parsed != "" && !needsShape && !slices.ContainsFunc(terms, isMissed) {
		return !guess.hasRuledOut || !termless.MatchString(parsed)
	}
	if parsed != "" {
		g.learn(terms, needsShape)
	}
	return false
}

// needsBlend is true if a plain query's statistics may be more than sums: it has
// synonyms, or a phrase with alternatives.
func needsBlend(parsed string) bool {
	for i, part := range strings.Split(parsed, `"`) {
		if i%2 == 1 && strings.ContainsAny(part, "(|") || strings.Contains(part, "Synonym(") {
			return true
		}
	}
	return false
}

// byTerms gathers a plain query's statistics term by term, so that they serve every
// query that has those terms. It reports false for a query that needs more.
func (g *gathering) byTerms(ctx context.Context) (result Result, isDone bool) {
	memo := g.source.prints.Look(g.key(""))
	var parsed printed
	for place := 0; place < len(g.shards) && parsed == ""; place++ {
		parsed, _ = memo.Take(ctx, g.Proof, place)
	}
	if parsed == "" && g.MayGuess {
		if terms, found := g.guess(); found {
			if !g.count(ctx, terms) {
				return g.withoutStatistics(), true
			}
			result = g.result(g.plainSums)
			result.Guess = &Guess{g: g, terms: terms, hasRuledOut: g.ruleOut(&result, "")}
			return result, true
		}
	}
	isNew := parsed == ""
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
	if !g.count(ctx, terms) {
		return g.withoutStatistics(), true
	}
	for i := range g.shards {
		g.shards[i].parsed = string(parsed) + " "
	}
	result = g.result(g.blend)
	g.ruleOut(&result, string(parsed))
	return result, true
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

// askOneParsed has one shard print the query. It gives "" if that fails in any way.
func (g *gathering) askOneParsed(ctx context.Context, memo *cache.Entry[printed]) printed {
	place := slices.IndexFunc(g.shards, func(s shardState) bool { return s.err == nil })
	if place < 0 {
		return ""
	}
	mark := g.Proof.Mark(ctx, place)
	one := gathering{Request: g.Request, source: g.source, view: g.view, shards: []shardState{{target: g.shards[place].target}}}
	one.round(ctx, func(*shardState) string { return g.parsing() })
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

// plainSums is blend for a query that needs no more.
func (g *gathering) plainSums(result *Result) {
	params := encodeParams(g.sum())
	for i := range result.Shards {
		result.Shards[i].Params = params
	}
}
