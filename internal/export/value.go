package export

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// Row has a value for each field of its Source, the uniqueKey first.
type Row []Value

// Value is one field of one document. The zero Value is a missing one. Values
// are comparable with ==.
type Value struct {
	kind kind
	// number orders every kind but text. text is Solr's spelling of every kind
	// but integers, which are many and so spared the allocation.
	number int64
	text   string
}

type kind uint8

const (
	kindMissing kind = iota
	kindText
	kindInteger
	kindFloat
	kindDate
)

var kindOfClass = map[string]kind{
	"StrField": kindText, "UUIDField": kindText,
	"IntPointField": kindInteger, "LongPointField": kindInteger, "TrieIntField": kindInteger, "TrieLongField": kindInteger,
	"FloatPointField": kindFloat, "DoublePointField": kindFloat, "TrieFloatField": kindFloat, "TrieDoubleField": kindFloat,
	"DatePointField": kindDate, "TrieDateField": kindDate,
}

// IsMissing reports whether the document has no value in the field.
func (v Value) IsMissing() bool { return v.kind == kindMissing }

// Int returns the value of an integer field.
func (v Value) Int() int64 { return v.number }

// String returns the value as Solr spells it, or "" if it is missing.
func (v Value) String() string {
	if v.kind == kindInteger {
		return strconv.FormatInt(v.number, 10)
	}
	return v.text
}

// Compare orders two values of one field as Lucene does: text by its UTF-8
// bytes, the rest by magnitude. A missing value is the lowest.
func Compare(a, b Value) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(a.kind, b.kind)
	case a.kind == kindText:
		return strings.Compare(a.text, b.text)
	}
	return cmp.Compare(a.number, b.number)
}

func (k kind) parse(text []byte) (value Value, err error) {
	value.kind = k
	if k != kindInteger {
		value.text = string(text)
	}
	if k != kindText {
		value.number, err = k.rank(string(text))
	}
	return value, err
}

func floatOrder(text string) (int64, error) {
	f, err := strconv.ParseFloat(text, 64)
	return solr.FloatRank(f), err
}

// EpochMillis reads a date, whose year may have a sign and over four digits.
func EpochMillis(text string) (int64, error) {
	yearEnd := strings.IndexByte(text, 'T') - len("-01-02")
	if yearEnd < 1 {
		return 0, errors.New(strconv.Quote(text) + " is not a date")
	}
	year, err := strconv.Atoi(text[:yearEnd])
	if err != nil {
		return 0, err
	}
	const leapYear = 2000
	date, err := time.Parse(time.RFC3339Nano, "2000"+text[yearEnd:])
	return date.AddDate(year-leapYear, 0, 0).UnixMilli(), err
}

// ValueOf takes a field's value as javabin types it. One that an export could not
// give is missing.
func ValueOf(value any) Value {
	switch v := value.(type) {
	case string:
		return Value{kind: kindText, text: v}
	case int32:
		return Value{kind: kindInteger, number: int64(v)}
	case int64:
		return Value{kind: kindInteger, number: v}
	case float32:
		return Value{kindFloat, solr.FloatRank(float64(v)), solr.Text(v)}
	case float64:
		return Value{kindFloat, solr.FloatRank(v), solr.Text(v)}
	case time.Time:
		return Value{kindDate, v.UnixMilli(), solr.Text(v)}
	}
	return Value{}
}
