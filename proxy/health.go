package proxy

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

func (g *Gateway) health(r *request) *reply {
	params := solr.Params{}
	if err := params.ParseQuery(r.query); err != nil {
		return errorReply(nil, solr.Errorf(http.StatusBadRequest, "%v", err))
	}
	options := g.options.Load()
	required := slices.Clone(options.HealthCollections)
	for _, list := range params["collection"] {
		required = append(required, solr.SplitList(list, ',')...)
	}
	health := struct {
		router.Health
		Draining bool `json:"draining,omitempty"`
	}{options.Regions.Health(required, options.HealthAnywhere), g.draining.Load()}
	health.OK = health.OK && !health.Draining

	status := http.StatusOK
	if !health.OK {
		status = http.StatusServiceUnavailable
	}
	body, err := json.Marshal(health)
	if err != nil {
		return errorReply(nil, solr.Errorf(http.StatusInternalServerError, "%v", err))
	}
	return bodyReply(status, "application/json", append(body, '\n'))
}

// ready ignores Solr's state: a sidecar that failed with Solr would take its
// application out of service too.
func (g *Gateway) ready() *reply {
	if g.draining.Load() {
		return textReply(http.StatusServiceUnavailable, "draining")
	}
	select {
	case <-g.options.Load().Regions[0].Started():
		return textReply(http.StatusOK, "ok")
	default:
		return textReply(http.StatusServiceUnavailable, "starting")
	}
}
