package search

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// Each shard collapses and expands its own documents. That is what one index would
// do only if no group has members on two shards.

// collapseOf returns the local parameters of a filter that collapses, or nil.
func (p *plan) collapseOf(filter string) solr.Params {
	if !strings.Contains(filter, "collapse") {
		return nil
	}
	if local, _, _ := solr.LocalParams(filter, p.params); local.Get("type") == "collapse" {
		return local
	}
	return nil
}

// readGroups marks a search whose groups may be split between shards.
func (p *plan) readGroups() error {
	if !p.merges() {
		return nil
	}
	isSplit := p.uses("expand") && p.params.Has("expand.field") && !p.keepsTogether(p.params.Get("expand.field"))
	for _, filter := range p.params["fq"] {
		if local := p.collapseOf(filter); local != nil {
			isSplit = isSplit || !p.keepsTogether(local.Get("field")) || local.Get("nullPolicy") == "collapse"
		}
	}
	p.inexact.counts = p.inexact.counts || isSplit || p.collapsesByReference()
	return nil
}

// collapsesByReference reports whether a filter may stand for a collapse in
// another parameter, as in fq={!query v=$group}.
func (p *plan) collapsesByReference() bool {
	for name := range p.referenced {
		if name != "fq" && slices.ContainsFunc(p.params[name], func(value string) bool { return p.collapseOf(value) != nil }) {
			return true
		}
	}
	return false
}

func (p *plan) keepsTogether(field string) bool {
	if field == "_root_" || field == p.config.Schema.UniqueKey || slices.Contains(p.view.Policy.RoutedTogether, field) {
		return true
	}
	return len(p.schemas) == 1 && field != "" && field == p.targets[0].Collection.RouterField
}

// expansion changes how documents are fetched. Given ids, a shard would score the
// members by its own statistics, so it runs the query again for just the page's heads.
type expansion struct{ plan *plan }

func planExpansion(p *plan) (component, error) {
	if !p.isUnreferenced("fq") {
		return nil, Reason("expand") // The filter for the heads would reach the members.
	}
	if !p.canFilter() || p.handler.Invariants.Has("expand.fq") || p.pagesLocally {
		return nil, reasonInvariants
	}
	if order := cmp.Or(p.params.Get("expand.sort"), scoreField); strings.Contains(order, scoreField) || len(p.fields.scoreNames) > 0 {
		p.scoresMore = true
		p.inexact.scores = p.inexact.scores || p.params.Has("expand.q") // No statistics are gathered for it.
	}
	p.expansion, p.fetchesMore = &expansion{p}, true
	return p.expansion, nil
}

func (*expansion) ask(_ solr.Params, doing purpose) bool { return doing == fetching }

// request fetches some of a shard's hits, and the members of their groups.
func (e *expansion) request(shard *shardResult, ids []string) string {
	p := e.plan
	params := p.countingParams()
	p.askComponents(params, fetching)
	p.reset(params, "timeAllowed", "-1")
	params.Set("rows", strconv.Itoa(len(ids)))
	params.Set("fl", p.forwarded["fl"]...)
	p.fields.ask(params, p.fetchedKeys())
	params.Add("fq", p.onlyIDs(ids))
	if !p.params.Has("expand.fq") {
		members := slices.DeleteFunc(slices.Clone(p.params["fq"]), func(filter string) bool { return p.collapseOf(filter) != nil })
		params.Set("expand.fq", append(members, "{!lucene}*:*")...)
	}
	if own, _ := url.ParseQuery(shard.filter); own.Has("fq") {
		params.Add("expand.fq", own["fq"]...)
	}
	return shard.runs(params.Encode())
}

type expanded struct {
	*expansion
	// fetched are the heads whose documents came without their groups.
	fetched map[*shardResult][]string
	shards  []*shardResult
	groups  solr.Object
}

func (e *expansion) merge(merged *page, shards []*shardResult) (section, error) {
	s := &expanded{expansion: e, fetched: map[*shardResult][]string{}, shards: shards, groups: solr.Object{}}
	for _, h := range merged.hits {
		if h.doc != nil {
			s.fetched[h.shard] = append(s.fetched[h.shard], h.id)
		}
	}
	return s, nil
}

func (s *expanded) refine(next *followUp) error {
	for _, q := range next.questions {
		if q.phase == fieldsPhase {
			q.readers = append(q.readers, s.read)
		}
	}
	for _, shard := range s.shards {
		if ids := s.fetched[shard]; ids != nil {
			next.questions = append(next.questions, &question{shard: shard, phase: "refinement", params: s.request(shard, ids), readers: []reader{s.read}})
		}
	}
	s.fetched = nil
	return nil
}

func (s *expanded) read(reply solr.Object) error {
	for _, group := range solr.Entries(reply.Get("expanded")) {
		if members, isList := group.Value.(*solr.DocumentList); isList {
			for _, doc := range members.Docs {
				s.plan.fields.finish(doc, s.plan.fetchedKeys())
			}
		}
		s.groups = append(s.groups, group)
	}
	return nil
}

func (s *expanded) write(body *solr.Object, _ *inexact) { body.Set("expanded", s.groups) }
