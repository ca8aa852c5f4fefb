package router

import (
	"errors"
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
func (v *View) standaloneStops(d Delegation, targets []Target) ([]stop, error) {
	shards := v.Collections[0].Shards
	isSharded := len(v.Collections) > 1 || len(shards) > 1
	replicas := v.entryReplicas(d, targets)
	switch {
	case d.IsRead:
		var err error
		if d.Exchange.Query, err = v.withShards(d, isSharded); err != nil {
			return nil, solr.Errorf(http.StatusBadRequest, "%v", err)
		}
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

// withShards returns a read's query string with the cores to search.
func (v *View) withShards(d Delegation, isSharded bool) (string, error) {
	if distributed, _ := d.Params.Bool("distrib", isSharded || d.Params.Has("shards")); !distributed {
		return d.Exchange.Query, nil
	}
	if d.Params == nil {
		return "", errors.New("the parameters must be well-formed UTF-8, for the gateway to tell which shards they mean")
	}
	targets, err := v.Targets(d.Params)
	if errors.Is(err, errUnknownCore) {
		return d.Exchange.Query, nil // It is on a known node, so Solr can follow it.
	}
	if err != nil {
		return "", err
	}
	items := make([]string, len(targets))
	for i, target := range targets {
		items[i] = target.URLs("")
	}
	// Solr reads the first value of a parameter.
	return "shards=" + url.QueryEscape(strings.Join(items, ",")) + "&" + d.Exchange.Query, nil
}
