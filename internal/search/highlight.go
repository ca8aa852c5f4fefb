package search

import (
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// highlighting is done by the shard that gives a document, in the same request.
// Solr's highlighters rank passages by that document alone.
type highlighting struct{ plan *plan }

func planHighlighting(p *plan) (component, error) {
	p.fetchesMore = true
	return highlighting{p}, nil
}

func (highlighting) ask(_ solr.Params, doing purpose) bool { return doing&fetching != 0 }

func (h highlighting) merge(merged *page, _ []*shardResult) (section, error) {
	return whole(func(body *solr.Object, _ *inexact) {
		if slices.ContainsFunc([]string{"q", "q.alt", "hl.q"}, h.plan.params.Has) {
			body.Set("highlighting", byDocument(merged.hits, func(reply solr.Object) any { return reply.Get("highlighting") }))
		}
	}), nil
}

// byDocument gathers, in the page's order, each hit's entry in a section of the
// reply that brought its document.
func byDocument(hits []*hit, sectionOf func(reply solr.Object) any) solr.Object {
	entries := make(solr.Object, 0, len(hits))
	byShard := map[*shardResult]map[string]any{}
	for _, h := range hits {
		if byShard[h.shard] == nil {
			byShard[h.shard] = map[string]any{}
			for _, entry := range solr.Entries(sectionOf(h.reply)) {
				byShard[h.shard][entry.Name] = entry.Value
			}
		}
		if value, found := byShard[h.shard][h.id]; found {
			entries = append(entries, solr.Entry{Name: h.id, Value: value})
		}
	}
	return entries
}
