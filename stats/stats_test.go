package stats

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
)

func isTestField(name string) bool { return name == "t" || name == "k" }

// held takes "FIELD:TEXT" and a docFreq in turn. Each total is ten times that.
func held(items ...any) map[term]termCounts {
	terms := map[term]termCounts{}
	for pair := range slices.Chunk(items, 2) {
		name, _ := pair[0].(string)
		docs, _ := pair[1].(int)
		field, text, _ := strings.Cut(name, ":")
		terms[term{field, text}] = termCounts{int64(docs), 10 * int64(docs)}
	}
	return terms
}

func TestWhatAShardIsSent(t *testing.T) {
	for _, test := range []struct {
		name, parsed string
		sum, holds   map[term]termCounts
		// want has the docFreqs that differ from the sums.
		want    map[string]int64
		inexact bool
	}{
		{name: "plain terms", parsed: `+(t:a | (k:b)^2.0)~0.1 (t:"a c"~2)~1`, sum: held("t:a", 3, "k:b", 5, "t:c", 1), holds: held("t:a", 1)},
		{name: "odd terms", parsed: `k:a ord(x) k:r~1 k:"q" k:Synonym(t:x`, sum: held("k:a ord(x)", 1, "k:r~1", 2, `k:"q"`, 3, "k:Synonym(t:x", 4), holds: held("k:r~1", 1, `k:"q"`, 1)},
		{name: "the commonest synonym is there", parsed: "Synonym(t:a t:b^0.5)", sum: held("t:a", 3, "t:b", 9), holds: held("t:a", 1, "t:b", 1)},
		{name: "it is absent", parsed: "Synonym(t:a t:b t:nowhere)", sum: held("t:a", 3, "t:b", 9), holds: held("t:a", 1), want: map[string]int64{"a": 9}},
		{name: "the same group twice", parsed: "Synonym(t:a t:b) (Synonym(t:a t:b))^2.0", sum: held("t:a", 3, "t:b", 9), holds: held("t:a", 1), want: map[string]int64{"a": 9}},
		{name: "a free member stands in", parsed: "Synonym(t:a t:b t:c) t:a", sum: held("t:a", 3, "t:b", 9, "t:c", 1), holds: held("t:a", 1, "t:c", 1), want: map[string]int64{"c": 9}},
		{name: "none is free", parsed: "Synonym(t:a t:b) t:a", sum: held("t:a", 3, "t:b", 9), holds: held("t:a", 1), inexact: true},
		{name: "fuzzy", parsed: "(t:crab~1)^2.0 t:fish", sum: held("t:crab", 2, "t:carb", 7, "t:fish", 9), holds: held("t:crab", 1), want: map[string]int64{"crab": 7}},
		{name: "fuzzy and plain", parsed: "t:crab~1 t:crab", sum: held("t:crab", 2, "t:carb", 7), holds: held("t:crab", 1), inexact: true},
		{name: "boosts round otherwise", parsed: "((t:crab~1)^1.3 | (k:x)^2.0)^1.9", sum: held("t:crab", 7, "t:carb", 7), holds: held("t:carb", 1), inexact: true},
		{name: "but not one", parsed: "((t:crab~1)^1.3 | (k:x)^2.0)", sum: held("t:crab", 7, "t:carb", 7), holds: held("t:carb", 1)},
		{name: "not fuzzy", parsed: "(t:crab t:carb)~1", sum: held("t:crab", 2, "t:carb", 7), holds: held("t:crab", 1)},
		{name: "all alternatives", parsed: `t:"(a b nowhere) ? c"`, sum: held("t:a", 3, "t:b", 9, "t:c", 1), holds: held("t:a", 1, "t:b", 1, "t:c", 1)},
		{name: "an alternative is absent", parsed: `t:"(a b) ? c"`, sum: held("t:a", 3, "t:b", 9, "t:c", 1), holds: held("t:a", 1, "t:c", 1), inexact: true},
		{name: "but nothing matches there", parsed: `t:"(a b) c"`, sum: held("t:a", 3, "t:b", 9, "t:c", 1), holds: held("t:a", 1)},
		{name: "a term from nowhere", parsed: `t:"sha* c"`, sum: held("t:shark", 3), holds: held("t:shark", 1), inexact: true},
		{name: "a local function", parsed: "sum(const(1),docfreq(t,a))", inexact: true},
	} {
		b := newBlend(readShape(test.parsed, isTestField, test.sum, false), counts{terms: test.sum}, true)
		sent := b.forShard(test.holds)
		if sent == nil {
			sent = b.terms
		}
		changed := map[string]int64{}
		for word, c := range sent {
			if c.total < c.docs {
				t.Errorf("%s: Lucene would refuse %v", test.name, c)
			}
			if c.docs != test.sum[word].docs {
				changed[word.text] = c.docs
			}
		}
		if b.inexactScores != test.inexact || !maps.Equal(changed, test.want) {
			t.Errorf("%s: changed %v, inexact %v; want %v, %v", test.name, changed, b.inexactScores, test.want, test.inexact)
		}
	}
}

func TestTermsWithinAFunctionAreNamed(t *testing.T) {
	s := readShape(`FunctionScoreQuery(t:seen, scored by boost(query(k:a b Synonym(t:c t:d) t:"e f",def=0.0)))`, isTestField, nil, false)
	terms, fields := s.missingFrom(newCounts())
	for _, want := range []string{"k:a+b", "t:c", "t:d", "t:e", "t:f"} {
		if !slices.Contains(terms, want) {
			t.Errorf("%s is not among %v", want, terms)
		}
	}
	if slices.Contains(terms, "t:seen") || !slices.Equal(fields, []string{"t"}) {
		t.Errorf("terms %v, fields %v", terms, fields)
	}
}

// distance is the textbook table, as an oracle.
func distance(a, b []rune) int {
	table := make([][]int, len(a)+1)
	for i := range table {
		table[i] = make([]int, len(b)+1)
		for j := range table[i] {
			if table[i][j] = i + j; i == 0 || j == 0 {
				continue
			}
			table[i][j] = min(table[i-1][j], table[i][j-1], table[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				table[i][j] = min(table[i][j], table[i-1][j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				table[i][j] = min(table[i][j], table[i-2][j-2]+1)
			}
		}
	}
	return table[len(a)][len(b)]
}

func TestEditDistance(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	word := func() (letters []rune) {
		for range r.IntN(6) {
			letters = append(letters, []rune("ab😀")[r.IntN(3)])
		}
		return letters
	}
	for range 20000 {
		a, b, edits := word(), word(), r.IntN(3)
		if got, want := isWithin(a, b, edits), distance(a, b) <= edits; got != want {
			t.Fatalf("%q within %d of %q: %v", string(a), edits, string(b), got)
		}
	}
}

func TestNeeds(t *testing.T) {
	plugins := []string{"rewriter"}
	for query, want := range map[string]string{
		"q=a":                                  "scores",
		"q=*:*":                                "",
		"q=*:*&defType=edismax&bq=a":           "scores",
		"q={!v=$x}&x={!mlt}1":                  "scores incurable volatile",
		"q={!type=$p}1&p=surround":             "scores incurable volatile",
		"q=a&fq={!surround}a":                  "scores",
		"q={!func}rewriter(a)":                 "scores volatile",
		"q={!fuzzy f=t prefixLength=2}a":       "scores incurable",
		"q={!rank f=r}":                        "scores incurable",
		"q={!rank f=r pivot=3}":                "scores",
		"q=a&defType=edismax&bq={!graph}a":     "scores joins",
		"q=*:*&fq={!frange l=1 v=$f}&f=abs(n)": "",
		"q=*:*&fq={!frange l=1}$f&f=query($x)": "scores filters",
		"q=$q&x=$y&y=$x&bq=$x":                 "scores",
	} {
		params := solr.Params{}
		if err := params.ParseQuery(query); err != nil {
			t.Fatal(err)
		}
		n := NeedsOf(params, plugins, true, nil)
		var got []string
		for i, set := range []bool{n.Scores, n.Filters, n.Incurable, n.volatile, n.joins} {
			if set {
				got = append(got, []string{"scores", "filters", "incurable", "volatile", "joins"}[i])
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s needs %v, want %s", query, got, want)
		}
	}
}

func FuzzCounts(f *testing.F) {
	f.Add("t:a__b_0c%2C+d,1,2!k:,3,4", "t,1,2,3,4!k,1,1,1,1")
	f.Fuzz(func(t *testing.T, terms, fields string) {
		first, err := parseCounts(terms, fields)
		if err != nil {
			return
		}
		second, err := parseCounts(first.encode())
		if err != nil || !reflect.DeepEqual(first.terms, second.terms) {
			t.Errorf("%v came back as %v, %v", first.terms, second.terms, err)
		}
	})
}

func FuzzShape(f *testing.F) {
	f.Add(`+(Synonym(t:a t:b^0.5) | k:c d~1)~1 t:"(a b) ? c|d"~2 query(t:e,def=0.0)`, "a", "c d")
	f.Fuzz(func(t *testing.T, parsed, first, second string) {
		sum := held("t:"+first, 2, "k:"+second, 3, "t:b", 5)
		b := newBlend(readShape(parsed, isTestField, sum, false), counts{terms: sum}, false)
		for word, c := range b.forShard(held("t:"+first, 1)) {
			if c.docs < 1 || c.total < c.docs {
				t.Errorf("%v would be sent %v", word, c)
			}
		}
	})
}

func FuzzNeeds(f *testing.F) {
	f.Add("{!frange l=1 v=$x}", "query({!join v=$q})")
	f.Fuzz(func(t *testing.T, q, x string) {
		params := solr.Params{"q": {q}, "fq": {q}, "x": {x}}
		if changed := Uncached(q, params) != q; changed && !NeedsOf(params, nil, false, nil).Scores {
			t.Error("a filter on scores needs no scores")
		}
	})
}
