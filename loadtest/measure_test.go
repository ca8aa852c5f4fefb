package main

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/compare"
)

func TestNoPairOfWordsRepeats(t *testing.T) {
	q := newQueries([]synset{{Gloss: "Coral reef with kelp, coral and sand. os.Exit"}}, 1)
	scripts := []*script{newScript(workload{}, q), newScript(workload{}, q)}
	seen := map[string]bool{}
	for n := range 10 { // Every pair of the five words.
		text, _, _ := strings.Cut(strings.TrimPrefix(scripts[n%2].next(""), "/select?"+twoWords), "&")
		seen[fmt.Sprint(slices.Sorted(strings.SplitSeq(text, "+")))] = true
	}
	if len(seen) != 10 || len(q.vocabulary) != 5 {
		t.Errorf("%v from %v", seen, q.vocabulary)
	}
}

func TestHalfOfEachCollectionsLogRepeats(t *testing.T) {
	made := 0
	s := newScript(workload{halfRepeats: true, request: func(*queries) string { made++; return fmt.Sprint(made) }}, newQueries(nil, 1))
	const requests = 10000
	firstTo, repeats := map[string]string{}, 0
	for n := range requests {
		collection := []string{"a", "b"}[n%2]
		request := s.next(collection)
		if first, seen := firstTo[request]; seen && first != collection {
			t.Fatalf("%s went to both collections", request)
		} else if seen {
			repeats++
		}
		firstTo[request] = collection
	}
	if share := float64(repeats) / requests; math.Abs(share-0.5) > 0.02 {
		t.Errorf("%.2f of the requests were repeats", share)
	}
}

func TestOnlyTiesMayDiffer(t *testing.T) {
	parse := func(found int, docs, rest string) compare.Leaves {
		leaves, err := compare.Parse(http.StatusOK, "application/json", fmt.Sprintf(`{"response":{"numFound":%d,"docs":[%s]}%s}`, found, docs, rest))
		if err != nil {
			t.Fatal(err)
		}
		return leaves
	}
	const hit = `{"id":"a","score":1.5,"gloss":"x"}`
	for name, c := range map[string]struct {
		got    compare.Leaves
		agrees bool
	}{
		"the same":      {parse(9, hit, ""), true},
		"a tie":         {parse(9, `{"id":"b","score":1.5,"gloss":"y"}`, ""), true},
		"a score":       {parse(9, `{"id":"b","score":1.6,"gloss":"x"}`, ""), false},
		"a stale field": {parse(9, `{"id":"a","score":1.5,"gloss":"y"}`, ""), false},
		"a lost hit":    {parse(9, "", ""), false},
		"the count":     {parse(8, hit, ""), false},
		"a facet":       {parse(9, hit, `,"facet_counts":{"facet_queries":{"q":1}}`), false},
	} {
		if err := agree(&workload{}, c.got, parse(9, hit, "")); (err == nil) != c.agrees {
			t.Errorf("%s: %v", name, err)
		}
	}
	if agree(&workload{}, parse(1, `{"id":"a"}`, ""), parse(1, `{"id":"b"}`, "")) == nil {
		t.Error("hits without scores passed for a tie")
	}
}

func TestAStallCountsAgainstEverySearchThatItHoldsUp(t *testing.T) {
	var served atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		if served.Add(1) == 1 {
			time.Sleep(200 * time.Millisecond)
		}
	}))
	defer server.Close()
	c := &contestant{hosts: []string{hostOf(server.URL)}, clients: []*client{{}}, measurement: newMeasurement()}
	s := &script{queries: newQueries(nil, 1), hot: []string{"/select"}}
	if err := errors.Join(c.drive(t.Context(), s, 100*time.Millisecond, 100), c.clients[0].close()); err != nil {
		t.Fatal(err)
	}
	if c.searches() != 10 || c.median() < 100 {
		t.Errorf("%.0f searches with a median of %.1f ms", c.searches(), c.median())
	}
}

func TestHitRatesAreThoseOfTheRow(t *testing.T) {
	metrics := func(hits, misses int) string {
		return fmt.Sprintf(`# HELP solrgate_cache_lookups_total Lookups.
solrgate_cache_lookups_total{cache="answers",outcome="hit"} 7
solrgate_cache_lookups_total{cache="terms",outcome="hit"} %d
solrgate_cache_lookups_total{cache="terms",outcome="miss"} %d
solrgate_request_duration_seconds_count{plan="two-phase"} %[2]d
solrgate_shard_duration_seconds_count{node="a",phase="fields"} %[1]d
`, hits, misses)
	}
	counted := newActivity()
	counted.add(metrics(10, 90), -1)
	counted.add(metrics(40, 100), +1)
	if got := counted.hitRates() + "; " + counted.callsPerSearch(); got != "terms 75%; fields 3.0" {
		t.Error(got)
	}
}

func TestGoalsAndTheirChart(t *testing.T) {
	var goals []goal
	for want, g := range map[string]goal{
		"**missed**":       {name: "a < b", isRatio: true, got: 0.7, must: 2, aim: 3},
		"met":              {got: 10, must: 15, aim: 8},
		"met, and the aim": {isRatio: true, got: 120, must: 30, aim: 100},
		"not measured":     {isRatio: true, got: math.NaN(), must: 1, aim: 1.5},
	} {
		if g.outcome() != want {
			t.Errorf("%+v: %s", g, g.outcome())
		}
		g.format = "%.1f"
		goals = append(goals, g)
	}
	svg := drawChart("A & B", goals)
	var chart struct {
		Rectangles []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(svg, &chart); err != nil || len(chart.Rectangles) != 3 || bytes.Contains(svg, []byte("NaN")) {
		t.Errorf("%v, in what should have a background and two bars:\n%s", err, svg)
	}
}
