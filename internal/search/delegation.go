package search

import (
	"errors"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// Delegation says that Solr must answer a request itself.
type Delegation struct {
	Reason Reason
	// Params are the effective parameters, as far as they were worked out.
	Params solr.Params

	plan *plan
}

// Reason says why a request is delegated. It comes from a fixed set of words,
// never from the request, so it is fit for a header and for a metric's label.
// Within this package it travels as an error.
type Reason string

// Besides these, the name of a parameter that the gateway does not act on is a
// reason.
const (
	ReasonUnknownCollection Reason = "unknown-collection"
	ReasonConfigUnreadable  Reason = "config-unreadable"
	ReasonHandler           Reason = "handler"
	reasonCustomComponent   Reason = "custom-component"
	reasonInvariants        Reason = "invariants"
	ReasonCollectionsDiffer Reason = "collections-differ"
	ReasonStatistics        Reason = "global-statistics"
	reasonNoUniqueKey       Reason = "no-unique-key"
	ReasonRollout           Reason = "rollout"
	reasonJSONFacet         Reason = "json.facet"
	reasonElevation         Reason = "elevation"
	ReasonShardRefused      Reason = "shard-refused"
	// ReasonUnparsed covers every parameter that makes no sense to the gateway.
	// Solr then says what is wrong with it in its own words.
	ReasonUnparsed Reason = "unparsed"
)

func (r Reason) Error() string { return "delegated: " + string(r) }

func (p *plan) delegation(err error) *Delegation {
	why := ReasonUnparsed
	errors.As(err, &why)
	return &Delegation{Reason: why, Params: p.bestParams(), plan: p}
}

// componentSwitches lists, for each of Solr's components that the gateway
// does not merge, the boolean parameter that wakes it.
var componentSwitches = map[string]string{
	"MoreLikeThisComponent": "mlt",
	"TermsComponent":        "terms",
	"SuggestComponent":      "suggest",
	"TermVectorComponent":   "tv",
	"ClusteringComponent":   "clustering",
}

var (
	// delegatedWhenPresent change what the query component, or Solr around it,
	// puts in the reply.
	delegatedWhenPresent = []string{
		"rq", "ids", "shards.qt", "shards.start", "shards.rows", "shards.purpose", "shard.keys",
		"maxHitsAllowed", "cpuAllowed", "memAllowed", "queryUUID", "_stateVer_", "ie",
		"stream.body", "stream.url", "stream.file",
	}
	delegatedWhenTrue = []string{"group", "isShard", "fsv", "segmentTerminateEarly", "canCancel", "echoHandler"}
)

// checkFeatures returns the first active part of a request that the gateway
// does not merge.
func (p *plan) checkFeatures() error {
	params, hasQuery := p.params, false
	for _, class := range p.handler.Components {
		var err error
		switch param, known := componentSwitches[class]; {
		case known:
			err = checkOff(params, param, false)
		case class == "QueryComponent":
			hasQuery = true
		case class == "QueryElevationComponent":
			p.mayElevate, err = params.Bool("enableElevation", true)
		case slices.ContainsFunc(features, func(f feature) bool { return f.class == class }):
		default:
			err = reasonCustomComponent
		}
		if err != nil {
			return err
		}
	}
	if !hasQuery {
		return ReasonHandler
	}
	for _, name := range delegatedWhenPresent {
		if params.Has(name) {
			return Reason(name)
		}
	}
	for _, name := range delegatedWhenTrue {
		if err := checkOff(params, name, false); err != nil {
			return err
		}
	}
	return nil
}

func checkOff(params solr.Params, name string, absent bool) error {
	on, err := params.Bool(name, absent)
	if on {
		return Reason(name)
	}
	return err
}
