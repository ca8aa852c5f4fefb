package dedup

import (
	"fmt"
	"slices"
	"strings"
)

// TermsQuery returns the query for the documents that have any of the ids in a
// field. It holds no "${", so it means the same with and without macros.
func TermsQuery(field string, ids []string) string {
	separator, list := joinTerms(ids)
	return termsQuery(field, separator, quoted(list))
}

func termsQuery(field, separator, value string) string {
	return fmt.Sprintf("{!terms f=%s separator=%s v=%s}", quoted(field), quoted(separator), value)
}

func joinTerms(ids []string) (separator, list string) {
	// The parser has no escaping. A separator whose only comma is its first
	// character cannot be completed by the end of an id either.
	separator = ","
	for slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(id, separator) }) {
		separator += strings.Repeat("~", len(separator))
	}
	return separator, strings.Join(ids, separator)
}

var quotedEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `${`, `$\{`)

// quoted returns text as a string in local parameters, a function or a Lucene
// query.
func quoted(text string) string { return `"` + quotedEscaper.Replace(text) + `"` }
