package stats

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// A plain query is one whose terms can be read with certainty from the text in which
// a shard prints it, with no help from what shards report. That text has no escaping,
// so both the request and the text must keep to a narrow form.

// maxPlainLength keeps the names of a query's terms to a short request.
const maxPlainLength = 300

func isTermChar(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) || strings.ContainsRune("'._-&@", r)
}

func isPlain(parser string, params solr.Params) bool {
	query := params.Get("q")
	// _val_: and _query_: lead into other languages.
	if parser != "lucene" && parser != "dismax" && parser != "edismax" || len(query) > maxPlainLength || strings.Contains(query, "_:") || strings.TrimSpace(query) == "" ||
		strings.ContainsFunc(query, func(r rune) bool { return !isTermChar(r) && !strings.ContainsRune(` +":`, r) }) {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(params["bq"], params["bf"], params["boost"]), func(text string) bool {
		return strings.ContainsAny(text, `\"'{$`) || localCall.MatchString(text)
	})
}

// scorelessCall matches how a function without queries in it starts.
var scorelessCall = regexp.MustCompile(`^(?:FunctionQuery|, scored by boost)\(`)

// plainTerms returns every term of a printed query, or false if the text has anything
// but terms, phrases, synonyms, operators, numbers and functions of fields.
func plainTerms(text string, fieldOf func(string) (cluster.Field, bool)) (terms []term, isCertain bool) {
	for text != "" {
		name := text[:endAt(text, wordEnds)]
		rest := text[len(name):]
		switch {
		case strings.IndexByte(" ()+-#|", text[0]) >= 0:
			text = text[1:]
		case text[0] == '^' || text[0] == '~':
			text = strings.TrimLeft(text[1:], "0123456789.E-")
		case strings.HasPrefix(rest, ":"):
			if terms, text, isCertain = plainClause(terms, name, rest[1:], fieldOf); !isCertain {
				return nil, false
			}
		case (name == "Synonym" || name == "FunctionScoreQuery") && strings.HasPrefix(rest, "("):
			text = rest
		case scorelessCall.MatchString(text):
			end := closingBracket(text)
			if end < 0 || strings.ContainsAny(text[:end], `:"`) || strings.Contains(text[:end], "query(") {
				return nil, false
			}
			text = text[end:]
		default:
			return nil, false
		}
	}
	return sortedSet(terms), true
}

// closingBracket returns where the first "(" is closed, or -1.
func closingBracket(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// plainClause reads the term or phrase that follows "FIELD:".
func plainClause(terms []term, name, text string, fieldOf func(string) (cluster.Field, bool)) (_ []term, rest string, isCertain bool) {
	field, _ := fieldOf(name)
	if phrase, isPhrase := strings.CutPrefix(text, `"`); isPhrase {
		phrase, rest, isCertain = strings.Cut(phrase, `"`)
		for word := range strings.FieldsFuncSeq(phrase, func(r rune) bool { return strings.ContainsRune(" ()|?", r) }) {
			isCertain = isCertain && strings.TrimLeftFunc(word, isTermChar) == ""
			terms = append(terms, term{name, word})
		}
		return terms, rest, isCertain && field.HasWords
	}
	rest = strings.TrimLeftFunc(text, isTermChar)
	isClosed := rest == "" || rest[0] == ')' || rest[0] == '^' ||
		strings.HasPrefix(rest, " | ") || strings.HasPrefix(rest, ", scored by ")
	switch {
	case len(rest) == len(text):
	case field.HasWords:
		isCertain = isClosed || rest[0] == ' '
	case field.Class == "StrField", field.Class == "BoolField", field.Class == "TextField":
		isCertain = isClosed // A space could be a part of the term.
	}
	return append(terms, term{name, text[:len(text)-len(rest)]}), rest, isCertain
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
