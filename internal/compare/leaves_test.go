package compare

import (
	"fmt"
	"testing"
	"time"
)

func TestWhatCountsAsADifference(t *testing.T) {
	xml := func(inner string) string { return `<?xml version="1.0"?><response>` + inner + `</response>` }
	within := func(outer, inner, entries string) string {
		return xml(`<lst name="` + outer + `"><lst name="` + inner + `">` + entries + `</lst></lst>`)
	}
	const ab, ba = `<int name="a">1</int><int name="b">1</int>`, `<int name="b">1</int><int name="a">1</int>`
	hits := func(docs string) string { return `{"response":{"docs":[` + docs + `]}}` }
	for _, test := range []struct{ got, want, aspects string }{
		{within("facet_counts", "facet_queries", ab), within("facet_counts", "facet_queries", ba), "[facets]"},
		{within("spellcheck", "suggestions", ab), within("spellcheck", "suggestions", ba), "[other]"},
		{within("spellcheck", "collations", ab), within("spellcheck", "collations", ba), "[other]"},
		{within("highlighting", "1", ab), within("highlighting", "1", ba), "[]"},
		{`{"facets":{"x":{"buckets":[{"val":1},{"val":2}]}}}`, `{"facets":{"x":{"buckets":[{"val":2},{"val":1}]}}}`, "[facets]"},
		{`{"debug":{"timing":{"time":1},"track":{"rid":"a"}}}`, `{"debug":{"timing":{"time":2}}}`, "[]"},
		{`f({"response":{"numFound":1}})`, `f({"response":{"numFound":2}})`, "[counts]"},
		{hits(`{"id":"a","n":1},{"id":"b","n":2}`), hits(`{"id":"b","n":2},{"id":"a","n":1}`), "[order]"},
		{hits(`{"id":"a"}`), hits(`{"id":"a"},{"id":"b"}`), "[ids]"},
		{hits(`{"id":"a","score":1,"n":1}`), hits(`{"id":"a","score":2,"n":1.0}`), "[scores fields]"},
		{hits(`{"id":"a","[shard]":"x"}`), hits(`{"id":"a","[shard]":"y"}`), "[]"},
		{`{'QTime'=>1,'n'=>1}`, `{'QTime'=>22,'n'=>1}`, "[]"},
		{`{'QTime'=>1,'n'=>1}`, `{'QTime'=>1,'n'=>2}`, "[other]"},
	} {
		found := contrastOf(comparedLeaves(200, "", test.got), comparedLeaves(200, "", test.want), "id")
		if fmt.Sprint(found.aspects()) != test.aspects {
			t.Errorf("%s against %s: %v, want %s", test.got, test.want, found, test.aspects)
		}
	}
}

func TestPercentiles(t *testing.T) {
	l := latencies{}
	for ms := range 1000 {
		l.add(time.Duration(ms+1) * time.Millisecond)
	}
	for _, percent := range []int{50, 95, 99} {
		if ratio := l.percentile(percent) / float64(percent*10); ratio < 0.99 || ratio > 1.01 {
			t.Errorf("p%d is %v", percent, l.percentile(percent))
		}
	}
}
