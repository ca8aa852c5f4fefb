package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"unicode"
)

// workload is one row of the report.
type workload struct {
	name string
	// collection is exactScores if empty.
	collection string
	// handler is /select if empty.
	handler string
	// params follow the query, as plain text between &s.
	params string
	// request, if set, takes the place of the query.
	request func(q *queries) string
	// solrDiffers means that Solr's aggregator does not count as one index would, so
	// only the hits are compared, and the gateway may say that it has no proof.
	solrDiffers bool
	clients     int
	http2       bool
	// repeats, if set, is how many queries it draws from again and again.
	repeats int
	// delegated means that the gateway is expected to pass the request on.
	delegated bool
}

// The first is the headline, and is what Solr is warmed with.
var workloads = []workload{
	{name: "Top 10, stored fields", clients: 16},
	{name: "The same, one client", clients: 1},
	{name: "The same, HTTP/2 and javabin", params: "&wt=javabin", clients: 16, http2: true},
	{name: "The same, XML", params: "&wt=xml", clients: 16},
	{name: "The same, default Solr's inexact scores", collection: defaultScores, clients: 16},
	{name: "The same, 300 queries repeated", repeats: 300, clients: 16},
	{name: "Top 10 with a phrase boost", params: "&pf=gloss^3&ps=2", clients: 16},
	{name: "Top 10, ids and scores", params: "&fl=id,score", clients: 16},
	{name: "Top 10 by a field", params: "&sort=pointers desc,id asc", clients: 16},
	{name: "Top 10 of one tenant, by `_route_`", params: "&_route_=06!&fq=category:06", clients: 16},
	{name: "Top 500, stored fields", params: "&rows=500", clients: 16},
	{name: "Hits 501 to 510", params: "&start=500", clients: 16},
	{name: "Delegated (grouping), one client", params: "&group=true&group.field=category&group.main=true", clients: 1, delegated: true},

	{name: "With five facets and highlighting", clients: 16, params: facets + highlighting +
		"&facet.field=category&facet.field=pointers&facet.field=part&facet.field=initial&facet.field=size"},
	{name: "With a facet of 87,000 values", params: facets + "&facet.field=lemma", clients: 16, solrDiffers: true},
	{name: "With a range and intervals", clients: 16, params: facets + "&facet.range=pointers&facet.range.start=0&facet.range.end=100&facet.range.gap=5" +
		"&facet.interval=size&facet.interval.set=[1,2]&facet.interval.set=[3,*]"},
	{name: "With a pivot", params: facets + "&facet.pivot=part,initial", clients: 16},
	{name: "With a pivot on 87,000 values", params: facets + "&facet.pivot=part,lemma", clients: 16, solrDiffers: true},
	{name: "With JSON facets", clients: 16, params: `&json.facet={c:{type:terms,field:category,refine:true,facet:{p:"avg(pointers)",i:{type:terms,field:part}}}}`},
	{name: "With a JSON facet of 87,000 values", clients: 16, solrDiffers: true, params: `&json.facet={l:{type:terms,field:lemma,refine:true,facet:{p:"max(pointers)"}}}`},
	{name: "With stats", params: "&stats=true&stats.field=pointers", clients: 16},
	{name: "With stats on 87,000 values", params: "&stats=true&stats.field={!countDistinct=true}lemma", clients: 16, solrDiffers: true},
	{name: "With highlighting", params: highlighting, clients: 16},
	{name: "With highlighting, top 100", params: highlighting + "&rows=100", clients: 16},
	{name: "With spellcheck", handler: "/spelt", params: spelling, clients: 16},
	{name: "With spellcheck, misspelt", handler: "/spelt", params: spelling, clients: 16, solrDiffers: true, request: func(q *queries) string { return twoWords + q.unused() + "q" }},
	{name: "With a cursor", params: cursor, clients: 16},
	{name: "With a cursor, 1,000 a page", params: cursor + "&rows=1000&fl=id", clients: 16},
	{name: "With collapse and expand", params: "&fq={!collapse field=category}&expand=true&expand.rows=3", clients: 16},
	{name: "With an idle elevator", handler: "/promoted", clients: 16},
	{name: "With debugQuery", params: "&debugQuery=true", clients: 16},
	{name: "With the 10 nearest neighbours", clients: 16, solrDiffers: true, request: func(q *queries) string {
		return fmt.Sprintf("q=%s[%d,%d,%d]", url.QueryEscape("{!knn f=vector}"), q.random.IntN(1000), q.random.IntN(1000), q.random.IntN(1000))
	}},
	{name: "With real-time get of 5 ids", handler: "/get", clients: 16, request: func(q *queries) string {
		first := q.random.IntN(len(q.ids) - 5)
		return "ids=" + strings.Join(q.ids[first:first+5], ",")
	}},
}

const (
	twoWords     = "defType=edismax&qf=words%5E2+gloss&q="
	facets       = "&facet=true&facet.mincount=1&facet.limit=10"
	highlighting = "&hl=true&hl.fl=gloss"
	spelling     = "&spellcheck=true&spellcheck.collate=true&spellcheck.extendedResults=true&spellcheck.maxCollationTries=3&spellcheck.count=3"
	cursor       = "&sort=score desc,id asc&cursorMark=*"
)

// queries makes two-word queries, and never the same one twice, so that no
// cache of whole results helps anyone.
type queries struct {
	// words has each as often as the glosses do, which makes common words common.
	words []string
	ids   []string

	mu     sync.Mutex
	random *rand.Rand
	used   map[[2]string]bool
	// first are the queries that a workload with repeats draws from.
	first []string
}

func newQueries(corpus []synset) *queries {
	q := &queries{random: rand.New(rand.NewPCG(1, 1)), used: map[[2]string]bool{}}
	for _, entry := range corpus {
		q.ids = append(q.ids, entry.ID)
		for word := range strings.FieldsFuncSeq(strings.ToLower(entry.Gloss), func(r rune) bool { return !unicode.IsLetter(r) }) {
			if len(word) > 3 {
				q.words = append(q.words, word)
			}
		}
	}
	q.random.Shuffle(len(q.ids), func(i, j int) { q.ids[i], q.ids[j] = q.ids[j], q.ids[i] })
	return q
}

// next returns the path and parameters of a search.
func (q *queries) next(w workload) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.first) < w.repeats {
		q.first = append(q.first, q.unused())
	}
	path := "/" + cmp.Or(w.collection, exactScores) + cmp.Or(w.handler, "/select") + "?"
	params := keepSeparators.Replace(url.QueryEscape(w.params))
	switch {
	case w.request != nil:
		return path + w.request(q) + params
	case w.repeats > 0:
		return path + twoWords + q.first[q.random.IntN(w.repeats)] + params
	}
	return path + twoWords + q.unused() + params
}

// keepSeparators undoes the escaping of what stands between parameters.
var keepSeparators = strings.NewReplacer("%26", "&", "%3D", "=")

func (q *queries) unused() string {
	for {
		a, b := q.words[q.random.IntN(len(q.words))], q.words[q.random.IntN(len(q.words))]
		if pair := [2]string{min(a, b), max(a, b)}; a != b && !q.used[pair] {
			q.used[pair] = true
			return a + "+" + b
		}
	}
}
