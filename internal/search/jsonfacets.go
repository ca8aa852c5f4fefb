package search

import (
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/search/jsonfacet"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/stats"
)

type jsonFacets struct {
	*jsonfacet.Request
	// isLocal means that a query or function in them depends on a shard's statistics.
	isLocal bool
}

func hasJSONFacets(p *plan) (isOn bool, err error) {
	if p.jsonFacets, err = jsonFacetsOf(p.params); p.jsonFacets == nil {
		return false, err
	}
	p.jsonFacetsText = facet.JSONText(p.jsonFacets)
	for _, layer := range []solr.Params{p.handler.Appends, p.handler.Invariants} {
		if facets, err := jsonFacetsOf(layer); facets != nil || err != nil || layer.Has(facet.JSONSwitch) {
			return false, reasonInvariants // A shard would add them to the gateway's.
		}
	}
	return true, nil
}

// forwardJSON blanks the JSON request that a shard would take from its handler's
// defaults, since the parameters have all of it already.
func (p *plan) forwardJSON() {
	for name := range p.handler.Defaults {
		if isJSONRequest(name) {
			p.forwarded.Set(name, "")
		}
	}
	if p.jsonFacets != nil && !p.merges() {
		p.forwarded.Set(facet.JSONParam, p.jsonFacetsText)
	}
}

func muteJSONFacets(p *plan, params solr.Params) (isOff bool) {
	p.reset(params, facet.JSONParam, "")
	delete(params, facet.JSONSwitch)
	return true
}

// jsonSchema keeps what is learnt of fields with the first collection's schema.
type jsonSchema struct{ *plan }

func (s jsonSchema) IsWide(field string) bool { return s.config.Schema.IsWide(field) }

func (s jsonSchema) NoteWide(field string) { s.config.Schema.NoteWide(field) }

func (s jsonSchema) HasFewHits() bool { return s.hasFewHits }

// fewHits is about how many buckets cost as much as asking the shards again.
const fewHits = 4000

// fitJSONFacets plans them anew once the statistics bound the hits.
func (p *plan) fitJSONFacets(mostHits int64) {
	i := slices.IndexFunc(p.parts, func(used part) bool { return used.name == facet.JSONParam })
	if i < 0 || mostHits < 0 || mostHits > fewHits || p.mayLeaveDomain() {
		return
	}
	p.hasFewHits = true
	if fitted, err := planJSONFacets(p); err == nil {
		p.parts[i].component = fitted
	}
}

func planJSONFacets(p *plan) (component, error) {
	request, err := jsonfacet.Parse(p.jsonFacets, p.params, jsonSchema{p}, p.config.Schema.UniqueKey)
	if err != nil {
		return nil, facetReason(err)
	}
	if p.handlerHasMacros() {
		return nil, reasonInvariants
	}
	filtersByScore := func(query string) bool { return stats.FiltersByScore(query, p.params) }
	return &jsonFacets{request, slices.ContainsFunc(request.Queries, filtersByScore) || p.readLocalStatistics(request.Functions)}, nil
}

func (f *jsonFacets) ask(params solr.Params, doing purpose) bool {
	if doing&ranking == 0 {
		return false
	}
	f.First(params)
	return true
}

type jsonFacetCounts struct {
	*jsonFacets
	shards []*shardResult
	counts *jsonfacet.Merge
	isDone bool
}

func jsonFacetsIn(reply solr.Object) solr.Object { return solr.Entries(reply.Get(facet.JSONSection)) }

func (f *jsonFacets) merge(_ *page, shards []*shardResult) (section, error) {
	sections := make([]solr.Object, len(shards))
	for i, shard := range shards {
		// One that ran out of time may have none.
		if sections[i] = jsonFacetsIn(shard.reply); sections[i] == nil && shard.partial == nil {
			return nil, reasonJSONFacet
		}
	}
	counts, err := f.Merge(sections)
	for i, shard := range shards {
		if shard.partial != nil {
			counts.Close(i)
		}
	}
	return &jsonFacetCounts{jsonFacets: f, shards: shards, counts: counts}, facetReason(err)
}

func (s *jsonFacetCounts) refine(next *followUp) error {
	if s.isDone {
		return nil
	}
	byShard, err := s.counts.Next()
	if err != nil {
		return facetReason(err)
	}
	s.isDone = true
	for i, questions := range byShard {
		if questions == nil {
			continue
		}
		s.isDone = false
		questions.Write(next.recount(s.shards[i], s.jsonFacets, func(reply solr.Object) error {
			if reply == nil {
				s.counts.Close(i)
				return nil
			}
			return facetReason(questions.Read(jsonFacetsIn(reply)))
		}))
	}
	return nil
}

func (s *jsonFacetCounts) write(body *solr.Object, found *inexact) {
	section, proved := s.counts.Result()
	body.Set(facet.JSONSection, section)
	found.facets = found.facets || !proved || s.isLocal
}

// mayLeaveDomain is true if a JSON facet could count other documents than the hits.
func (p *plan) mayLeaveDomain() bool { return strings.Contains(p.jsonFacetsText, "domain") }
