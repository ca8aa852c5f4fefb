package solr

import (
	"slices"
	"strings"
)

// MaxLocalParams is where readers of NestedLocalParams give up on a request made of little else.
const MaxLocalParams = 2000

var plainParsers = strings.Fields(`bbox bool boost child collapse dismax edismax field filters frange func fuzzy geofilt
	graph hash_range join knn lucene maxscore parent prefix query rank raw simple switch term terms vectorSimilarity`)

// ParsesWithoutIndex reports whether a parser is one of Solr's own whose query depends on the
// request and the schema alone, and takes its statistics from the searcher.
func ParsesWithoutIndex(parser string) bool { return slices.Contains(plainParsers, parser) }
