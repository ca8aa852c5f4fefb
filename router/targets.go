package router

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Target is one shard of a request, with the replicas that may answer for it.
type Target struct {
	// Name is the shard's. Collection is nil if there is no such shard.
	Name       string
	Collection *cluster.Collection
	// Replicas are in the order in which to try them, and empty if none is
	// active.
	Replicas []*cluster.Replica
	// Listed is the item of the shards parameter, if that gave URLs.
	Listed string
}

// StartingWith returns the target with that replica first. Later phases go to
// the replica that answered the first, whose index they must agree with.
func (t Target) StartingWith(replica *cluster.Replica) Target {
	if i := slices.Index(t.Replicas, replica); i > 0 {
		t.Replicas = slices.Concat(t.Replicas[i:], t.Replicas[:i])
	}
	return t
}

// Targets returns the shards that a request covers, each once, sorted by
// shard name and then collection. An error means that Solr must be asked what
// the parameters mean.
func (v *View) Targets(params solr.Params) ([]Target, error) {
	if len(v.Collections) == 0 {
		return nil, ErrUnknownCollection
	}
	order, err := v.replicaOrder(params)
	if err != nil {
		return nil, err
	}
	var targets []Target
	if params.Has("shards") {
		targets, err = v.listedTargets(params.Get("shards"))
	} else {
		targets, err = v.routedTargets(params)
	}
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, errors.New("no shard is selected")
	}
	slices.SortStableFunc(targets, compareTargets)
	// Asking one shard twice would count its documents twice.
	targets = slices.CompactFunc(targets, func(a, b Target) bool { return compareTargets(a, b) == 0 })
	for _, target := range targets {
		order.sort(target.Replicas)
	}
	return targets, nil
}

func compareTargets(a, b Target) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.collectionName(), b.collectionName()))
}

func (t Target) collectionName() string {
	if t.Collection == nil {
		return ""
	}
	return t.Collection.Name
}

func (v *View) routedTargets(params solr.Params) ([]Target, error) {
	var targets []Target
	for _, collection := range v.Collections {
		shards := collection.ActiveShards()
		if params.Has("_route_") {
			var err error
			if shards, err = collection.Route(params.Get("_route_")); err != nil {
				return nil, err
			}
		}
		for _, shard := range shards {
			targets = append(targets, shardTarget(shard))
		}
	}
	return targets, nil
}

func shardTarget(shard *cluster.Shard) Target {
	active := slices.DeleteFunc(slices.Clone(shard.Replicas), func(r *cluster.Replica) bool { return !r.Active })
	return Target{Name: shard.Name, Collection: shard.Collection, Replicas: active}
}

// listedTargets reads the shards parameter: a comma adds a shard, and a pipe
// gives a substitute for the URL before it.
func (v *View) listedTargets(list string) ([]Target, error) {
	var targets []Target
	for _, item := range solr.SplitList(list, ',') {
		if !strings.Contains(item, "/") {
			targets = append(targets, v.namedTargets(item)...)
			continue
		}
		target := Target{Listed: item}
		var first *cluster.Replica
		for _, url := range solr.SplitList(item, '|') {
			replica := v.Map.ReplicaAt(strings.TrimSpace(url))
			if replica == nil {
				return nil, errors.New("shards names a URL that is not a known core")
			}
			target.Replicas = append(target.Replicas, replica)
			if first == nil || replica.URL < first.URL {
				first = replica
			}
		}
		if first == nil {
			return nil, errors.New("shards has an item with no URL")
		}
		target.Name, target.Collection = first.Shard.Name, first.Shard.Collection
		targets = append(targets, target)
	}
	return targets, nil
}

// namedTargets finds a shard name in each collection of the view. Solr looks
// only in the one whose core the request happened to reach.
func (v *View) namedTargets(name string) []Target {
	var targets []Target
	for _, collection := range v.Collections {
		if shard := collection.Shard(name); shard != nil {
			targets = append(targets, shardTarget(shard))
		}
	}
	if targets == nil {
		return []Target{{Name: name}}
	}
	return targets
}

// CheckShards refuses a caller's shards parameter that names a host outside
// the cluster. It applies to delegated requests too, since Solr's own check
// is often switched off.
func (v *View) CheckShards(params solr.Params) *solr.Error {
	for _, list := range params["shards"] {
		for _, item := range solr.SplitList(list, ',') {
			if !strings.Contains(item, "/") {
				continue
			}
			for _, url := range solr.SplitList(item, '|') {
				if url = strings.TrimSpace(url); v.Map.ReplicaAt(url) == nil && !v.Map.HasNodeOf(url) {
					return solr.Errorf(http.StatusForbidden,
						"The 'shards' parameter value '%s' contained value(s) not allowed: URL %s is not on a known node of the cluster", list, url)
				}
			}
		}
	}
	return nil
}

// URLs joins the replicas' URLs with pipes, each followed by suffix.
func (t Target) URLs(suffix string) string {
	urls := make([]string, len(t.Replicas))
	for i, replica := range t.Replicas {
		urls[i] = replica.URL + suffix
	}
	return strings.Join(urls, "|")
}

// NoReplicaError is Solr's error for a target without an active replica.
func NoReplicaError(t Target) *solr.Error {
	return solr.Errorf(http.StatusServiceUnavailable, "no active servers hosting shard: %s", t.Name)
}
