package spell

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// shortWord is the length up to which all pieces of a word are looked up at once.
// A longer one takes a round for each further break.
const shortWord = 24

// change is a way to break a token or to join several.
type change struct {
	*token
	// word has no text for a token that cannot be broken.
	word  word
	steps int
}

func newChanges(limit int) *best[change] {
	return &best[change]{limit: limit, compare: func(a, b change) int {
		return cmp.Or(a.steps-b.steps, cmp.Compare(b.word.freq, a.word.freq))
	}}
}

// checkWordBreaks does what WordBreakSolrSpellChecker does.
func (m *Merge) checkWordBreaks(c *checker) (entries []entry) {
	var breaks, unbroken, joins []change
	if c.breaks {
		for _, t := range m.tokens {
			found := m.breaksOf(c, t)
			if breaks = append(breaks, found...); len(found) == 0 {
				unbroken = append(unbroken, change{token: t})
			}
		}
	}
	if breaks = append(breaks, unbroken...); c.combines {
		joins = m.joins(c)
	}

	// The commoner of the two lists' heads goes next, and they take turns at ties.
	places := map[*token]int{}
	for b, j := 0, 0; b < len(breaks) || j < len(joins); {
		var next change
		if b == len(breaks) || j < len(joins) && cmp.Or(cmp.Compare(joins[j].word.freq, breaks[b].word.freq), b-j) >= 0 {
			next, j = joins[j], j+1
		} else {
			next, b = breaks[b], b+1
		}
		if _, seen := places[next.token]; !seen {
			places[next.token] = len(entries)
			entries = append(entries, m.changeEntry(c, next.token))
		}
		if next.word.text != "" {
			entries[places[next.token]].add(next.word)
		}
	}
	return entries
}

func (m *Merge) changeEntry(c *checker, t *token) entry {
	e := m.entryFor(c, t, nil)
	if t.isJoined {
		e.origFreq = func() (freq int64) {
			for text := range strings.FieldsSeq(t.text) {
				freq = c.together(freq, m.freq(c.field, text))
			}
			return freq
		}
	}
	return e
}

// together is the frequency that stands for two words.
func (c *checker) together(a, b int64) int64 {
	if c.bySum {
		return a + b
	}
	return max(a, b)
}

func (m *Merge) breaksOf(c *checker, t *token) []change {
	if m.mode == whenAbsent && m.exists(c.field, t.text) {
		return nil
	}
	least := int64(c.minFrequency)
	if m.mode == morePopular {
		least = max(1, m.freq(c.field, t.text))
	}
	letters := []rune(t.text)
	if c.maxChanges > 1 && len(letters) <= shortWord {
		for start := range letters {
			for end := start + c.minPiece; end <= len(letters); end++ {
				m.freq(c.field, string(letters[start:end]))
			}
		}
	}
	found, splits := newChanges(m.count), 0
	var split func(done word, rest []rune, steps int)
	split = func(done word, rest []rune, steps int) {
		var heads []word
		var tails [][]rune
		for at := c.minPiece; at <= len(rest)-c.minPiece && splits < c.maxSplits; at++ {
			splits++
			left, right := string(rest[:at]), string(rest[at:])
			leftFreq, rightFreq := m.freq(c.field, left), m.freq(c.field, right)
			if leftFreq < least {
				continue
			}
			head := word{text: done.text + left + " ", freq: c.together(done.freq, leftFreq)}
			if heads, tails = append(heads, head), append(tails, rest[at:]); rightFreq >= least {
				found.offer(change{t, word{text: head.text + right, freq: c.together(head.freq, rightFreq)}, steps})
			}
		}
		if steps < c.maxChanges && !found.isFull() {
			for i, head := range heads {
				split(head, tails[i], steps+1)
			}
		}
	}
	split(word{}, letters, 1)
	return found.drain()
}

func (m *Merge) joins(c *checker) []change {
	found := newChanges(m.count)
	for first := range m.tokens {
		texts := []string{m.tokens[first].text}
		for last := first + 1; last < len(m.tokens) && last-first <= c.maxChanges; last++ {
			texts = append(texts, m.tokens[last].text)
			joined := word{text: strings.Join(texts, "")}
			if utf8.RuneCountInString(joined.text) > c.maxCombined {
				break
			}
			if m.mode == whenAbsent && !slices.ContainsFunc(texts, func(text string) bool { return !m.exists(c.field, text) }) {
				continue
			}
			joined.freq = m.freq(c.field, joined.text)
			isCommoner := func(text string) bool { return m.freq(c.field, text) > joined.freq }
			if m.mode == morePopular && slices.ContainsFunc(texts, isCommoner) || joined.freq < int64(c.minFrequency) || !m.mayJoin(m.tokens[first:last+1]) {
				continue
			}
			span := &token{text: strings.Join(texts, " "), start: m.tokens[first].start, end: m.tokens[last].end, isJoined: true}
			found.offer(change{span, joined, last - first})
		}
	}
	return found.drain()
}

// mayJoin is false if the query's operators set the tokens apart.
func (m *Merge) mayJoin(tokens []*token) bool {
	if slices.ContainsFunc(tokens, func(t *token) bool { return t.start == unlocated }) {
		m.needsOffsets = true
		return false
	}
	for i, t := range tokens[1:] {
		before, after := m.readOperators().roleAt(tokens[i].start), m.readOperators().roleAt(t.start)
		if before == beforeNewOperator || before != after && (before != optional || after != beforeNewOperator) {
			return false
		}
	}
	return true
}
