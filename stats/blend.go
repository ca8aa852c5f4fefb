package stats

import (
	"maps"
	"slices"
)

// maxExpansions is how many terms Lucene lets a fuzzy term stand for.
const maxExpansions = 50

// blend is what a shape asks of the summed counts. Lucene scores synonyms and
// fuzzy terms by the highest docFreq in their group, and a shard takes that from
// the members that it holds, so plain sums are not enough.
type blend struct {
	*shape
	sum counts
	// byDocFreq means that totalTermFreq does not matter.
	byDocFreq bool
	// terms are the sums with each fuzzy term's expansions levelled.
	terms map[term]termCounts
	// uses counts the groups and plain clauses that a term's counts serve.
	uses map[term]int

	inexactScores, inexactCounts bool
}

func newBlend(s *shape, sum counts, byDocFreq bool) *blend {
	b := &blend{shape: s, sum: sum, byDocFreq: byDocFreq, terms: sum.terms, uses: map[term]int{}, inexactScores: s.incurable}
	for t := range s.plain {
		b.uses[t]++
	}
	if len(s.fuzzies) > 0 {
		b.terms = maps.Clone(sum.terms)
	}
	for _, f := range s.fuzzies {
		b.level(f.expansions(sum.terms))
	}
	for _, group := range s.synonyms {
		for _, t := range group {
			b.uses[t]++
		}
	}
	return b
}

func (b *blend) level(expansions []term) {
	if len(expansions) > maxExpansions {
		// Each shard has kept its own best, which are not one index's.
		b.inexactScores, b.inexactCounts = true, true
	}
	want := combine(expansions, b.sum.terms)
	for _, t := range expansions {
		if b.uses[t]++; b.uses[t] == 1 {
			b.terms[t] = want
		}
		b.inexactScores = b.inexactScores || !b.same(b.terms[t], want)
	}
}

// combine gives a group's counts as Lucene takes them.
func combine(group []term, from map[term]termCounts) (all termCounts) {
	for _, t := range group {
		all = termCounts{max(all.docs, from[t].docs), all.total + from[t].total}
	}
	return all
}

func (b *blend) same(x, y termCounts) bool { return x == y || b.byDocFreq && x.docs == y.docs }

// forShard returns the term counts under which a shard that holds those terms
// scores as one index would, or nil if they are b.terms as it stands.
func (b *blend) forShard(holds map[term]termCounts) (own map[term]termCounts) {
	lacks := func(t term) bool { return holds[t].docs == 0 }
	for t := range holds {
		b.inexactScores = b.inexactScores || b.uses[t] == 0 && !slices.Contains(b.mentioned, t)
	}
	for _, f := range b.fuzzies {
		// Lucene folds a lone expansion's own boost into the next, which rounds otherwise.
		if f.boosts > 1 && len(f.expansions(holds)) == 1 && lacks(f.term) && len(f.expansions(b.sum.terms)) > 1 {
			b.inexactScores = true
		}
	}
	for _, positions := range b.phrases {
		// Such a phrase adds up the weights of the terms that the shard holds.
		cannotMatch := slices.ContainsFunc(positions, func(choices []term) bool { return combine(choices, holds).docs == 0 })
		fallsShort := slices.ContainsFunc(slices.Concat(positions...), func(t term) bool { return lacks(t) && b.sum.terms[t].docs > 0 })
		b.inexactScores = b.inexactScores || fallsShort && !cannotMatch
	}
	for _, group := range b.synonyms {
		held := slices.DeleteFunc(slices.Clone(group), lacks)
		want, have := combine(group, b.sum.terms), combine(held, b.terms)
		if len(held) == 0 || b.same(have, want) {
			continue
		}
		// A member that serves nothing else stands in for those that are absent.
		free := slices.IndexFunc(held, func(t term) bool { return b.uses[t] == 1 })
		if free < 0 || have.docs > want.docs || have.total > want.total && !b.byDocFreq {
			b.inexactScores = true
			continue
		}
		if own == nil {
			own = maps.Clone(b.terms)
		}
		standIn := own[held[free]]
		if have.docs < want.docs {
			standIn.docs = want.docs
		}
		standIn.total = max(standIn.docs, standIn.total+want.total-have.total)
		own[held[free]] = standIn
	}
	return own
}

// expansions picks the terms that a fuzzy term stands for.
func (f fuzzy) expansions(among map[term]termCounts) (near []term) {
	wanted := []rune(f.text)
	for t := range among {
		if t.field == f.field && isWithin(wanted, []rune(t.text), f.edits) {
			near = append(near, t)
		}
	}
	return near
}

// isWithin reports whether so many edits turn a into b. As in Lucene, swapping
// two neighbours is one. Edits are at most 2, so trying each kind is quick.
func isWithin(a, b []rune, edits int) bool {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 || edits == 0 {
		return len(a)+len(b) <= edits
	}
	edits--
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return isWithin(a[1:], b[1:], edits) || isWithin(a[1:], b, edits) || isWithin(a, b[1:], edits) ||
		swapped && isWithin(a[2:], b[2:], edits)
}
