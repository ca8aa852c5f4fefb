package cluster

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// neutral overrides whatever a handler's defaults could do to an answer.
var neutral = solr.Params{
	"distrib": {"false"}, "shards": {""}, "defType": {"lucene"}, "fq": {""}, "start": {"0"},
	"timeAllowed": {"-1"}, "minExactCount": {strconv.Itoa(math.MaxInt32)}, "segmentTerminateEarly": {"false"},
	"wt": {"json"}, "indent": {"off"}, "omitHeader": {"false"}, "echoParams": {"none"},
	"enableElevation": {"false"}, "group": {"false"}, "facet": {"false"}, "stats": {"false"}, "hl": {"false"},
	"mlt": {"false"}, "expand": {"false"}, "terms": {"false"}, "spellcheck": {"false"}, "debug": {"false"}, "debugQuery": {"false"},
}

// NeutralParams returns what a request that the gateway writes itself, for one
// core and in JSON, starts from.
func NeutralParams() solr.Params { return neutral.Clone() }

// PlainHandler returns the path of a search handler that, given NeutralParams,
// answers a query unfiltered, or "" if there is none.
func (c *Config) PlainHandler() string {
	for _, path := range slices.Concat([]string{"/select"}, slices.Sorted(maps.Keys(c.Handlers))) {
		handler := c.Handlers[path]
		if handler == nil || !strings.HasPrefix(path, "/") || path == "/export" {
			continue
		}
		if slices.Contains(handler.Components, "QueryComponent") && !slices.ContainsFunc(handler.Components, isCustom) && isPlain(handler.Layers) {
			return path
		}
	}
	return ""
}

// IsExportPlain says the same of /export, allowing for the rq that makes it what it is.
func (c *Config) IsExportPlain() bool {
	if c.Export == nil {
		return false
	}
	layers := c.Export.Layers
	layers.Invariants = layers.Invariants.Clone()
	delete(layers.Invariants, "rq")
	return isPlain(layers) && !slices.ContainsFunc(c.Export.Components, isCustom)
}

// isCustom picks a plugin's component, which may filter by anything.
func isCustom(class string) bool { return strings.Contains(class, ".") }

// isPlain reports whether a request can undo all in the layers that changes
// which documents come back, in what order or in what form.
func isPlain(layers Layers) bool {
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
