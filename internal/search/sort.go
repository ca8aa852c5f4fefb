package search

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// sortOrder is a parsed sort parameter.
type sortOrder []sortClause

type sortKind int

const (
	sortByScore sortKind = iota
	sortByDocID
	sortByField
	sortByFunction
)

type sortClause struct {
	kind       sortKind
	descending bool
	// name is the field or the function, and field is set for sortByField.
	name  string
	field cluster.Field
}

// parseSort finds the clauses and their directions. It can be lenient, since
// the shards parse the same text and reject what is wrong with it.
func parseSort(text string, schema *cluster.Schema) (sortOrder, error) {
	var order sortOrder
	for s := (&solr.Scanner{Text: text}); !s.Done(); s.Accept(",") {
		item, err := s.Expression()
		if err != nil {
			return nil, err
		}
		var clause sortClause
		switch strings.ToLower(s.Identifier("")) {
		case "desc", "top":
			clause.descending = true
		case "asc", "bottom":
		default:
			return nil, errors.New("a sort clause has no direction")
		}
		switch {
		case item == scoreField:
			clause.kind = sortByScore
		case item == "_docid_":
			clause.kind = sortByDocID
		case strings.ContainsAny(item, "({$"):
			clause.kind, clause.name = sortByFunction, item
		default:
			field, exists := schema.Field(item)
			// A field type from a plugin can bring any comparator.
			if !exists || strings.Contains(field.Class, ".") {
				return nil, Reason("sort")
			}
			clause.kind, clause.name, clause.field = sortByField, item, field
		}
		order = append(order, clause)
	}
	if order == nil {
		order = sortOrder{{kind: sortByScore, descending: true}}
	}
	return order, nil
}

func (c sortClause) hasValues() bool { return c.kind == sortByField || c.kind == sortByFunction }

func (o sortOrder) needsValues() bool { return slices.ContainsFunc(o, sortClause.hasValues) }

func (o sortOrder) byScore() bool {
	return slices.ContainsFunc(o, func(c sortClause) bool { return c.kind == sortByScore })
}

func (o sortOrder) functions() (functions []string) {
	for _, clause := range o {
		if clause.kind == sortByFunction {
			functions = append(functions, clause.name)
		}
	}
	return functions
}

// holdsFor reports whether another collection's fields sort the same way.
func (o sortOrder) holdsFor(schema *cluster.Schema) bool {
	return !slices.ContainsFunc(o, func(c sortClause) bool {
		other, _ := schema.Field(c.name)
		return c.kind == sortByField && (other.Class != c.field.Class ||
			other.SortMissingFirst != c.field.SortMissingFirst || other.SortMissingLast != c.field.SortMissingLast)
	})
}

// readValues turns a shard's sort_values into one column for each clause, with
// a value for each of its hits.
func (o sortOrder) readValues(section solr.Object, hits int) ([][]any, error) {
	columns := make([][]any, len(o))
	for i, clause := range o {
		if !clause.hasValues() {
			continue
		}
		if len(section) > 0 {
			raw, _ := section[0].Value.([]any)
			columns[i] = slices.Clone(raw) // A cursor needs them as they came.
			section = section[1:]
		}
		if len(columns[i]) != hits {
			return nil, errors.New("sort_values do not match the hits")
		}
		for j, value := range columns[i] {
			var err error
			if columns[i][j], err = clause.comparable(value); err != nil {
				return nil, err
			}
		}
	}
	return columns, nil
}

// comparable reduces a sort value to nil, int64, float64, or a string that
// compares by its bytes as Lucene's do.
func (c sortClause) comparable(value any) (any, error) {
	switch v := value.(type) {
	case nil, int64, float64:
		return value, nil
	case int32:
		return int64(v), nil
	case float32:
		return float64(v), nil
	case []byte:
		return string(v), nil
	case string:
		if c.kind == sortByFunction && strings.HasPrefix(v, "org.apache.lucene.util.BytesRef:") {
			// For field(TEXT,min), a shard prints one reused buffer for every hit.
			return nil, Reason("sort")
		}
		switch c.field.Class {
		case "CollationField", "ICUCollationField", "BinaryField":
			key, err := base64.StdEncoding.DecodeString(v)
			return string(key), err
		}
		return value, nil
	}
	return nil, fmt.Errorf("cannot sort by a %T", value)
}

// compare orders hits from two different shards. Ties go to the shard whose
// name comes first, so that every request and every gateway pages alike.
func (o sortOrder) compare(a, b *hit) int {
	for i, clause := range o {
		var order int
		switch clause.kind {
		case sortByScore:
			order = compareFloats(float64(a.score), float64(b.score))
		case sortByDocID:
			// As if the shards were the segments of one index.
			order = cmp.Compare(a.shard.position, b.shard.position)
		case sortByField, sortByFunction:
			x, y := a.shard.sortValues[i][a.rank], b.shard.sortValues[i][b.rank]
			order = compareValues(x, y)
			// Numbers come with a stand-in for a missing value. Missing text is
			// nil, and sorts lowest unless the schema pins it to one end.
			if (x == nil) != (y == nil) && clause.field.SortMissingLast {
				return -order
			}
			if (x == nil) != (y == nil) && clause.field.SortMissingFirst {
				return order
			}
		}
		if clause.descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(a.shard.position, b.shard.position)
}

func compareValues(a, b any) int {
	switch x := a.(type) {
	case string:
		if y, same := b.(string); same {
			return strings.Compare(x, y)
		}
	case int64:
		if y, same := b.(int64); same {
			return cmp.Compare(x, y)
		}
	case float64:
		if y, same := b.(float64); same {
			return compareFloats(x, y)
		}
	}
	switch {
	case a == nil && b != nil:
		return -1
	case a != nil && b == nil:
		return 1
	}
	return 0
}

func compareFloats(a, b float64) int { return cmp.Compare(solr.FloatRank(a), solr.FloatRank(b)) }
