package router

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
)

// standaloneStops readdresses a request for Solr without ZooKeeper, which
// knows cores and not collections. A search must be told its shards, or it
// would answer from one core as if that were all.
func (v *View) standaloneStops(d Delegation) ([]stop, error) {
	shards := v.Collections[0].Shards
	isSharded := len(v.Collections) > 1 || len(shards) > 1
	replicas := v.entryReplicas(d)
	switch {
	case d.IsRead:
		distributed, _ := d.Params.Bool("distrib", isSharded || d.Params.Has("shards"))
		if !distributed {
			break
		}
		targets, err := v.Targets(d.Params)
		if err != nil && d.Params.Has("shards") {
			break // They are URLs on known nodes, which Solr can follow.
		}
		if err != nil {
			return nil, solr.Errorf(http.StatusBadRequest, "%v", err)
		}
		list, listErr := shardsParam(targets)
		if listErr != nil {
			return nil, listErr
		}
		// Solr reads the first value of a parameter.
		d.Exchange.Query = "shards=" + url.QueryEscape(list) + "&" + d.Exchange.Query
	case !isSharded:
		// Followers copy the leader, so a write to one of them would be lost.
		replicas = slices.DeleteFunc(slices.Clone(shards[0].Replicas), func(r *cluster.Replica) bool {
			return !r.Leader && len(shards[0].Replicas) > 1
		})
	case d.Exchange.Method != http.MethodGet && d.Exchange.Method != http.MethodHead || !isSameOnEveryCore(d.Handler):
		return nil, solr.Errorf(http.StatusBadRequest,
			"%s is a static list of shards, which only the gateway knows: send %s to each core itself", d.Name, d.Handler)
	}
	stops := make([]stop, len(replicas))
	for i, replica := range replicas {
		stops[i] = stop{replica.Node, d.Exchange}
		stops[i].exchange.Path = transport.Prefix + "/" + replica.Core + (&url.URL{Path: d.Handler}).EscapedPath()
	}
	return stops, nil
}

// isSameOnEveryCore lists what one core can answer for a whole collection.
func isSameOnEveryCore(handler string) bool {
	return slices.ContainsFunc([]string{"/schema", "/config", "/analysis/", "/admin/ping", "/admin/system", "/admin/file"},
		func(prefix string) bool { return strings.HasPrefix(handler, prefix) })
}

func shardsParam(targets []Target) (string, *solr.Error) {
	items := make([]string, len(targets))
	for i, target := range targets {
		if len(target.Replicas) == 0 {
			return "", NoReplicaError(target)
		}
		items[i] = target.URLs("")
	}
	return strings.Join(items, ","), nil
}
