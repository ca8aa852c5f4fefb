package main

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"sync"
	"unicode"
)

// workload is one row of the report.
type workload struct {
	name string
	// collection is exactScores if empty.
	collection string
	// params follow the query, and are already escaped.
	params  string
	clients int
	http2   bool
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
	{name: "Top 10 with a phrase boost", params: "&pf=gloss%5E3&ps=2", clients: 16},
	{name: "Top 10 with two facets", params: "&facet=true&facet.mincount=1&facet.limit=10&facet.field=category&facet.field=pointers", clients: 16},
	{name: "Top 10, ids and scores", params: "&fl=id,score", clients: 16},
	{name: "Top 10 by a field", params: "&sort=pointers+desc,id+asc", clients: 16},
	{name: "Top 10 of one tenant, by `_route_`", params: "&_route_=06!&fq=category:06", clients: 16},
	{name: "Top 500, stored fields", params: "&rows=500", clients: 16},
	{name: "Hits 501 to 510", params: "&start=500", clients: 16},
	{name: "Delegated (grouping), one client", params: "&group=true&group.field=category&group.main=true", clients: 1, delegated: true},
}

// queries makes two-word queries, and never the same one twice, so that no
// cache of whole results helps anyone.
type queries struct {
	// words has each as often as the glosses do, which makes common words common.
	words []string

	mu     sync.Mutex
	random *rand.Rand
	used   map[[2]string]bool
	// first are the queries that a workload with repeats draws from.
	first []string
}

func newQueries(corpus []synset) *queries {
	q := &queries{random: rand.New(rand.NewPCG(1, 1)), used: map[[2]string]bool{}}
	for _, entry := range corpus {
		for word := range strings.FieldsFuncSeq(strings.ToLower(entry.Gloss), func(r rune) bool { return !unicode.IsLetter(r) }) {
			if len(word) > 3 {
				q.words = append(q.words, word)
			}
		}
	}
	return q
}

// next returns the path and parameters of a search.
func (q *queries) next(w workload) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.first) < w.repeats {
		q.first = append(q.first, q.unused())
	}
	path := "/" + cmp.Or(w.collection, exactScores) + "/select?defType=edismax&qf=words%5E2+gloss&q="
	if w.repeats > 0 {
		return path + q.first[q.random.IntN(w.repeats)] + w.params
	}
	return path + q.unused() + w.params
}

func (q *queries) unused() string {
	for {
		a, b := q.words[q.random.IntN(len(q.words))], q.words[q.random.IntN(len(q.words))]
		if pair := [2]string{min(a, b), max(a, b)}; a != b && !q.used[pair] {
			q.used[pair] = true
			return a + "+" + b
		}
	}
}
