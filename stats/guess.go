package stats

import (
	"slices"
	"strings"
)

// Guess is what a search must have a shard confirm before it may answer.
type Guess struct {
	g     *gathering
	terms []term
	// hasRuledOut means that a shard was said to have no hits.
	hasRuledOut bool
}

// guess returns the terms that q probably has.
func (g *gathering) guess() (terms []term, found bool) {
	common, found := g.source.words.Get(g.wordKey(""))
	if !found {
		return nil, false
	}
	terms = slices.Clone(common.terms)
	for word := range strings.FieldsSeq(g.Params.Get("q")) {
		switch known, found := g.source.words.Get(g.wordKey(word)); {
		case found && !known.needsShape:
			terms = append(terms, known.terms...)
		case !found && common.streak >= minStreak && !strings.ContainsFunc(word, isNoLetter):
			for _, field := range common.fields {
				terms = append(terms, term{field, strings.ToLower(word)})
			}
		default:
			return nil, false
		}
	}
	return sortedSet(terms), true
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
