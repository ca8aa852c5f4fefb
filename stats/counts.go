package stats

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The names under which statistics travel, to a shard and from it.
const (
	termCountsKey  = "solr.stats.term"
	fieldCountsKey = "solr.stats.col"
	termNamesKey   = "solr.stats.terms"
	fieldNamesKey  = "solr.stats.fields"
)

// term is a word as the index has it.
type term struct{ field, text string }

func compareTerms(a, b term) int {
	return cmp.Or(strings.Compare(a.field, b.field), strings.Compare(a.text, b.text))
}

// sortedSet sorts in place, and drops repeats.
func sortedSet(terms []term) []term {
	slices.SortFunc(terms, compareTerms)
	return slices.Compact(terms)
}

// termCounts are a term's docFreq and totalTermFreq.
type termCounts struct{ docs, total int64 }

// fieldCounts are a field's maxDoc, docCount, sumTotalTermFreq and sumDocFreq.
type fieldCounts [4]int64

// ofAllTerms is the sum of the counts of the field's terms.
func (f fieldCounts) ofAllTerms() termCounts { return termCounts{docs: f[3], total: f[2]} }

// counts are the statistics of one shard, or the sum of several. A term or a
// field that no document has is left out.
type counts struct {
	terms  map[term]termCounts
	fields map[string]fieldCounts
}

func newCounts() counts { return counts{map[term]termCounts{}, map[string]fieldCounts{}} }

func (c counts) add(other counts) {
	for t, more := range other.terms {
		sum := c.terms[t]
		c.terms[t] = termCounts{sum.docs + more.docs, sum.total + more.total}
	}
	for field, more := range other.fields {
		sum := c.fields[field]
		for i := range sum {
			sum[i] += more[i]
		}
		c.fields[field] = sum
	}
}

var (
	termEscaper   = strings.NewReplacer("_", "__", "!", "_0")
	termUnescaper = strings.NewReplacer("__", "_", "_0", "!")
)

func (t term) encode() string { return t.field + ":" + url.QueryEscape(termEscaper.Replace(t.text)) }

// parseCounts reads lists of "FIELD:TERM,N,N" and of "FIELD,N,N,N,N", each with
// "!" between its items. Of a repeated item, the last counts.
func parseCounts(terms, fields string) (counts, error) {
	c := newCounts()
	isSeparator := func(r rune) bool { return r == '!' }
	for item := range strings.FieldsFuncSeq(terms, isSeparator) {
		var numbers [2]int64
		name, valid := parseItem(item, numbers[:])
		field, escaped, hasField := strings.Cut(name, ":")
		text, err := url.QueryUnescape(escaped)
		if !valid || !hasField || err != nil {
			return c, fmt.Errorf("%w: %q", errUnusable, item)
		}
		c.terms[term{field, termUnescaper.Replace(text)}] = termCounts{numbers[0], numbers[1]}
	}
	for item := range strings.FieldsFuncSeq(fields, isSeparator) {
		var numbers fieldCounts
		field, valid := parseItem(item, numbers[:])
		if !valid {
			return c, fmt.Errorf("%w: %q", errUnusable, item)
		}
		c.fields[field] = numbers
	}
	return c, nil
}

// parseItem reads a name and so many numbers. Lucene takes none below 1.
func parseItem(item string, numbers []int64) (name string, valid bool) {
	name, rest, more := strings.Cut(item, ",")
	for i := range numbers {
		var text string
		var err error
		text, rest, more = strings.Cut(rest, ",")
		if numbers[i], err = strconv.ParseInt(text, 10, 64); err != nil || numbers[i] < 1 {
			return "", false
		}
	}
	return name, !more
}

// encode is the reverse of parseCounts, in a steady order, less the fields
// that have no term here.
func (c counts) encode() (terms, fields string) {
	var termList, fieldList []byte
	last := ""
	for _, t := range slices.SortedFunc(maps.Keys(c.terms), compareTerms) {
		termList = appendItem(termList, t.encode(), c.terms[t].docs, c.terms[t].total)
		if numbers, found := c.fields[t.field]; found && t.field != last {
			fieldList = appendItem(fieldList, t.field, numbers[:]...)
		}
		last = t.field
	}
	return string(termList), string(fieldList)
}

func appendItem(list []byte, name string, numbers ...int64) []byte {
	if len(list) > 0 {
		list = append(list, '!')
	}
	list = append(list, name...)
	for _, n := range numbers {
		list = strconv.AppendInt(append(list, ','), n, 10)
	}
	return list
}
