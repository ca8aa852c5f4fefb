package proxy

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// authorize refuses what the gateway's own settings forbid. params are the
// effective ones, and isCertain means that Solr will see no others. No error
// quotes them, since a macro can copy a part of the config into any.
func (c *call) authorize(ctx context.Context, view *router.View, params solr.Params, isCertain bool) *solr.Error {
	if refusal := c.home.CheckShards(c.params); refusal != nil {
		return refusal
	}
	if !c.options.ReadOnly {
		if c.options.WritesUndecided && !c.isRead && c.kind != inspecting {
			return solr.PastLimit(http.StatusForbidden, "writes",
				"there are several regions, and nothing says which of them get writes: start the gateway with --writes all or --writes local")
		}
		return nil
	}
	var why string
	switch {
	case !c.kind.onlyReads():
		why = "this method and path are not those of a search"
	case !isCertain:
		why = "some parameters cannot be read, so they cannot be checked"
	default:
		why = cmp.Or(c.writesBy(ctx, view, params), c.reachesOutBy(params))
	}
	if why == "" {
		return nil
	}
	return solr.PastLimit(http.StatusForbidden, "read_only", "only searches are allowed, and %s", why)
}

// isReadOtherwise picks the parameters that change how Solr reads the others: ie
// sets their charset, and isShard leaves their macros as they stand.
func isReadOtherwise(params solr.Params) bool {
	isForeign := func(charset string) bool { return !strings.EqualFold(charset, "utf-8") }
	return slices.ContainsFunc(params["ie"], isForeign) || params.Mention("isShard") && params.HasMacro()
}

// isParam allows for a prefix, by which [subquery], spellcheck.collateParam and
// /stream hand parameters on to requests of their own.
func isParam(name, param string) bool {
	rest, found := strings.CutSuffix(name, param)
	return found && (rest == "" || strings.HasSuffix(rest, "."))
}

func isAnyParam(name string, params []string) bool {
	return slices.ContainsFunc(params, func(param string) bool { return isParam(name, param) })
}

func isParamBelow(name, root string) bool {
	return strings.HasPrefix(name, root) || strings.Contains(name, "."+root)
}

// contentStreams are named in full, since f.stream.* are about a field.
var contentStreams = []string{"stream.body", "stream.file", "stream.url", "stream.contentType"}

// rebuilding are the parameters with which a search rewrites a dictionary, or
// /get syncs a core with others.
var rebuilding = []string{
	"spellcheck.build", "spellcheck.reload", "suggest.build", "suggest.buildAll", "suggest.reload", "suggest.reloadAll", "getVersions",
}

// writesBy says how parameters make a request to a reading path change Solr, or
// returns "".
func (c *call) writesBy(ctx context.Context, view *router.View, params solr.Params) string {
	for name, values := range params {
		switch {
		case isAnyParam(name, contentStreams):
			return "stream.* is not"
		case isParam(name, "qt") && slices.ContainsFunc(values, func(qt string) bool { return !c.isHarmlessQt(ctx, view, qt) }):
			return "qt or shards.qt names something other than a search handler"
		case name == "action" && (c.handler == "/admin/ping" || c.handler == "/stream"):
			return "an action on the health check or on a daemon is not"
		case name == "expr" && c.kind == streaming:
			if slices.ContainsFunc(values, func(expr string) bool { return c.expressionMayWrite(ctx, view, expr) }) {
				return "the expression has a function or parameter that is not known only to read"
			}
		case isAnyParam(name, rebuilding):
			if on, err := params.Bool(name, false); on || err != nil {
				return "building, reloading or syncing is not"
			}
		}
	}
	return ""
}

// isHarmlessQt allows for old clients, whose qt has no slash. Solr ignores that
// wherever /select is a handler of its own.
func (c *call) isHarmlessQt(ctx context.Context, view *router.View, qt string) bool {
	config := configOf(ctx, view)
	if config == nil {
		return qt == "/select"
	}
	return config.Handlers[qt] != nil || qt == c.handler || !strings.HasPrefix(qt, "/") && config.Handlers["/select"] != nil
}

// reachesOutBy says how parameters could make Solr call another host or path,
// or returns "".
func (c *call) reachesOutBy(params solr.Params) string {
	hasSubquery := params.Mention("[subquery")
	for name, values := range params {
		switch {
		case name == "shards":
			if slices.ContainsFunc(values, func(list string) bool { return !c.home.NamesOnlyIndexes(list) }) {
				return "shards has a URL that is not of a core or collection"
			}
		case isParam(name, "shards"), isAddressName(name):
			return "naming other hosts is not"
		case hasSubquery && (strings.HasSuffix(name, ".json") || strings.Contains(name, ".json.")):
			return "a subquery's JSON request cannot be checked"
		case slices.ContainsFunc(values, namesAddress):
			return "a join through zkHost or solrUrl is not"
		}
	}
	if (hasSubquery || c.kind == streaming) && params.HasMacro() {
		return "a macro that Solr would expand later cannot be checked"
	}
	return ""
}

func isAddressName(name string) bool { return isParam(name, "zkHost") || isParam(name, "solrUrl") }

var (
	address       = regexp.MustCompile(`(?:zkHost|solrUrl)\W*[=:]`)
	unicodeEscape = regexp.MustCompile(`\\+u([0-9a-fA-F]{4})`)
)

// namesAddress looks for a local parameter of a cross-collection join, however
// deep within quoted queries and JSON it is escaped.
func namesAddress(value string) bool {
	// No real query has escapes within escapes this deep.
	for depth := 0; unicodeEscape.MatchString(value); depth++ {
		if depth == 4 {
			return true
		}
		value = unicodeEscape.ReplaceAllStringFunc(value, func(escape string) string {
			code, _ := strconv.ParseUint(escape[len(escape)-4:], 16, 16)
			return string(rune(code))
		})
	}
	return strings.Contains(value, "{") && address.MatchString(strings.ReplaceAll(value, `\`, ""))
}
