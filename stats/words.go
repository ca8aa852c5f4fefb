package stats

import (
	"slices"
	"strings"
	"unicode"

	"github.com/solrgate/solrgate/cache"
)

// meaning is the terms that a word of q has been seen to become. It only serves for
// a guess, which a shard's print of the query then confirms or refutes.
type meaning struct {
	terms []term
	// needsShape means that plain sums may not do, as for a word with synonyms.
	needsShape bool

	// The meaning of "" also has the fields that words go to, and how many new words in
	// a row have only been put in lower case. After enough, the next is guessed to be too.
	fields []string
	streak int
}

// minStreak suits a wrong guess that costs as much as ten right ones save.
const minStreak = 32

func (m meaning) Bytes() int {
	size := 64 + 32*len(m.fields)
	for _, t := range m.terms {
		size += 32 + len(t.field) + len(t.text)
	}
	return size
}

// maxMeaning keeps a word from collecting the terms of all that it has stood beside.
const maxMeaning = 64

// words are those of q, and "" for the terms that other parameters bring.
func (g *gathering) words() []string { return append(strings.Fields(g.Params.Get("q")), "") }

func (g *gathering) wordKey(word string) cache.Key {
	if g.template == nil {
		g.template = g.key("q")
	}
	return g.template.Text(word)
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
	slices.SortFunc(terms, compareTerms)
	return slices.Compact(terms), true
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// learn gives each term to the word that starts most like it, or if none does, to
// all the words that were new. Giving a word too many only makes a request longer.
func (g *gathering) learn(terms []term, needsShape bool) {
	words := g.words()
	meanings, isNew := make([]meaning, len(words)), make([]bool, len(words))
	for i, word := range words {
		known, found := g.source.words.Get(g.wordKey(word))
		meanings[i], isNew[i] = known, !found
		meanings[i].terms, meanings[i].fields = slices.Clip(known.terms), slices.Clip(known.fields)
	}
	hasNew := slices.Contains(isNew[:len(words)-1], true)
	for _, t := range terms {
		t = term{strings.Clone(t.field), strings.Clone(t.text)} // Lets go of the reply.
		closest := closestTo(t.text, words)
		isExplained := slices.ContainsFunc(meanings, func(m meaning) bool { return slices.Contains(m.terms, t) })
		for i := range meanings {
			m := &meanings[i]
			if (i == closest || closest < 0 && !isExplained && words[i] != "" && (isNew[i] || !hasNew) || words[i] == "" && g.isBoosted(t)) &&
				!slices.Contains(m.terms, t) && len(m.terms) < maxMeaning {
				m.terms = append(m.terms, t)
			}
		}
	}
	for i, word := range words[:len(words)-1] {
		if isNew[i] && !strings.ContainsFunc(word, isNoLetter) {
			meanings[len(words)-1].noteNew(word, meanings[i].terms, needsShape)
		}
	}
	// The blame for synonyms goes to the new words, unless a known one has it already.
	isBlamed := slices.ContainsFunc(meanings, func(m meaning) bool { return m.needsShape })
	for i, m := range meanings {
		if words[i] != "" && (isNew[i] || !hasNew) {
			m.needsShape = m.needsShape || needsShape && !isBlamed
		}
		m.needsShape = m.needsShape && (needsShape || words[i] == "")
		g.source.words.Set(g.wordKey(words[i]), m)
	}
}

func (m *meaning) noteNew(word string, terms []term, needsShape bool) {
	m.streak++
	for _, t := range terms {
		if t.text != strings.ToLower(word) || needsShape {
			m.streak = 0
		} else if !slices.Contains(m.fields, t.field) {
			m.streak, m.fields = 0, append(m.fields, t.field)
		}
	}
}

func (g *gathering) isBoosted(t term) bool {
	return slices.ContainsFunc(g.Params["bq"], func(query string) bool {
		return strings.Contains(query, t.field+":") && strings.Contains(strings.ToLower(query), strings.ToLower(t.text))
	})
}

// closestTo returns the word that has most of the term's start, or -1.
func closestTo(text string, words []string) int {
	closest, longest := -1, min(2, len(text)-1)
	for i, word := range words {
		word = strings.ToLower(strings.TrimLeft(word[strings.IndexByte(word, ':')+1:], `+-"`))
		shared := 0
		for shared < min(len(word), len(text)) && word[shared] == text[shared] {
			shared++
		}
		if word == text {
			return i
		}
		if shared > longest {
			closest, longest = i, shared
		}
	}
	return closest
}
