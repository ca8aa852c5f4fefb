package search

import (
	"errors"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Delegation says that Solr must answer a request itself.
type Delegation struct {
	// Reason comes from a fixed set of words, never from the request, so it is
	// fit for a header and for a metric's label.
	Reason string
	// Params are the effective parameters, as far as they were worked out.
	Params solr.Params
}

// reason is a Delegation.Reason on its way up as an error. Besides these, the
// name of a component or parameter that the gateway does not merge is one.
type reason string

const (
	reasonUnknownCollection reason = "unknown-collection"
	reasonConfigUnreadable  reason = "config-unreadable"
	reasonHandler           reason = "handler"
	reasonCustomComponent   reason = "custom-component"
	reasonInvariants        reason = "invariants"
	reasonCollectionsDiffer reason = "collections-differ"
	reasonStatistics        reason = "global-statistics"
	reasonNoUniqueKey       reason = "no-unique-key"
	reasonShardRefused      reason = "shard-refused"
	// reasonUnparsed covers every parameter that makes no sense to the gateway.
	// Solr then says what is wrong with it in its own words.
	reasonUnparsed reason = "unparsed"
)

func (r reason) Error() string { return "delegated: " + string(r) }

func (p *plan) delegation(err error) *Delegation {
	why := reasonUnparsed
	errors.As(err, &why)
	return &Delegation{Reason: string(why), Params: p.bestParams()}
}

// componentSwitches lists, for each of Solr's components that the gateway
// does not merge, the boolean parameter that wakes it.
var componentSwitches = map[string]string{
	"FacetComponent":        "facet",
	"MoreLikeThisComponent": "mlt",
	"HighlightComponent":    "hl",
	"StatsComponent":        "stats",
	"ExpandComponent":       "expand",
	"TermsComponent":        "terms",
	"SpellCheckComponent":   "spellcheck",
	"SuggestComponent":      "suggest",
	"TermVectorComponent":   "tv",
	"ClusteringComponent":   "clustering",
}

var (
	// delegatedWhenPresent change what the query component, or Solr around it,
	// puts in the reply.
	delegatedWhenPresent = []string{
		"cursorMark", "rq", "ids", "shards.qt", "shards.start", "shards.rows", "shards.purpose", "shard.keys",
		"maxHitsAllowed", "cpuAllowed", "memAllowed", "queryUUID", "_stateVer_", "ie",
		"stream.body", "stream.url", "stream.file",
	}
	delegatedWhenTrue = []string{"group", "isShard", "fsv", "segmentTerminateEarly", "canCancel", "echoHandler", "debugQuery"}
)

// checkFeatures returns the first active part of a request that the gateway
// does not merge.
func checkFeatures(handler *cluster.Handler, params solr.Params) error {
	hasQuery := false
	for _, class := range handler.Components {
		var err error
		switch param, known := componentSwitches[class]; {
		case known:
			err = checkOff(params, param, false)
		case class == "QueryComponent":
			hasQuery = true
		case class == "QueryElevationComponent":
			err = checkOff(params, "enableElevation", true)
		case class == "FacetModule", class == "DebugComponent":
			// These wake on json.facet and debug, which are checked regardless.
		default:
			err = reasonCustomComponent
		}
		if err != nil {
			return err
		}
	}
	if !hasQuery {
		return reasonHandler
	}
	for _, name := range delegatedWhenPresent {
		if params.Has(name) {
			return reason(name)
		}
	}
	for _, name := range delegatedWhenTrue {
		if err := checkOff(params, name, false); err != nil {
			return err
		}
	}
	for _, value := range params["debug"] {
		if value != "false" && value != "off" && value != "" {
			return reason("debug")
		}
	}
	return nil
}

func checkOff(params solr.Params, name string, absent bool) error {
	on, err := params.Bool(name, absent)
	if on {
		return reason(name)
	}
	return err
}
