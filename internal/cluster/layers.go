package cluster

import (
	"maps"

	"github.com/solrgate/solrgate/internal/solr"
)

// Layers are the parameters that a config puts around a request's own.
type Layers struct{ Defaults, Appends, Invariants solr.Params }

// Apply returns the request's parameters as the handler sees them.
func (l Layers) Apply(request solr.Params) solr.Params {
	applied := overlay(request, l.Defaults)
	for name, values := range l.Appends {
		applied.Add(name, values...)
	}
	maps.Copy(applied, l.Invariants)
	return applied
}

// ParamSets are the named sets of params.json.
type ParamSets map[string]Layers

// Apply puts the sets of a useParams list on top of layers. Like Solr, it
// stops at the first unknown name.
func (s ParamSets) Apply(useParams string, layers Layers) Layers {
	for _, name := range solr.SplitList(useParams, ',') {
		set, found := s[name]
		if !found {
			break
		}
		layers = Layers{
			Defaults:   overlay(set.Defaults, layers.Defaults),
			Appends:    concat(set.Appends, layers.Appends),
			Invariants: concat(set.Invariants, layers.Invariants),
		}
	}
	return layers
}

// overlay returns the parameters of top, and those of bottom that top lacks.
func overlay(top, bottom solr.Params) solr.Params {
	merged := make(solr.Params, len(top)+len(bottom))
	maps.Copy(merged, bottom)
	maps.Copy(merged, top)
	return merged
}

func concat(first, second solr.Params) solr.Params {
	merged := first.Clone()
	for name, values := range second {
		merged.Add(name, values...)
	}
	return merged
}
