package search

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/dedup"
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

// expansion has a request of its own. Given ids, a shard would score the members
// by its own statistics, so it runs the query again for just the page's heads.
type expansion struct{ plan *plan }

func planExpansion(p *plan) (component, error) {
	if len(p.fields.rawNames) > 0 {
		return nil, Reason("fl")
	}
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
	return &expansion{p}, nil
}

func (*expansion) ask(solr.Params, purpose) bool { return false }

type expanded struct {
	*expansion
	// heads are the ids that each shard has still to be asked about.
	heads  map[*shardResult][]string
	shards []*shardResult
	groups solr.Object
}

func (e *expansion) merge(merged *page, shards []*shardResult) (section, error) {
	s := &expanded{expansion: e, heads: map[*shardResult][]string{}, shards: shards, groups: solr.Object{}}
	for _, h := range merged.hits {
		s.heads[h.shard] = append(s.heads[h.shard], h.id)
	}
	return s, nil
}

func (s *expanded) refine(next *followUp) error {
	p := s.plan
	for _, shard := range s.shards {
		ids := s.heads[shard]
		if ids == nil {
			continue
		}
		params := p.countingParams()
		p.muteUnless(params, func(c component) bool { return c == s.expansion })
		params.Set("rows", strconv.Itoa(len(ids)))
		if params["fl"] = p.forwarded["fl"]; params["fl"] == nil {
			delete(params, "fl")
		}
		params.Add("fq", dedup.TermsQuery(p.config.Schema.UniqueKey, ids))
		if !p.params.Has("expand.fq") {
			members := slices.DeleteFunc(slices.Clone(p.params["fq"]), func(filter string) bool { return p.collapseOf(filter) != nil })
			params.Set("expand.fq", append(members, "{!lucene}*:*")...)
		}
		if own, _ := url.ParseQuery(shard.filter); own.Has("fq") {
			params.Add("expand.fq", own["fq"]...)
		}
		next.alone(shard, params, func(reply solr.Object) error {
			s.groups = append(s.groups, solr.Entries(reply.Get("expanded"))...)
			return nil
		})
	}
	s.heads = nil
	return nil
}

func (s *expanded) write(body *solr.Object, _ *inexact) { body.Set("expanded", s.groups) }
