package stats

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// shape is how a query uses its terms. It is read from the text in which Lucene
// prints the parsed query, so no analysis is repeated here.
//
// That text has no escaping. The terms that the shards have reported tell where
// an odd one ends, and one that cannot be placed makes the scores inexact.
type shape struct {
	// plain terms score by their own counts, alone or in a phrase.
	plain map[term]bool
	// A group of synonyms scores as one term.
	synonyms [][]term
	fuzzies  []fuzzy
	// phrases are those that have alternatives, position by position.
	phrases [][][]term
	// shyFields are not reported by a shard that lacks the terms used in them.
	shyFields map[string]bool
	// mentioned is all that the text might mean by a term. It is filled only if
	// the shards do not report every term by themselves.
	mentioned []term
	// incurable means that the query reads one shard's index in other ways.
	incurable bool
}

type fuzzy struct {
	term
	edits int
	// boosts counts those that enclose it.
	boosts int
}

// localFunctions read the shard's own index, whatever statistics it is sent.
var localFunctions = strings.Fields("docfreq idf joindf maxdoc numdocs ord rord scale sumtotaltermfreq totaltermfreq")

const (
	// wordEnds are the characters that Lucene puts around names.
	wordEnds = ` ()[]{}+#|,=^~:"`
	// termEnds can follow a term, and phraseEnds one in a phrase.
	termEnds, phraseEnds = " )^,", ` )|"`
	// These bound the guesses at where a term ends that no shard has reported.
	maxOddTerm, maxWordsInTerm, maxWordsInShingle = 512, 32, 4
)

type shapeReader struct {
	shape
	text    string
	isField func(name string) bool
	known   map[term]termCounts
	// lengths are those of the known terms, longest first.
	lengths []int
	// hidden is set from the first query() on, whose terms a shard may not report.
	hidden bool
}

// readShape takes allHidden if the shards were not asked the query itself.
func readShape(text string, isField func(string) bool, known map[term]termCounts, allHidden bool) *shape {
	r := shapeReader{text: text, isField: isField, known: known, hidden: allHidden}
	r.plain, r.shyFields = map[term]bool{}, map[string]bool{}
	lengths := map[int]bool{}
	for t := range known {
		lengths[len(t.text)] = true
	}
	r.lengths = slices.SortedFunc(maps.Keys(lengths), func(a, b int) int { return b - a })

	for r.text != "" {
		word := r.word()
		switch {
		case word == "":
			r.text = r.text[1:]
		case r.accept("("):
			r.call(word)
		case r.isField(word) && r.accept(":"):
			r.clause(word)
		}
	}
	return &r.shape
}

func (r *shapeReader) accept(prefix string) (found bool) {
	r.text, found = strings.CutPrefix(r.text, prefix)
	return found
}

func (r *shapeReader) take(length int) string {
	taken := r.text[:length]
	r.text = r.text[length:]
	return taken
}

func endAt(text, ends string) int {
	if end := strings.IndexAny(text, ends); end >= 0 {
		return end
	}
	return len(text)
}

func (r *shapeReader) word() string {
	if r.text[0] == '-' {
		return ""
	}
	return r.take(endAt(r.text, wordEnds))
}

func (r *shapeReader) call(name string) {
	switch {
	case slices.Contains(localFunctions, name):
		r.incurable = true
	case name == "query":
		r.hidden = true
	case name == "Synonym":
		r.synonymGroup()
	}
}

func (r *shapeReader) synonymGroup() {
	var group []term
	for more := true; more && r.text != ""; more = r.accept(" ") {
		if field := r.word(); r.accept(":") {
			r.mention(field, termEnds)
			group = append(group, r.term(field, termEnds))
		}
		r.take(endAt(r.text, " )")) // Its boost, or more of a term that no shard has.
	}
	if group = sortedSet(group); !slices.ContainsFunc(r.synonyms, func(other []term) bool { return slices.Equal(group, other) }) {
		r.synonyms = append(r.synonyms, group)
	}
}

// After a bracket or a quote, a "~" belongs to a whole group or phrase.
var fuzzyTerm = regexp.MustCompile(`(?s)^(.*?[^ )"])~([012])(?:[ )^,]|$)`)

// clause reads what follows "FIELD:".
func (r *shapeReader) clause(field string) {
	r.mention(field, termEnds)
	known := r.knownLength(field, termEnds)
	if near := r.extent(0); strings.Contains(near, "~") {
		if found := fuzzyTerm.FindStringSubmatch(near); found != nil && len(found[1]) >= known && near[0] != '"' {
			r.take(len(found[1]) + len("~0"))
			r.fuzzies = append(r.fuzzies, fuzzy{term{field, found[1]}, int(found[2][0] - '0'), boostsAround(r.text)})
			r.shyFields[field] = true
			r.incurable = r.incurable || r.hidden // Only the query itself can bring its expansions.
			return
		}
	}
	if known < 0 && r.accept(`"`) {
		r.phrase(field)
		return
	}
	r.plain[r.term(field, termEnds)] = true
}

// boostsAround takes the text after a clause.
func boostsAround(rest string) (boosts int) {
	opened := 0
	for i := range len(rest) {
		switch {
		case rest[i] == '(':
			opened++
		case rest[i] == ')' && opened > 0:
			opened--
		case strings.HasPrefix(rest[i:], ")^"):
			boosts++
		}
	}
	return boosts
}

// extent returns the text up to what looks like the next clause, or past so many.
func (r *shapeReader) extent(past int) string {
	near := r.text[:min(len(r.text), maxOddTerm)]
	for at := 0; ; at++ {
		colon := strings.IndexByte(near[at:], ':')
		if colon < 0 {
			return near
		}
		at += colon
		start := strings.LastIndexAny(near[:at], wordEnds) + 1
		isProse := start == 0 || near[start-1] == ':' || strings.HasPrefix(near[at:], ": ")
		if !isProse && r.isField(strings.TrimPrefix(near[start:at], "-")) {
			if past--; past < 0 {
				return near[:start]
			}
		}
	}
}

// phrase reads words, "?" for a gap, and alternatives in brackets.
func (r *shapeReader) phrase(field string) {
	r.shyFields[field] = true
	var positions [][]term
	inBrackets, hasAlternatives := false, false
	for r.text != "" {
		if r.knownLength(field, phraseEnds) < 0 && strings.IndexByte(`( )|"`, r.text[0]) >= 0 {
			mark := r.take(1)
			if mark == `"` {
				break
			}
			if mark == "(" {
				positions, hasAlternatives = append(positions, nil), true
			}
			inBrackets = mark == "(" || inBrackets && mark != ")"
			continue
		}
		r.mention(field, phraseEnds)
		word := r.term(field, phraseEnds)
		r.plain[word] = true
		if inBrackets {
			positions[len(positions)-1] = append(positions[len(positions)-1], word)
		} else if word.text != "?" {
			positions = append(positions, []term{word})
		}
	}
	if hasAlternatives {
		r.phrases = append(r.phrases, positions)
	}
}

// knownLength returns that of the longest reported term that comes next, or -1.
func (r *shapeReader) knownLength(field, ends string) int {
	for _, length := range r.lengths {
		if length == len(r.text) || length < len(r.text) && strings.IndexByte(ends, r.text[length]) >= 0 {
			if _, found := r.known[term{field, r.text[:length]}]; found && (length > 0 || ends == termEnds) {
				return length
			}
		}
	}
	return -1
}

func (r *shapeReader) term(field, ends string) term {
	length := r.knownLength(field, ends)
	if length < 0 {
		length = endAt(r.text, ends)
	}
	return term{field, r.take(length)}
}

// mention notes each place where a hidden term that comes next might end.
func (r *shapeReader) mention(field, ends string) {
	if !r.hidden {
		return
	}
	guesses := maxWordsInTerm
	if ends == phraseEnds {
		guesses = maxWordsInShingle
	}
	near := r.extent(1)
	for end := 0; end <= len(near) && guesses > 0; end++ {
		if end == len(r.text) || strings.IndexByte(ends, r.text[end]) >= 0 {
			r.mentioned = append(r.mentioned, term{field, near[:end]})
			guesses--
		}
	}
}

// missingFrom names what the query uses and a shard has left out or levelled.
func (s *shape) missingFrom(reported counts) (terms, fields []string) {
	for _, t := range s.mentioned {
		if _, found := reported.terms[t]; !found {
			terms = append(terms, t.encode())
		}
	}
	for _, f := range s.fuzzies {
		for _, t := range f.expansions(reported.terms) {
			terms = append(terms, t.encode())
		}
	}
	for field := range s.shyFields {
		if _, found := reported.fields[field]; !found {
			fields = append(fields, field)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms), fields
}
