package search

import (
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// effectiveParams returns the parameters that Solr's components would see. The
// steps are in Solr's order: a JSON request's "params", the config's layers,
// macros, and last the rest of the JSON request. With an error, it returns
// them as far as it got.
func effectiveParams(request solr.Params, layers cluster.Layers) (solr.Params, error) {
	request, err := withJSONParams(request)
	if err != nil {
		return nil, err
	}
	params := layers.Apply(request)
	if params.Get("useParams") != "" {
		params.Set("useParams", "")
	}
	if expandsMacros(params) {
		if params, err = params.ExpandMacros(params); err != nil {
			return nil, err
		}
	}
	return params, applyJSONRequest(params)
}

func expandsMacros(params solr.Params) bool {
	return !params.Has("expandMacros") || params.Get("expandMacros") == "true"
}
