package search

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// Bits of shards.purpose.
const (
	purposeTopIDs = 4
	purposeFields = 64
)

// steering are the parameters with which the gateway drives a shard. A
// handler's invariant would overrule them.
var steering = []string{"start", "rows", "fl", "wt", "fsv", "ids", "distrib", "isShard", "omitHeader", "shards.purpose"}

// isAggregatorOnly picks the parameters that mean nothing to a shard, or that
// it must not act on a second time.
func isAggregatorOnly(name string) bool {
	switch name {
	case "collection", "distrib.singlePass", "echoParams", "indent", "json", "qt", "shards", "useParams", "version":
		return true
	}
	return strings.HasPrefix(name, "json.") || strings.HasPrefix(name, "shards.")
}

// forward works out what every shard request has in common. A shard applies
// its handler's appends and invariants again, so those are left to it.
func (p *plan) forward() error {
	p.forwarded = p.params.Clone()
	maps.DeleteFunc(p.forwarded, func(name string, _ []string) bool { return isAggregatorOnly(name) })
	if !p.forwarded.Has("NOW") {
		p.forwarded.Set("NOW", strconv.FormatInt(p.request.Received.UnixMilli(), 10))
	}
	p.forwarded.Set("wt", "javabin")
	p.forwarded.Set("distrib", "false")
	p.forwarded.Set("isShard", "true")
	p.forwarded.Set("omitHeader", "false")
	p.forwarded.Set("echoParams", "none")
	if len(p.handler.Appends) == 0 && len(p.handler.Invariants) == 0 {
		return nil
	}

	if slices.ContainsFunc(steering, p.handler.Invariants.Has) {
		return reasonInvariants
	}
	appends := p.handler.Appends
	shardsExpand := expandsMacros(p.params) && (appends.HasMacro() || p.handler.Invariants.HasMacro())
	if shardsExpand {
		// With isShard they would take their own macros for text.
		delete(p.forwarded, "isShard")
		var err error
		if appends, err = appends.ExpandMacros(p.params); err != nil {
			return err
		}
	}
	for name, appended := range appends {
		if rest := without(p.forwarded[name], appended); len(rest) > 0 {
			p.forwarded[name] = rest
		} else {
			delete(p.forwarded, name)
		}
	}
	if !p.shardsArriveAtSameParams(shardsExpand) {
		return reasonInvariants
	}
	return nil
}

// shardsArriveAtSameParams does to the forwarded parameters what a shard will
// do, and compares the outcome with the effective ones.
func (p *plan) shardsArriveAtSameParams(shardsExpand bool) bool {
	sent := p.forwarded.Clone()
	for _, name := range steering {
		sent.Set(name, "\x00") // Shows up a macro that depends on one of these.
	}
	seen := p.handler.Apply(sent)
	if shardsExpand {
		var err error
		if seen, err = effectiveParams(sent, p.handler.Layers); err != nil || seen.Get("rows") != "\x00" || seen.Get("start") != "\x00" {
			return false
		}
	}
	for name, want := range p.params {
		if isAggregatorOnly(name) || slices.Contains(steering, name) {
			continue
		}
		if len(seen[name]) != len(want) || len(without(want, seen[name])) > 0 {
			return false
		}
	}
	return true
}

// without removes from values the last occurrence of each of the others.
func without(values, others []string) []string {
	counts := make(map[string]int, len(others))
	for _, other := range others {
		counts[other]++
	}
	var rest []string
	for _, value := range slices.Backward(values) {
		if counts[value]--; counts[value] < 0 {
			rest = append(rest, value)
		}
	}
	slices.Reverse(rest)
	return rest
}

// topHitsParams is the first phase's request.
func (p *plan) topHitsParams(withFields bool) solr.Params {
	params := p.forwarded.Clone()
	start, rows := p.window()
	startText, rowsText := strconv.Itoa(start), strconv.Itoa(rows)
	params.Set("start", startText)
	params.Set("rows", rowsText)
	if p.pagesLocally {
		// Of a repeated local parameter, the first counts.
		params.Set("q", "{!start="+startText+" rows="+rowsText+" "+strings.TrimPrefix(params.Get("q"), "{!"))
	}
	if p.merges() && p.order.needsValues() {
		params.Set("fsv", "true")
	}
	purpose := purposeTopIDs
	if withFields {
		purpose |= purposeFields
		p.fields.ask(params, p.keys(true))
	} else {
		params.Set("fl", strings.Join(p.keys(false).names(), ","))
	}
	params.Set("shards.purpose", strconv.Itoa(purpose))
	return params
}

// fieldsParams is the second phase's request, less the ids.
func (p *plan) fieldsParams(keys keyFields) solr.Params {
	params := p.forwarded.Clone()
	for _, name := range []string{"start", "rows", "sort", "timeAllowed"} {
		// Leaving a parameter out brings its default back, with macros unexpanded.
		if !p.handler.Defaults.Has(name) {
			delete(params, name)
		}
	}
	if p.fieldsIgnoreQuery() {
		// A shard parses the query and filters even when it is given ids.
		delete(params, "q")
		delete(params, "fq")
		params.Set("defType", "lucene")
	}
	p.fields.ask(params, keys)
	params.Set("shards.purpose", strconv.Itoa(purposeFields))
	return params
}

// fieldsIgnoreQuery reports whether nothing in the second phase depends on q:
// no function or transformer, and nothing that the handler would add.
func (p *plan) fieldsIgnoreQuery() bool {
	return p.fields.plain && !slices.ContainsFunc(
		[]solr.Params{p.handler.Defaults, p.handler.Appends, p.handler.Invariants},
		func(layer solr.Params) bool { return layer.Has("q") || layer.Mention("$") },
	) && !p.handler.Invariants.Has("defType")
}
