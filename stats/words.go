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

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// lesson is what one printed query teaches of its words. The last of each list is for "".
type lesson struct {
	words    []string
	meanings []meaning
	isNew    []bool
	// hasNew is true if any word of q is.
	hasNew bool
}

// learn takes the terms that q has proved to have.
func (g *gathering) learn(terms []term, needsShape bool) {
	words := g.words()
	l := lesson{words: words, meanings: make([]meaning, len(words)), isNew: make([]bool, len(words))}
	for i, word := range words {
		known, found := g.source.words.Get(g.wordKey(word))
		known.terms, known.fields = slices.Clip(known.terms), slices.Clip(known.fields) // Others may be reading them.
		l.meanings[i], l.isNew[i] = known, !found
		l.hasNew = l.hasNew || !found && word != ""
	}
	for _, t := range terms {
		l.assign(term{strings.Clone(t.field), strings.Clone(t.text)}, g.isBoosted(t)) // The copy lets go of the reply.
	}
	common := &l.meanings[len(words)-1]
	for i, word := range words {
		if word != "" && l.isNew[i] && !strings.ContainsFunc(word, isNoLetter) {
			common.noteNew(word, l.meanings[i].terms, needsShape)
		}
	}
	l.blame(needsShape)
	for i, word := range words {
		g.source.words.Set(g.wordKey(word), l.meanings[i])
	}
}

// isSuspect picks the words that get what nothing else explains: the new ones, or all if none is new.
func (l *lesson) isSuspect(i int) bool { return l.words[i] != "" && (l.isNew[i] || !l.hasNew) }

// assign gives a term to the word that starts most like it, or if none does, to the
// suspects. Giving a word too many only makes a request longer.
func (l *lesson) assign(t term, isBoosted bool) {
	closest := closestTo(t.text, l.words)
	isUnexplained := closest < 0 && !slices.ContainsFunc(l.meanings, func(m meaning) bool { return slices.Contains(m.terms, t) })
	for i, word := range l.words {
		belongs := i == closest || isUnexplained && l.isSuspect(i) || isBoosted && word == ""
		if m := &l.meanings[i]; belongs && !slices.Contains(m.terms, t) && len(m.terms) < maxMeaning {
			m.terms = append(m.terms, t)
		}
	}
}

// blame lays synonyms on the suspects, unless a known word has them already. A query
// that has none clears all its words.
func (l *lesson) blame(needsShape bool) {
	isBlamed := slices.ContainsFunc(l.meanings, func(m meaning) bool { return m.needsShape })
	for i := range l.meanings {
		m := &l.meanings[i]
		m.needsShape = needsShape && (m.needsShape || !isBlamed && l.isSuspect(i))
	}
}

// noteNew counts a new word towards the streak, or ends that.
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
