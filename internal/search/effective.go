package search

import (
	"context"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Effective returns a request's parameters as Solr will see them, or as far as
// they could be worked out. isCertain means that Solr will see no others.
func Effective(ctx context.Context, view *router.View, request Request) (params solr.Params, isCertain bool) {
	config := &cluster.Config{}
	if len(view.Collections) > 0 {
		if known, err := view.Config(ctx, view.Collections[0]); err == nil {
			config = known
		}
	}
	params, _, err := applyConfig(config, request)
	if params == nil {
		return request.Params, false
	}
	// A macro may stand for anything in a config that is not known.
	isConfigKnown := config.Handlers[request.Handler] != nil
	return params, err == nil && (isConfigKnown || !request.Params.HasMacro())
}

func applyConfig(config *cluster.Config, request Request) (params solr.Params, layers cluster.Layers, err error) {
	sets := request.Params.Get("useParams")
	if strings.Count(sets, ",") > maxListItems {
		return nil, layers, Reason("useParams")
	}
	if handler := config.Handlers[request.Handler]; handler != nil {
		layers = handler.Layers
	}
	layers = config.ParamSets.Apply(sets, layers)
	params, err = effectiveParams(request.Params, layers)
	return params, layers, err
}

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
