package javabin

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// sample has every kind of value, and sizes on both sides of a tag's five bits.
func sample() any {
	many := solr.Object{}
	for n := range 40 {
		many = append(many, solr.Entry{Name: fmt.Sprint("name", n), Value: strings.Repeat("é", n)})
	}
	child := &solr.Document{Fields: solr.Object{{Name: "id", Value: "c"}}}
	return solr.NamedList{
		{Name: "scalars", Value: []any{
			nil, true, false, int8(-1), int16(-2), int32(0), int32(15), int32(16), int32(-1), int32(math.MaxInt32),
			int64(15), int64(1) << 55, int64(1) << 56, int64(math.MinInt64), float32(0.1), -0.1,
			time.UnixMilli(-1).UTC(), []byte{0, 255}, solr.Enum{Ordinal: 2, Label: "large"},
		}},
		{Name: "once", Value: many},
		{Name: "again", Value: solr.Map(many)},
		{Name: "response", Value: &solr.DocumentList{NumFound: 1 << 40, Start: 3, MaxScore: new(float32(2)), Docs: []*solr.Document{
			{Fields: solr.Object{{Name: "id", Value: "p"}, {Name: "lid", Value: child}}, Children: []*solr.Document{child}},
		}}},
	}
}

func TestRoundTrip(t *testing.T) {
	got, err := Decode(string(Append(nil, sample())))
	if err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestFormsThatOnlySolrWrites(t *testing.T) {
	for data, want := range map[string]any{
		"\x02\x0e\x41\x21a\x0f":            []any{int32(1), "a"},
		"\x02\x11\xe0\x21k\x42\x0f":        solr.Map{{Name: "k", Value: int32(2)}},
		"\x02\x13\x41\x01":                 solr.Map{{Name: "1", Value: true}},
		"\x02\x15\x08\x01\x3f\x80\x00\x00": []any{float32(1)},
	} {
		if got, err := Decode(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v, %v", data, got, err)
		}
	}
}

func TestNoPartOfAReplyPassesForTheWhole(t *testing.T) {
	whole := string(Append(nil, sample()))
	for length := range len(whole) {
		if _, err := Decode(whole[:length]); err == nil {
			t.Fatalf("the first %d of %d bytes were accepted", length, len(whole))
		}
	}
	if _, err := Decode(whole + "\x00"); err == nil {
		t.Error("a byte after the end was accepted")
	}
}

func TestGarbageCostsLittle(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, data := range []string{
		"\x02" + strings.Repeat("\x81", 1<<20),             // Arrays within arrays.
		"\x02" + strings.Repeat("\x9f\xff\xff\x3f", 1<<18), // Each announces a million items.
		"\x02\x9f\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
	} {
		if _, err := Decode(data); err == nil {
			t.Errorf("%.20q was accepted", data)
		}
	}
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 64<<20 {
		t.Errorf("2 MB of garbage took %d MB", used>>20)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Append(nil, sample()))
	f.Add([]byte("\x02\x11\xe0\x21k\x0e\x15\x06\x01\x00\x00\x00\x01\x0f\x0f"))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := Decode(string(data))
		if err != nil {
			return
		}
		encoded := Append(nil, value)
		again, err := Decode(string(encoded))
		if err != nil || !bytes.Equal(Append(nil, again), encoded) {
			t.Errorf("%#v came back as %#v, %v", value, again, err)
		}
	})
}
