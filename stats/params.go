package stats

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// These are the parameters that ask a shard for its share, or for its print of the query.

// Values of shards.purpose. Fetching an empty list of ids is the cheapest
// request for which a shard parses a query.
const purposeGet, purposeFields = "32768", "64"

// queryParams ask for the query's statistics. They name the uniqueKey, so that only an
// empty shard has nothing to say.
func (g *gathering) queryParams(collection *cluster.Collection) solr.Params {
	params := g.Params.Clone()
	params.Set("shards.purpose", purposeGet)
	params.Set(fieldNamesKey, g.Schemas[collection].UniqueKey)
	return params
}

// namesParams ask for terms and fields by name, with no query to parse.
func (g *gathering) namesParams(collection *cluster.Collection, terms, fields []string) string {
	params := g.queryParams(collection)
	for _, name := range scoringParams {
		if params.Has(name) {
			params.Set(name, "")
		}
	}
	params.Set("defType", "lucene")
	params.Set("q", "*:*")
	params.Set(termNamesKey, strings.Join(terms, "!"))
	params.Set(fieldNamesKey, strings.Join(fields, "!"))
	return params.Encode()
}

// printOnlyParams ask for the parsed query and nothing else.
func (g *gathering) printOnlyParams() string {
	params := g.withPrint(g.Params.Clone())
	params.Set("shards.purpose", purposeFields)
	params.Set("ids", "")
	return params.Encode()
}

// withPrint asks for the parsed query, and for the functions as parsed filters.
func (g *gathering) withPrint(params solr.Params) solr.Params {
	params.Set("debug", "query")
	// As the outermost parser, {!boost} adds its function as an object that Solr may fail to write.
	if local, _, _ := solr.LocalParams(params.Get("q"), params); local.Get("type") == "boost" && cmp.Or(params.Get("defType"), "lucene") == "lucene" {
		params.Set("solrgate.q", params.Get("q"))
		params.Set("q", "{!bool must=$solrgate.q}")
	}
	filters := make([]string, len(g.Needs.functions))
	for i, function := range g.Needs.functions {
		name := "solrgate.function" + strconv.Itoa(i)
		params.Set(name, function)
		filters[i] = "{!query defType=func v=$" + name + "}"
	}
	if len(filters) > 0 {
		params.Set("fq", filters...)
	}
	return params
}
