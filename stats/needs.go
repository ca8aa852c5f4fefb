package stats

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// Needs says what in a search depends on statistics. It is worked out from the
// parameters alone.
type Needs struct {
	// Scores means that something is scored: q, or a query within a function.
	Scores bool
	// Filters means that scores decide which documents match.
	Filters bool
	// Incurable means that it may differ from one index whatever shards are sent.
	Incurable bool

	// functions hold queries, and lie outside what a shard prints of q.
	functions []string
	// joins means that a shard fails when asked for q's statistics.
	joins bool
	// volatile means that the parsed query may change while the index does not.
	volatile bool
	// mentionsNow means that a date in it may.
	mentionsNow bool
	// isPlain means that q is words and phrases, and that no parameter can bring
	// a term which the printed query would not show for what it is.
	isPlain bool
}

var (
	// scoringParams are what the query parsers build q from.
	scoringParams = []string{"q", "q.alt", "bq", "bf", "boost"}

	reference = regexp.MustCompile(`\$([^\s,(){}'"$]+)`)
	subquery  = regexp.MustCompile(`\bquery\s*\(|\{!`)
	// localCall has the short names too, which a shard prints in full.
	localCall = regexp.MustCompile(`\b(?:ttf|sttf|` + strings.Join(localFunctions, "|") + `)\s*\(`)
)

// NeedsOf takes the effective parameters, the config's plugins, whether q's scores
// show in the answer or its order, and the functions of sort and fl.
func NeedsOf(params solr.Params, plugins []string, scoresShow bool, functions []string) Needs {
	var n Needs
	for _, filter := range params["fq"] {
		n.readFilter(filter, params)
		// It keeps the best of each group.
		scoresShow = scoresShow || strings.HasPrefix(filter, "{!collapse") && !choosesHead(filter, params)
	}
	n.readFilter(params.Get("q"), params)
	for _, function := range functions {
		n.readFunction(function, params)
	}
	if n.Scores = len(n.functions) > 0 || scoresShow && !isConstant(params); !n.Scores {
		return n
	}

	texts := slices.Clone(n.functions)
	for _, name := range scoringParams {
		texts = append(texts, params[name]...)
	}
	text := withReferences(params, texts...)
	parser := cmp.Or(params.Get("defType"), "lucene")
	n.readParser(solr.Params{"type": {parser}})
	n.readLocalParams(text, params)
	n.mentionsNow = strings.Contains(text, "NOW")
	n.volatile = n.volatile || slices.ContainsFunc(plugins, func(name string) bool { return name == parser || strings.Contains(text, name) })
	n.isPlain = !n.volatile && !n.Incurable && len(n.functions) == 0 && isPlain(parser, params)
	return n
}

// isConstant recognises the common ways to ask for every document.
func isConstant(params solr.Params) bool {
	parser, query := params.Get("defType"), params.Get("q")
	if strings.TrimSpace(query) == "" && strings.HasSuffix(parser, "dismax") {
		parser, query = "", params.Get("q.alt")
	}
	return query == "*:*" && parser != "dismax" && !slices.ContainsFunc([]string{"bq", "bf", "boost"}, params.Has)
}

func choosesHead(collapse string, params solr.Params) bool {
	local, _, _ := solr.LocalParams(collapse, params)
	choice := local.Get("min") + local.Get("max") + local.Get("sort")
	return choice != "" && !strings.Contains(choice, "score")
}

// readFilter looks for a range of a function that scores. Only at the top of a
// parameter can that be kept out of the shards' filterCache.
func (n *Needs) readFilter(filter string, params solr.Params) {
	if !strings.Contains(filter, "frange") && !strings.Contains(filter, "$") {
		return
	}
	var found Needs
	if function, isRange := rangeFunction(filter, params); isRange {
		found.readFunction(function, params)
	} else if _, after, nested := strings.Cut(withReferences(params, filter), "frange"); nested {
		found.Incurable = localCall.MatchString(after) || strings.Contains(after, "query(")
	}
	n.functions = append(n.functions, found.functions...)
	n.Incurable = n.Incurable || found.Incurable
	n.Filters = n.Filters || found.Incurable || len(found.functions) > 0
}

func rangeFunction(filter string, params solr.Params) (function string, isRange bool) {
	local, rest, err := solr.LocalParams(filter, params)
	return cmp.Or(local.Get("v"), rest), err == nil && local.Get("type") == "frange"
}

func (n *Needs) readFunction(function string, params solr.Params) {
	text := withReferences(params, function)
	if subquery.MatchString(strings.ReplaceAll(text, "{!func", "")) {
		n.functions = append(n.functions, function) // A shard's print of it will tell the rest.
	} else if localCall.MatchString(text) {
		n.Incurable = true
	}
}

func (n *Needs) readLocalParams(text string, params solr.Params) {
	count := 0
	for local := range solr.NestedLocalParams(text, params) {
		if count++; count > solr.MaxLocalParams {
			n.Incurable, n.volatile = true, true
			return
		}
		n.readParser(local)
	}
}

func (n *Needs) readParser(local solr.Params) {
	for _, parser := range slices.Concat(local["type"], local["defType"]) {
		if !solr.ParsesWithoutIndex(parser) {
			n.Incurable, n.volatile = true, true
		}
		switch parser {
		case "join", "graph":
			n.joins = true
			n.Incurable = n.Incurable || local.Has("score") && !strings.EqualFold(local.Get("score"), "none")
		case "rank":
			// Lucene takes a missing pivot from the shard's own index.
			n.Incurable = n.Incurable || !local.Has("pivot") && local.Get("function") != "log"
		case "fuzzy":
			// The printed query does not show these.
			n.Incurable = n.Incurable || slices.ContainsFunc([]string{"prefixLength", "maxExpansions", "transpositions"}, local.Has)
		}
	}
}

// withReferences joins the texts and every parameter that they lead to by $NAME.
func withReferences(params solr.Params, texts ...string) string {
	var seen map[string]bool
	for i := 0; i < len(texts); i++ {
		if !strings.Contains(texts[i], "$") {
			continue
		}
		if seen == nil {
			seen, texts = map[string]bool{}, slices.Clone(texts)
		}
		for _, found := range reference.FindAllStringSubmatch(texts[i], -1) {
			if name := found[1]; !seen[name] {
				seen[name], texts = true, append(texts, params[name]...)
			}
		}
	}
	return strings.Join(texts, "\n")
}

// FiltersByScore reports whether statistics decide what a query matches.
func FiltersByScore(query string, params solr.Params) bool {
	var found Needs
	found.readFilter(query, params)
	return found.Filters
}

// Uncached returns a value of q or fq such that, if scores decide what it
// matches, a shard keeps it out of its filterCache, which ignores statistics.
func Uncached(filter string, params solr.Params) string {
	var found Needs
	if found.readFilter(filter, params); len(found.functions) == 0 {
		return filter
	}
	// Of a repeated local parameter, the first counts.
	return "{!cache=false " + strings.TrimPrefix(filter, "{!")
}
