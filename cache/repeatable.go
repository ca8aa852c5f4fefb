package cache

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// These depend on nothing but the request and the index of the core that runs them.
var (
	// steadyCalls has the functions, the aggregations and the operators that a "(" may follow.
	steadyCalls = setOf(`AND OR NOT filter abs acos add and asin atan atan2 avg cbrt ceil childfield concat cos cosh count countvals def deg dist div
		docfreq e eq exists exp field floor geodist geohash ghhsin gt gte hsin hypot idf if isnan joindf linear literal ln log lt lte map max maxdoc min
		missing mod ms mul norm not numdocs or ord payload pi pow product query rad recip rint rord scale sin sinh sqedist sqrt stddev strdist sttf sub sum
		sumsq sumtotaltermfreq tan tanh termfreq tf top totaltermfreq ttf unique uniqueBlock variance vectorSimilarity xor`)
	// outsideReads reach another core.
	outsideReads = []string{"fromIndex", "crossCollection", "subquery"}
)

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// isSteadyParser adds two that read the index as they parse, but only their own core's.
func isSteadyParser(name string) bool {
	return solr.ParsesWithoutIndex(name) || name == "complexphrase" || name == "surround"
}

// IsRepeatable reports whether a core answers the effective parameters alike for as
// long as its stamp stays. It does not parse, so a user's words may make it say no.
func IsRepeatable(params solr.Params, config *cluster.Config) bool {
	parser := cmp.Or(params.Get("defType"), "lucene")
	if !isSteadyParser(parser) || slices.Contains(config.Plugins, parser) {
		return false
	}
	s := screening{params: params, config: config, hasClock: params.Has("NOW")}
	for name, values := range params {
		if !s.passes(name) || slices.ContainsFunc(values, func(value string) bool { return !s.passes(value) }) {
			return false
		}
	}
	return true
}

type screening struct {
	params solr.Params
	config *cluster.Config
	// hasClock means that the caller has said what time it is.
	hasClock    bool
	localParams int
}

func (s *screening) passes(text string) bool {
	if strings.Contains(text, `\`) {
		// Solr reads N\OW as NOW, and after \u any name may be spelt otherwise.
		return !strings.Contains(text, `\u`) && s.passes(strings.ReplaceAll(text, `\`, ""))
	}
	mentions := func(word string) bool { return strings.Contains(text, word) }
	if !s.hasClock && mentions("NOW") || slices.ContainsFunc(outsideReads, mentions) ||
		slices.ContainsFunc(s.config.Plugins, mentions) || slices.ContainsFunc(s.config.Schema.Unsteady, func(pattern string) bool { return namesField(text, pattern) }) {
		return false
	}
	for local := range solr.NestedLocalParams(text, s.params) {
		s.localParams++
		if s.localParams > solr.MaxLocalParams || slices.ContainsFunc(slices.Concat(local["type"], local["defType"]), func(name string) bool { return !isSteadyParser(name) }) {
			return false
		}
	}
	return s.callsAreSteady(text)
}

func (s *screening) callsAreSteady(text string) bool {
	for {
		before, after, found := strings.Cut(text, "(")
		if !found {
			return true
		}
		spaced := strings.TrimRight(before, " \t\r\n")
		name := spaced[len(strings.TrimRightFunc(spaced, solr.IsNameChar)):]
		switch {
		case name == "ms" && !s.hasClock && strings.HasPrefix(strings.TrimSpace(after), ")"):
			return false // It means ms(NOW).
		case name != "" && !steadyCalls[name]:
			return false
		}
		text = after
	}
}

// namesField looks for a name, or for one that a dynamic field's pattern matches.
func namesField(text, pattern string) bool {
	stem := strings.Trim(pattern, "*")
	for from := 0; stem != ""; {
		at := strings.Index(text[from:], stem)
		if at < 0 {
			return false
		}
		at += from
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+len(stem):])
		if (pattern[0] == '*' || !solr.IsNameChar(before)) && (strings.HasSuffix(pattern, "*") || !solr.IsNameChar(after)) {
			return true
		}
		from = at + 1
	}
	return true
}
