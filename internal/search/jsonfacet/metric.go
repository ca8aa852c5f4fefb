package jsonfacet

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
)

// metric is an aggregation such as sum(price).
type metric struct {
	name, key string
	text      string
	function
	// field is set for a unique() whose values can be on several shards.
	field string
	// integers is set for the min() or max() of a field of those.
	integers string
	// sortsBadly means that one core's order by it is not well defined.
	sortsBadly bool
}

// function merges one kind of metric.
type function struct {
	// merge takes the values of the shards that have one. It returns nil for no value.
	merge func(values []any) any
	reach reach
}

// reach says how a metric over all shards is bounded by the shards' own.
type reach int

const (
	anywhere reach = iota
	withinTheirSum
	amongThem
)

var functions = map[string]function{
	"sum":         {sumDoubles, withinTheirSum},
	"sumsq":       {sumDoubles, withinTheirSum},
	"countvals":   {sumLongs, withinTheirSum},
	"missing":     {sumLongs, withinTheirSum},
	"uniqueBlock": {sumLongs, withinTheirSum},
	"unique":      {countDistinct, withinTheirSum},
	"avg":         {average, amongThem},
	"min":         {func(values []any) any { return extreme(values, -1) }, amongThem},
	"max":         {func(values []any) any { return extreme(values, +1) }, amongThem},
	"variance":    {func(values []any) any { return variance(values) }, anywhere},
	"stddev":      {func(values []any) any { return math.Sqrt(variance(values)) }, anywhere},
}

func (p *parser) addMetric(b *body, name, key string, arguments any) error {
	if object, isObject := arguments.(solr.Object); isObject && len(object) == 2 {
		arguments = object.Get("func")
	}
	text, _ := arguments.(string)
	called, rest, _ := strings.Cut(strings.TrimSpace(text), "(")
	argument, isClosed := strings.CutSuffix(rest, ")")
	argument = strings.TrimSpace(argument)
	m := &metric{name: name, key: key, text: text, function: functions[called]}
	if m.merge == nil || !isClosed {
		return ErrUnsupported
	}
	switch called {
	case "unique":
		field, exists := p.schema.Field(argument)
		if !exists || !isListable(field) {
			return ErrUnsupported
		}
		if m.field = argument; argument == p.uniqueKey || argument == solr.RootField {
			m.field, m.merge = "", sumDistinct
		}
	case "min", "max":
		// A name in another guise would hide the field's type.
		field, exists := p.schema.Field(argument)
		if exists && (!isListable(field) || isText(field)) || strings.IndexAny(argument, `$'"`) == 0 {
			return ErrUnsupported
		}
		if isInteger(field) {
			m.integers = argument
		}
		m.sortsBadly = field.MultiValued && !strings.HasSuffix(field.Class, "PointField")
	}
	if called == "uniqueBlock" {
		p.Queries = append(p.Queries, argument)
	} else {
		p.Functions = append(p.Functions, argument)
	}
	b.metrics, b.forShards = append(b.metrics, m), append(b.forShards, solr.Entry{Name: key, Value: text})
	return nil
}

func (m *metric) valuesIn(parts []solr.Object) []any {
	values := make([]any, 0, len(parts))
	for _, part := range parts {
		if value := part.Get(m.key); value != nil {
			values = append(values, value)
		}
	}
	return values
}

// over merges the shards' parts of a bucket.
func (m *metric) over(parts []solr.Object) (value any, isExact bool) {
	values := m.valuesIn(parts)
	return m.merge(values), m.field == "" || areEnough(values)
}

func double(value any) float64 {
	if f, isDouble := value.(float64); isDouble {
		return f
	}
	return float64(facet.Integer(value))
}

func sumDoubles(values []any) any {
	var sum float64
	for _, value := range values {
		sum += double(value)
	}
	return sum
}

func sumLongs(values []any) any {
	var sum int64
	for _, value := range values {
		sum += facet.Integer(value)
	}
	return sum
}

// column sums one place of the lists in which shards give a count and sums.
func column(values []any, i int) (sum float64) {
	for _, value := range values {
		if list, _ := value.([]any); i < len(list) {
			sum += double(list[i])
		}
	}
	return sum
}

func average(values []any) any {
	if count := column(values, 0); count > 0 {
		return column(values, 1) / count
	}
	return 0.0
}

// variance is that of a sample.
func variance(values []any) float64 {
	count, squares, sum := column(values, 0), column(values, 1), column(values, 2)
	if count < 2 {
		return 0
	}
	return squares/(count-1) - sum*sum/(count*(count-1))
}

func extreme(values []any, sign int) any {
	if len(values) == 0 {
		return nil
	}
	return slices.MaxFunc(values, func(a, b any) int { return sign * compareValues(a, b) })
}

// compareValues orders a metric's values as one core does. There, a missing
// double is NaN and above all, and any other missing value is below all.
func compareValues(a, b any) int {
	if a == nil {
		if b == nil {
			return 0
		}
		return -compareValues(b, a)
	}
	switch v := a.(type) {
	case float64:
		if b == nil {
			return -1
		}
		return cmp.Compare(solr.FloatRank(v), solr.FloatRank(double(b)))
	case string:
		if other, is := b.(string); is {
			return strings.Compare(v, other)
		}
	case time.Time:
		if other, is := b.(time.Time); is {
			return v.Compare(other)
		}
	default:
		if b != nil {
			return cmp.Compare(facet.Integer(a), facet.Integer(b))
		}
	}
	return +1
}
