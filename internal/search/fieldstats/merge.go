package fieldstats

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/solr"
)

const fieldsSection = "stats_fields"

// Check returns an error unless a shard's reply has every field.
func (r *Request) Check(reply solr.Object) error {
	fields := fieldsOf(reply)
	if reply.Get(Section) == nil || slices.ContainsFunc(r.fields, func(f field) bool { return fields.Get(f.key) == nil }) {
		return errors.New(Section + " does not match the request")
	}
	return nil
}

func fieldsOf(reply solr.Object) solr.Object {
	return solr.Entries(solr.Entries(reply.Get(Section)).Get(fieldsSection))
}

// Merge returns the Section for the shards' replies.
func (r *Request) Merge(replies []solr.Object) solr.Object {
	fields := make(solr.Object, len(r.fields))
	for i, f := range r.fields {
		var t totals
		for _, reply := range replies {
			t.add(solr.Entries(fieldsOf(reply).Get(f.key)))
		}
		slices.SortFunc(t.distinct, compare)
		t.distinct = slices.CompactFunc(t.distinct, func(a, b any) bool { return compare(a, b) == 0 })
		values := make(solr.Object, len(f.wanted))
		for j, name := range f.wanted {
			values[j] = solr.Entry{Name: name, Value: t.statistic(name, f.isDate)}
		}
		fields[i] = solr.Entry{Name: f.key, Value: values}
	}
	return solr.Object{{Name: fieldsSection, Value: fields}}
}

type totals struct {
	min, max       any
	count, missing int64
	sum, squares   float64
	distinct       []any
}

func get[T any](part solr.Object, name string) T {
	value, _ := part.Get(name).(T)
	return value
}

func (t *totals) add(part solr.Object) {
	if value := part.Get("min"); value != nil && (t.min == nil || compare(value, t.min) < 0) {
		t.min = value
	}
	if value := part.Get("max"); value != nil && (t.max == nil || compare(value, t.max) > 0) {
		t.max = value
	}
	t.count += get[int64](part, "count")
	t.missing += get[int64](part, "missing")
	t.sum += get[float64](part, "sum")
	t.squares += get[float64](part, "sumOfSquares")
	t.distinct = append(t.distinct, get[[]any](part, "distinctValues")...)
}

func (t *totals) statistic(name string, isDate bool) any {
	count := float64(t.count)
	switch name {
	case "min":
		return t.min
	case "max":
		return t.max
	case "count":
		return t.count
	case "missing":
		return t.missing
	case "distinctValues":
		return t.distinct
	case "countDistinct":
		return int64(len(t.distinct))
	case "sum":
		return t.sum
	case "sumOfSquares":
		return t.squares
	case "mean":
		if !isDate {
			return t.sum / count
		}
		if t.count == 0 {
			return nil
		}
		return time.UnixMilli(int64(t.sum / count)).UTC()
	}
	if t.count <= 1 {
		return 0.0
	}
	// The conversions keep the products from being fused, which would round unlike Java.
	return math.Sqrt((float64(count*t.squares) - float64(t.sum*t.sum)) / (count * (count - 1)))
}

// compare is Java's natural order of two values of one field.
func compare(a, b any) int {
	if text, isText := a.(string); isText {
		return compareUTF16(text, solr.Text(b))
	}
	return cmp.Compare(rank(a), rank(b))
}

func rank(value any) int64 {
	switch v := value.(type) {
	case int32:
		return int64(v)
	case int64:
		return v
	case float32:
		return solr.FloatRank(float64(v))
	case float64:
		return solr.FloatRank(v)
	case time.Time:
		return v.UnixMilli()
	case solr.Enum:
		return int64(v.Ordinal)
	}
	return 0
}

// compareUTF16 puts the characters beyond U+FFFF before those from U+E000.
func compareUTF16(a, b string) int {
	weight := func(c byte) int {
		if c == 0xee || c == 0xef { // These start U+E000 to U+FFFF, and nothing else.
			return int(c) + utf8.RuneSelf
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(weight(a[i]), weight(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}
