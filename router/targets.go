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
	// Name and Collection are the shard's.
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

// ErrUnknownCollection means that a view has no collections.
var ErrUnknownCollection = errors.New("unknown collection")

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

// likelyTargets is for a request that Solr may have to make sense of.
func (v *View) likelyTargets(params solr.Params) []Target {
	targets, err := v.Targets(params)
	if err != nil {
		targets, _ = v.Targets(nil)
	}
	return targets
}

func compareTargets(a, b Target) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Collection.Name, b.Collection.Name))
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
		targets = slices.Grow(targets, len(shards))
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
	for _, item := range distinctItems(list, ',') {
		if isURL(item) {
			target, err := v.urlTarget(item)
			if err != nil {
				return nil, err
			}
			targets = append(targets, target)
			continue
		}
		// Solr looks only in the collection whose core the request happened to reach.
		before := len(targets)
		for _, collection := range v.Collections {
			if shard := collection.Shard(item); shard != nil {
				targets = append(targets, shardTarget(shard))
			}
		}
		if len(targets) == before {
			return nil, errors.New("shards names a shard that does not exist")
		}
	}
	return targets, nil
}

var errUnknownCore = errors.New("shards has a URL that is not a known core")

func (v *View) urlTarget(item string) (Target, error) {
	target := Target{Listed: item}
	for _, url := range distinctItems(item, '|') {
		replica := v.Map.ReplicaAt(strings.TrimSpace(url))
		if replica == nil {
			return Target{}, errUnknownCore
		}
		target.Replicas = append(target.Replicas, replica)
	}
	// The same one, however the caller has shuffled them.
	shard := slices.MinFunc(target.Replicas, func(a, b *cluster.Replica) int { return strings.Compare(a.URL, b.URL) }).Shard
	target.Name, target.Collection = shard.Name, shard.Collection
	return target, nil
}

func isURL(item string) bool { return strings.Contains(item, "/") }

func distinctItems(list string, separator byte) []string {
	items := solr.SplitList(list, separator)
	slices.Sort(items)
	return slices.Compact(items)
}

// CheckShards refuses a shards parameter that names a host outside the
// cluster. It applies to delegated requests too, since Solr's own check is
// often switched off. The error does not repeat the value, into which a macro
// may have put a part of the config.
func (v *View) CheckShards(params solr.Params) *solr.Error {
	isForeign := func(url string) bool {
		return !v.Map.HasNodeOf(strings.TrimSpace(url)) && v.Map.ReplicaAt(strings.TrimSpace(url)) == nil
	}
	for _, list := range params["shards"] {
		for _, item := range distinctItems(list, ',') {
			if isURL(item) && slices.ContainsFunc(distinctItems(item, '|'), isForeign) {
				return solr.Errorf(http.StatusForbidden,
					"The 'shards' parameter contained value(s) not allowed: a URL is not on a known node of the cluster")
			}
		}
	}
	return nil
}

// NamesOnlyIndexes reports whether each URL of a shards parameter ends at a
// core or collection of the cluster, and not at some other path of a node.
func (v *View) NamesOnlyIndexes(list string) bool {
	for _, url := range solr.SplitList(strings.ReplaceAll(list, "|", ","), ',') {
		url = strings.TrimSuffix(strings.TrimSpace(url), "/")
		if !isURL(url) || v.Map.ReplicaAt(url) != nil {
			continue
		}
		node, name, _ := strings.CutLast(url, "/")
		if v.Map.Resolve(name) == nil || !slices.ContainsFunc(v.Map.Nodes, func(n *cluster.Node) bool { return n.IsAt(node) }) {
			return false
		}
	}
	return true
}

// URLs joins the replicas' URLs with pipes, each followed by suffix.
func (t Target) URLs(suffix string) string {
	urls := make([]string, len(t.Replicas))
	for i, replica := range t.Replicas {
		urls[i] = replica.URL + suffix
	}
	return strings.Join(urls, "|")
}
