package facet

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// ranker recovers a term's Rank from the text that a shard gives for it.
type ranker func(text string) (int64, error)

// rankerOf returns nil for a field whose index order cannot be told from its
// terms' text, such as collation keys, shapes and the types of plugins.
func rankerOf(field cluster.Field) ranker {
	switch field.Class {
	case "StrField", "TextField", "SortableTextField", "UUIDField", "BoolField":
		return func(string) (int64, error) { return 0, nil }
	case "IntPointField", "LongPointField", "TrieIntField", "TrieLongField":
		return func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }
	case "FloatPointField", "DoublePointField", "TrieFloatField", "TrieDoubleField":
		return rankFloat
	case "DatePointField", "TrieDateField":
		return rankDate
	}
	if field.Enum == nil {
		return nil
	}
	return func(label string) (int64, error) {
		if ordinal, known := field.Enum.Ordinals[label]; known {
			return int64(ordinal), nil
		}
		return 0, errors.New("not a label of the enum")
	}
}

func rankFloat(text string) (int64, error) {
	f, err := strconv.ParseFloat(text, 64)
	return solr.FloatRank(f), err
}

// rankDate reads the year apart, since it may have a sign and more than four digits.
func rankDate(text string) (int64, error) {
	monthAt := strings.IndexByte(text, 'T') - len("-01-02")
	if monthAt < 0 {
		return 0, errors.New("not a date")
	}
	const leapYear = 2000
	year, yearErr := strconv.Atoi(text[:monthAt])
	date, dateErr := time.Parse(time.RFC3339, strconv.Itoa(leapYear)+text[monthAt:])
	return date.AddDate(year-leapYear, 0, 0).UnixMilli(), errors.Join(yearErr, dateErr)
}

// RankerOf returns what recovers the Rank of a field's terms, or nil if nothing can.
func RankerOf(field cluster.Field) func(text string) (int64, error) { return rankerOf(field) }
