package search

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// collapseOf returns the local parameters of a filter that collapses, or nil.
func (p *plan) collapseOf(filter string) solr.Params {
	local, rest, _ := solr.LocalParams(filter, p.bestParams())
	if !local.Has("type") && !local.Has("v") && !local.Has("defType") {
		// The default parser hands it on, as in {!tag=t}{!collapse field=f}.
		if local, rest, _ = solr.LocalParams(strings.TrimSpace(rest), p.bestParams()); rest != "" {
			return nil
		}
	}
	if local.Get("type") == "collapse" {
		return local
	}
	return nil
}

// expansion changes how documents are fetched. Given ids, a shard would score the
// members by its own statistics, so it runs the query again for just the page's heads.
type expansion struct {
	plan *plan
	// current is the section under way, which reads the replies to the requests for fields too.
	current *expanded
}

func planExpansion(p *plan) (component, error) {
	if !p.isUnreferenced("fq") {
		return nil, Reason("expand") // The filter for the heads would reach the members.
	}
	if p.hidesCollapse() {
		return nil, Reason("expand") // It could not be kept from the members.
	}
	if !p.canFilter() || p.handler.Invariants.Has("expand.fq") || p.pagesLocally {
		return nil, reasonInvariants
	}
	if order := cmp.Or(p.params.Get("expand.sort"), scoreField); strings.Contains(order, scoreField) || len(p.fields.scoreNames) > 0 {
		p.scoresMore = true
		p.inexact.scores = p.inexact.scores || p.params.Has("expand.q") // No statistics are gathered for it.
	}
	p.inexact.scores = p.inexact.scores || p.readLocalStatistics(p.params["expand.sort"])
	p.expansion, p.fetchesMore = &expansion{plan: p}, true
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
	if p.isUnreferenced("sort") {
		params.Set("sort", "_docid_ asc") // The heads need no scores.
	}
	if field := e.field(); field != "" {
		params.Set("expand.field", field)
		params["fq"] = p.withoutCollapse(params["fq"]) // The heads are known.
	}
	params.Add("fq", p.onlyIDs(ids))
	if !p.params.Has("expand.fq") {
		params.Set("expand.fq", append(p.withoutCollapse(p.params["fq"]), "*:*")...) // Solr skips the last.
	}
	if own, _ := url.ParseQuery(shard.filter); own.Has("fq") {
		params.Add("expand.fq", own["fq"]...)
	}
	return shard.runs(params.Encode())
}

// field returns the one to expand by, or "" if shards must learn it from the collapse.
func (e *expansion) field() (field string) {
	p := e.plan
	if p.params.Has("expand.field") {
		return p.params.Get("expand.field")
	}
	for _, filter := range p.params["fq"] {
		if local := p.collapseOf(filter); local != nil {
			if field != "" || local.Has("hint") {
				return ""
			}
			field = local.Get("field")
		}
	}
	return field
}

func (p *plan) withoutCollapse(filters []string) []string {
	return slices.DeleteFunc(slices.Clone(filters), func(filter string) bool { return p.collapseOf(filter) != nil })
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
	e.current = s
	for _, h := range merged.hits {
		if h.doc != nil {
			s.fetched[h.shard] = append(s.fetched[h.shard], h.id)
		}
	}
	return s, nil
}

func (s *expanded) refine(next *followUp) error {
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
