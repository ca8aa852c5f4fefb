// Package solr is Solr's vocabulary: parameters and their little languages,
// the typed values of a reply, and errors. It does no I/O. The wire formats
// live in the packages below it.
//
// A value is nil, bool, int8, int16, int32, int64, float32, float64, string,
// []byte, time.Time, []any, or one of the types in this file. Keeping Java's
// number widths and container kinds apart lets a reply be written in any
// format as Solr would have written it.
package solr

import (
	"math"
	"slices"
)

// Entry is one named value. Names may repeat within a container.
type Entry struct {
	Name  string
	Value any
}

// NoName stands for the null name that an entry of a NamedList can have, as the
// count of facet.missing does. It is not UTF-8, so no real name equals it.
const NoName = "\xff"

// Object is Solr's SimpleOrderedMap: always an object in JSON.
type Object []Entry

// NamedList is a list of entries whose JSON form follows json.nl.
type NamedList []Entry

// Map is a java.util.Map. It differs from Object only to a javabin client.
type Map []Entry

// Get returns the first value of that name, or nil.
func (o Object) Get(name string) any {
	for i := range o {
		if o[i].Name == name {
			return o[i].Value
		}
	}
	return nil
}

// Set replaces the first value of that name, or appends one.
func (o *Object) Set(name string, value any) {
	for i := range *o {
		if (*o)[i].Name == name {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Entry{name, value})
}

// Delete removes every value of that name.
func (o *Object) Delete(name string) {
	*o = slices.DeleteFunc(*o, func(e Entry) bool { return e.Name == name })
}

// Entries views any kind of named container as an Object. Solr's versions
// disagree on which kind a section is. Other values give nil.
func Entries(value any) Object {
	switch v := value.(type) {
	case Object:
		return v
	case NamedList:
		return Object(v)
	case Map:
		return Object(v)
	}
	return nil
}

// ListOf returns the values of a field that has none, one or many.
func ListOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// Document is one stored document.
type Document struct {
	Fields Object
	// Children are anonymous nested documents; labelled ones are field values.
	Children []*Document
}

// DocumentList is a page of hits.
type DocumentList struct {
	NumFound int64
	Start    int64
	// MaxScore is nil when the search computed no scores.
	MaxScore      *float32
	NumFoundExact bool
	Docs          []*Document
}

// Counts returns what text formats say of a list before its documents.
func (l *DocumentList) Counts() Object {
	counts := append(make(Object, 0, 5), Entry{"numFound", l.NumFound}, Entry{"start", l.Start})
	if l.MaxScore != nil {
		counts = append(counts, Entry{"maxScore", *l.MaxScore})
	}
	return append(counts, Entry{"numFoundExact", l.NumFoundExact})
}

// Enum is the value of an enum field. Text formats show only the label.
type Enum struct {
	Ordinal int32
	Label   string
}

// FloatRank orders numbers as Java's Double.compare and Lucene's index do: -0
// is below 0, and NaN above all.
func FloatRank(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	return bits ^ bits>>63&math.MaxInt64
}

// Raw is stored text that is already in the reply's format, as the [json] and
// [xml] transformers promise.
type Raw string
