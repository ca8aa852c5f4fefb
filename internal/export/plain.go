package export

import (
	"errors"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// ErrNoPlainHandler means that the config leaves no way to see every document.
var ErrNoPlainHandler = errors.New("no request handler gives an unfiltered answer: add a solr.SearchHandler without appends, invariants or custom components")

// PlainParams returns the parameters that make a plain handler answer with the
// selected documents of one core, in JSON. The caller adds fl, sort and rows.
func PlainParams(selection Selection) solr.Params {
	params := cluster.NeutralParams()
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
