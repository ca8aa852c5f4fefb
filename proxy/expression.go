package proxy

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// readingFunctions are those of Solr's streaming expressions that only read the
// cluster. It is a list of what is allowed because plugins can add any other.
var readingFunctions = strings.Fields(`
	search facet facet2D drill stats timeseries random knnSearch significantTerms nodes gatherNodes shortestPath scoreNodes
	cartesianProduct complement fetch hashJoin having innerJoin intersect leftOuterJoin outerHashJoin list plist merge null
	parallel reduce rollup hashRollup select shuffle sort top unique tuple echo group distinct
	count countDist sum min max avg std per missing
	abs add and ceil coalesce concat div eor eq floor gt gteq if isNull log log10 lt lteq matches mod mult not notNull or
	pow raw replace round sqrt sub upper lower trim split year month day hour minute second epoch`)

var (
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	called = regexp.MustCompile(`([^\s,=()]*)\s*\(`)
	// Java trims control characters too.
	named      = regexp.MustCompile(`([\w.-]+)[\x00- ]*=`)
	plainValue = regexp.MustCompile(`^\s*(?:"([\w/.-]*)"|([\w/.-]*))\s*[,)]`)
	// Solr's parser has its own ideas of where a quote ends, so these are looked
	// for within quotes too.
	writing = regexp.MustCompile(`\b(?:update|delete|commit|daemon|executor|eval|topic|jdbc|sql|train|features|model|classify|cat)\s*\(`)
)

// unknownValue stands for one that is not a plain word or path. It is neither a
// handler nor a boolean, so it is refused wherever the value matters.
const unknownValue = "/?"

// expressionMayWrite errs on the side of yes.
func (c *call) expressionMayWrite(ctx context.Context, view *router.View, expr string) bool {
	unquoted := quoted.ReplaceAllString(expr, `""`)
	// Solr takes comments out first, which could join two words into one.
	if writing.MatchString(expr) || strings.Contains(expr, "/*") || strings.ContainsAny(unquoted, "#`") {
		return true
	}
	for _, call := range called.FindAllStringSubmatch(unquoted, -1) {
		if call[1] != "" && !slices.Contains(readingFunctions, call[1]) {
			return true
		}
	}
	params := solr.Params{}
	for _, at := range named.FindAllStringSubmatchIndex(expr, -1) {
		name, value := expr[at[2]:at[3]], unknownValue
		if plain := plainValue.FindStringSubmatch(expr[at[1]:]); plain != nil {
			value = plain[1] + plain[2]
		}
		if name == "path" { // Later versions of Solr take it in place of qt.
			name, value = "qt", "/"+strings.TrimPrefix(value, "/")
		}
		switch {
		case isParam(name, "shards"), isParam(name, "json"), isParamBelow(name, "json."), isAddressName(name), isParam(name, "expr"):
			return true
		case name != "qt" || value != "/export" && value != "/select":
			params[name] = append(params[name], value)
		}
	}
	return c.writesBy(ctx, view, params) != ""
}
