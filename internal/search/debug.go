package search

import (
	"slices"
	"strconv"

	"github.com/solrgate/solrgate/internal/solr"
)

// debugging says which parts of Solr's debug section are wanted.
type debugging struct {
	plan                   *plan
	query, results, timing bool
}

func readDebug(p *plan) (d debugging, err error) {
	all, err := p.params.Bool("debugQuery", false)
	modes := p.params["debug"]
	all = all || slices.Contains(modes, "true") || slices.Contains(modes, "all")
	d = debugging{p, all || slices.Contains(modes, "query"), all || slices.Contains(modes, "results"), all || slices.Contains(modes, "timing")}
	if slices.Contains(modes, "track") {
		return d, Reason("debug") // It describes the work of Solr's own aggregator.
	}
	return d, err
}

func wantsDebug(p *plan) (bool, error) {
	d, err := readDebug(p)
	return d.query || d.results || d.timing, err
}

func muteDebug(p *plan, params solr.Params) bool {
	p.reset(params, "debug", "false")
	p.reset(params, "debugQuery", "false")
	return !p.handler.Invariants.Has("debug") && !p.handler.Invariants.Has("debugQuery") && !p.handler.Appends.Has("debug")
}

func planDebug(p *plan) (component, error) {
	if p.params.Get("explainOther") != "" {
		return nil, Reason("explainOther")
	}
	d, err := readDebug(p)
	p.fetchesMore, p.fields.explains = p.fetchesMore || d.results, p.fields.explains || d.results
	return &d, err
}

func (d *debugging) ask(params solr.Params, doing purpose) bool {
	var modes []string
	if d.results && doing&fetching != 0 {
		modes = append(modes, "results")
	}
	if d.timing {
		modes = append(modes, "timing")
	}
	if modes != nil {
		muteDebug(d.plan, params)
		params.Set("debug", modes...)
	}
	return modes != nil
}

type debugSection struct {
	*debugging
	merged *page
	shards []*shardResult
	// parsed is what one shard says of the query.
	parsed  solr.Object
	isAsked bool
}

func (d *debugging) merge(merged *page, shards []*shardResult) (section, error) {
	return &debugSection{debugging: d, merged: merged, shards: shards}, nil
}

// refine has the query parsed as the caller gave it, without the gateway's filters.
func (s *debugSection) refine(next *followUp) error {
	if !s.query || s.isAsked || len(s.shards) == 0 {
		return nil
	}
	s.isAsked = true
	p := s.plan
	params := p.countingParams()
	p.muteUnless(params, never)
	params.Set("debug", "query")
	params.Set("ids", "")
	params.Set("shards.purpose", strconv.Itoa(int(fetching)))
	next.questions = append(next.questions, &question{shard: s.shards[0], phase: "refinement", params: params.Encode(), readers: []reader{
		func(reply solr.Object) error {
			s.parsed = solr.Entries(reply.Get("debug"))
			return nil
		},
	}})
	return nil
}

func (s *debugSection) write(body *solr.Object, _ *inexact) {
	debug := append(solr.Object{}, s.parsed...)
	debug.Delete("facet-debug")
	partOf := func(reply solr.Object, name string) any { return solr.Entries(reply.Get("debug")).Get(name) }
	if s.results {
		debug.Set("explain", byDocument(s.merged.hits, func(reply solr.Object) any { return partOf(reply, "explain") }))
	}
	if s.timing {
		var sum any = solr.Object{}
		for _, shard := range s.shards {
			sum = addTimes(sum, partOf(shard.reply, "timing"))
			if i := slices.IndexFunc(s.merged.hits, func(h *hit) bool { return h.shard == shard }); i >= 0 && !shard.hasFields {
				sum = addTimes(sum, partOf(s.merged.hits[i].reply, "timing"))
			}
		}
		debug.Set("timing", sum)
	}
	body.Set("debug", debug)
}

// addTimes sums two trees of milliseconds.
func addTimes(a, b any) any {
	if ms, isLeaf := b.(float64); isLeaf {
		earlier, _ := a.(float64)
		return earlier + ms
	}
	sum := slices.Clone(solr.Entries(a))
	for _, entry := range solr.Entries(b) {
		sum.Set(entry.Name, addTimes(sum.Get(entry.Name), entry.Value))
	}
	return sum
}
