package search

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Each shard collapses, expands and joins its own documents. That is what one index
// would do only if the documents that belong together are on one shard.

// readGroups marks a search whose groups may be split between shards.
func (p *plan) readGroups() error {
	if !p.merges() {
		return nil
	}
	p.inexact.counts = p.inexact.counts || p.splitsGroups(p.targets)
	for _, filter := range p.params["fq"] {
		if local := p.collapseOf(filter); local != nil {
			// Heads may be chosen by score, and stats.NeedsOf knows only the usual spelling.
			p.scoresMore = p.scoresMore || !strings.HasPrefix(filter, "{!collapse")
			p.inexact.counts = p.inexact.counts || p.readLocalStatistics(slices.Concat(local["min"], local["max"], local["sort"]))
		}
	}
	return nil
}

// splitsGroups serves a plan that was never finished too.
func (p *plan) splitsGroups(targets []router.Target) bool {
	params := p.bestParams()
	isTogether := func(field string) bool {
		return p.isBlockKey(field) || slices.Contains(p.view.Policy.RoutedTogether, field) || isRoutedBy(targets, field)
	}
	if expands, _ := params.Bool("expand", false); expands && params.Has("expand.field") && !isTogether(params.Get("expand.field")) {
		return true
	}
	return p.hidesCollapse() || p.hasParser(func(local solr.Params) bool {
		if isCollapse(local) {
			return !isTogether(local.Get("field")) || local.Get("nullPolicy") == "collapse"
		}
		if !isJoin(local) || p.joinsWhole(local) {
			return false
		}
		from, to := local.Get("from"), local.Get("to")
		isVouched := slices.Contains(p.view.Policy.RoutedTogether, from) && slices.Contains(p.view.Policy.RoutedTogether, to)
		return !isVouched && (local.Has("fromIndex") || (from != to || !isTogether(from)) && (!p.isBlockKey(from) || !p.isBlockKey(to)))
	})
}

// isBlockKey picks the fields whose values each belong to one block.
func (p *plan) isBlockKey(field string) bool {
	return field == solr.RootField || field != "" && p.config != nil && field == p.config.Schema.UniqueKey
}

func isRoutedBy(targets []router.Target, field string) bool {
	c := targets[0].Collection
	isRouted := field == c.HashedField() || field == c.RouterField && !c.IsHashed()
	return field != "" && isRouted && !slices.ContainsFunc(targets, func(t router.Target) bool { return t.Collection != c })
}

// joinsWhole picks a join for which every shard reads all of another collection.
func (p *plan) joinsWhole(local solr.Params) bool {
	if !local.Has("fromIndex") {
		return false
	}
	from := p.view.Map.Resolve(local.Get("fromIndex"))
	return local.Get("method") == "crossCollection" || len(from) == 1 && len(from[0].Shards) == 1 && !slices.Contains(p.view.Collections, from[0])
}

func parserOf(local solr.Params) string {
	if name := local.Get("type"); name != "" && name != "query" {
		return name
	}
	return local.Get("defType")
}

func isCollapse(local solr.Params) bool { return parserOf(local) == "collapse" }

func isJoin(local solr.Params) bool { return parserOf(local) == "join" || parserOf(local) == "graph" }

func (p *plan) mayCollapse() bool { return p.hasParser(isCollapse) }

// hidesCollapse reports whether there is one that does not start a filter, as in
// fq={!query v=$group}.
func (p *plan) hidesCollapse() bool {
	params := p.bestParams()
	isUsed := func(name string) bool { return name == "fq" || p.referenced[name] }
	for name, values := range params {
		if isUsed(name) && slices.ContainsFunc(values, func(value string) bool {
			return (name != "fq" || p.collapseOf(value) == nil) && namesParser(value, params, isCollapse)
		}) {
			return true
		}
	}
	return false
}

// hasParser reports whether any query in the request may match. It cannot tell a
// query from text that looks like one.
func (p *plan) hasParser(matches func(local solr.Params) bool) bool {
	params := p.bestParams()
	for _, values := range params {
		for _, value := range values {
			if namesParser(value, params, matches) {
				return true
			}
		}
	}
	// JSON can spell a query in other letters.
	if params.Mention(`\u`) && namesParser(p.jsonFacetsText, params, matches) {
		return true
	}
	return params.Has("defType") && matches(solr.Params{"type": params["defType"]})
}

var parserWord = regexp.MustCompile(`^\{!\s*(\w+)(?:[^\w=]|$)|(?:type|defType)=[\\'"]*(\$?[\w.]+)`)

// namesParser looks at all local parameters in a text, nested or not.
func namesParser(text string, params solr.Params, matches func(local solr.Params) bool) bool {
	for isFirst := true; ; isFirst = false {
		at := strings.Index(text, "{!")
		if at < 0 {
			return false
		}
		start := text[at:]
		// They may be nested, and reading each to its end would take quadratic time.
		if next := strings.Index(start[1:], "{!"); next >= 0 && !isFirst {
			start = start[:1+next]
		}
		local, _, err := solr.LocalParams(start, params)
		if err != nil {
			// They hold another query, or are escaped within one. The parser's name will do.
			if found := parserWord.FindStringSubmatch(start); found != nil {
				name := cmp.Or(found[1], found[2])
				if referred, isReference := strings.CutPrefix(name, "$"); isReference {
					name = params.Get(referred)
				}
				local = solr.Params{"type": {name}}
			}
		}
		if matches(local) {
			return true
		}
		text = text[at+len("{!"):]
	}
}
