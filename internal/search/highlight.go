package search

import (
	"slices"
	"strings"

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
		hasText := func(name string) bool { return strings.TrimSpace(h.plan.params.Get(name)) != "" }
		if slices.ContainsFunc([]string{"q", "q.alt", "hl.q"}, hasText) {
			body.Set("highlighting", byDocument(merged.hits, func(reply solr.Object) any { return reply.Get("highlighting") }))
		}
	}), nil
}

// byDocument gathers, in the page's order, each hit's entry in a section of the
// reply that brought its document.
func byDocument(hits []*hit, sectionOf func(reply solr.Object) any) solr.Object {
	entries := make(solr.Object, 0, len(hits))
	// A shard has given several replies if the page was merged anew between them.
	byReply := map[*solr.Entry]map[string]any{}
	for _, h := range hits {
		section := solr.Entries(sectionOf(h.reply))
		if len(section) == 0 {
			continue
		}
		byID := byReply[&section[0]]
		if byID == nil {
			byID = make(map[string]any, len(section))
			for _, entry := range section {
				byID[entry.Name] = entry.Value
			}
			byReply[&section[0]] = byID
		}
		if value, found := byID[h.id]; found {
			entries = append(entries, solr.Entry{Name: h.id, Value: value})
		}
	}
	return entries
}
