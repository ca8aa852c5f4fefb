package spell

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

// role is what Solr's query converter guesses that a word does in a query.
type role int

const (
	optional role = iota
	required
	prohibited
	beforeNewOperator
)

// queryWord is a run of the query that Solr hands to the analyzer.
type queryWord struct {
	text string
	// end is in UTF-16 units. from is the query from the word on.
	end    int
	from   []rune
	before rune
	role   role
}

// operators is what the shards know of their tokens and do not report.
type operators struct {
	words     []queryWord
	isBoolean bool
}

func (m *Merge) readOperators() *operators {
	if m.operators == nil {
		if m.operators = (&operators{}); m.isQuery {
			m.operators = operatorsOf(m.Text)
		}
	}
	return m.operators
}

func (o *operators) roleAt(offset int) role {
	if i, _ := slices.BinarySearchFunc(o.words, offset+1, func(w queryWord, end int) int { return w.end - end }); i < len(o.words) {
		return o.words[i].role
	}
	return optional
}

func isOperator(text string) bool { return text == "AND" || text == "OR" || text == "NOT" }

func operatorsOf(query string) *operators {
	const andNot = "AND NOT"
	words, last := queryWords([]rune(query)), ""
	for i := range words {
		w, next := &words[i], ""
		if isOperator(w.text) {
			last = w.text
			continue
		}
		if i+1 < len(words) {
			following := &words[i+1]
			if following.text == "AND" && len(following.from) > len(andNot) && string(following.from[:len(andNot)]) == andNot {
				following.text = "NOT"
			}
			next = following.text
		}
		switch {
		case w.text[0] == '-' || w.before == '-':
			w.role = prohibited
		case w.text[0] == '+' || w.before == '+':
			w.role = required
		case isOperator(next) && next != last && (last != "" || next == "NOT"):
			w.role = beforeNewOperator
		}
	}
	return &operators{words: words, isBoolean: last != ""}
}

// queryWords finds the runs of letters and digits, each with the character before
// it if that is a sign or the like. Field names and boosts are passed over.
func queryWords(query []rune) (words []queryWord) {
	inField := make([]bool, len(query)+1)
	for i := len(query) - 2; i >= 0; i-- {
		inField[i] = isNamePart(query[i]) && (query[i+1] == ':' || inField[i+1])
	}
	for start, offset := 0, 0; start < len(query); {
		end := start + 1
		if !inField[start] && !strings.ContainsRune("^.:( \t\n\v\f\r", query[start]) {
			for end < len(query) && isWordPart(query[end]) {
				end++
			}
		}
		for _, r := range query[start:end] {
			offset += utf16.RuneLen(r)
		}
		if end > start+1 {
			w := queryWord{text: string(query[start:end]), end: offset, from: query[start:]}
			if start > 0 {
				w.before = query[start-1]
			}
			words = append(words, w)
		}
		start = end
	}
	return words
}

func isWordPart(r rune) bool {
	return unicode.IsLetter(r) || r == '_' || r == '-' || '0' <= r && r <= '9'
}

// isNamePart picks the characters that Solr takes for part of a field's name.
func isNamePart(r rune) bool {
	if r < 0xc0 {
		return r < 0x80 && isWordPart(r) || r == '.' || r == 0xb7
	}
	return r <= 0xfffd && !slices.Contains([]rune{0xd7, 0xf7, 0x37e, 0x2000}, r) && (r < 0xd800 || r >= 0xf900)
}
