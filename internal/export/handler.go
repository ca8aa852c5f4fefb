package export

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

const exportHandler = "/export"

// ErrNoPlainHandler means that the config leaves no way to see every document.
var ErrNoPlainHandler = errors.New("no request handler gives an unfiltered answer: add a solr.SearchHandler without appends, invariants or custom components")

// neutral overrides whatever a handler's defaults could do to an answer.
var neutral = solr.Params{
	"distrib": {"false"}, "shards": {""}, "defType": {"lucene"}, "fq": {""}, "start": {"0"},
	"timeAllowed": {"-1"}, "minExactCount": {strconv.Itoa(math.MaxInt32)}, "segmentTerminateEarly": {"false"},
	"wt": {"json"}, "indent": {"off"}, "omitHeader": {"false"}, "echoParams": {"none"},
	"enableElevation": {"false"}, "group": {"false"}, "facet": {"false"}, "stats": {"false"}, "hl": {"false"},
	"mlt": {"false"}, "expand": {"false"}, "terms": {"false"}, "spellcheck": {"false"}, "debug": {"false"}, "debugQuery": {"false"},
}

// PlainParams returns the parameters that make a PlainHandler answer with the
// selected documents of one core, in JSON. The caller adds fl, sort and rows.
func PlainParams(selection Selection) solr.Params {
	params := neutral.Clone()
	query := []string{"{!bool cache=false"}
	for i, clause := range selection {
		name := "solrgate.q" + strconv.Itoa(i)
		params.Set(name, clause)
		// A filter clause would go into the filterCache, whatever cache says.
		query = append(query, "must=$"+name)
	}
	params.Set("q", strings.Join(query, " ")+"}")
	return params
}

// PlainHandler returns the path of a search handler that does as PlainParams
// say, or "" if there is none.
func PlainHandler(config *cluster.Config) string {
	for _, path := range slices.Concat([]string{"/select"}, slices.Sorted(maps.Keys(config.Handlers))) {
		handler := config.Handlers[path]
		if handler == nil || !strings.HasPrefix(path, "/") || path == exportHandler {
			continue
		}
		if slices.Contains(handler.Components, "QueryComponent") && !slices.ContainsFunc(handler.Components, isCustom) && isPlain(handler.Layers) {
			return path
		}
	}
	return ""
}

// isExportPlain allows for the rq that makes /export what it is.
func isExportPlain(config *cluster.Config) bool {
	if config.Export == nil {
		return false
	}
	layers := config.Export.Layers
	layers.Invariants = layers.Invariants.Clone()
	delete(layers.Invariants, "rq")
	return isPlain(layers) && !slices.ContainsFunc(config.Export.Components, isCustom)
}

// isCustom picks a plugin's component, which may filter by anything.
func isCustom(class string) bool { return strings.Contains(class, ".") }

// isPlain reports whether a request can undo all in the layers that changes
// which documents come back, in what order or in what form.
func isPlain(layers cluster.Layers) bool {
	for _, name := range []string{"distrib", "shards", "defType", "start", "minExactCount", "wt", "group", "enableElevation"} {
		if layers.Invariants.Has(name) && layers.Invariants.Get(name) != neutral.Get(name) {
			return false
		}
	}
	applied := layers.Apply(neutral)
	alwaysOn := []string{"rq", "ids", "cursorMark", "json", "json.filter", "json.query", "json.wrf", "expr"}
	return !slices.ContainsFunc([]string{"q", "fl", "sort", "rows"}, layers.Invariants.Has) &&
		!slices.ContainsFunc(alwaysOn, applied.Has) &&
		strings.TrimSpace(strings.Join(applied["fq"], "")) == ""
}
