package proxy

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// This file bounds what logs and spans show of a request, and keeps secrets out of it.

// These are in bytes.
const maxShownName, maxShownValue, maxShownText = 200, 400, 1500

var (
	// A login may have lost its @ to the cut.
	loginInURL = regexp.MustCompile(`://(?:[^/\s]*@|[^/\s@:]*:[^/\s@]*…$)`)
	secretText = regexp.MustCompile(`(?i)((?:password|passwd|secret|token|authorization|api[_-]?key)\\*["']?\s*[=:]\s*)(?:\\*"[^"]*"?|'[^']*'?|(?:(?:basic|bearer) +)?[^\s,&)}]*)`)
)

// shown returns the start of a text, less what looks like a credential.
func shown(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return secretText.ReplaceAllString(loginInURL.ReplaceAllString(text, "://***@"), "${1}***")
}

// searchParams say what a search costs, the most telling first. Any other
// parameter may be a token, so only its name is shown.
var searchParams = []string{
	"q", "json", "expr", "start", "rows", "sort", "fq", "fl", "defType", "df", "qf", "q.op", "q.alt", "rq", "collection", "timeAllowed", "shards.tolerant",
	"group.field", "facet.field", "facet.limit", "facet.pivot", "facet.range", "facet.query", "json.facet", "stats.field", "hl.fl",
}

func shownQuery(params solr.Params) string {
	var pairs []string
	length := 0
	add := func(pair string) (hasRoom bool) {
		if length += len(pair) + 1; length > maxShownText {
			pair = "…"
		}
		pairs = append(pairs, pair)
		return length <= maxShownText
	}
	for _, name := range searchParams {
		for _, value := range params[name] {
			if !add(name + "=" + shown(value, maxShownValue)) {
				return strings.Join(pairs, "&")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(searchParams, name) && !add(shown(name, maxShownName)) {
			break
		}
	}
	return strings.Join(pairs, "&")
}
