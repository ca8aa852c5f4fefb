package router

import (
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
)

// Health says what the region can serve. It is the body of /health.
type Health struct {
	OK     bool   `json:"ok"`
	Region string `json:"region"`
	// ZKConnected is false while the topology cannot be read.
	ZKConnected bool `json:"zkConnected"`
	// Whole counts the collections that have a healthy replica of every shard.
	Whole int `json:"wholeCollections"`
	// Trouble lists, by collection, the shards that have none.
	Trouble map[string][]string `json:"shardsDown,omitempty"`
	// Unknown lists the required names that are not in the cluster.
	Unknown []string `json:"unknownCollections,omitempty"`
}

// Health is OK when some collection can be served whole, and so can all of
// the required collections and aliases. It makes no call to Solr.
func (r *Router) Health(required []string) Health {
	current := r.watcher.Map()
	health := Health{Region: r.options.Region, ZKConnected: current.Connected, Trouble: map[string][]string{}}
	for name, collection := range current.Collections {
		if down := shardsDown(collection); down != nil {
			health.Trouble[name] = down
		} else {
			health.Whole++
		}
	}
	health.OK = health.Whole > 0
	for _, name := range required {
		collections := current.Resolve(name)
		if collections == nil {
			health.OK = false
			health.Unknown = append(health.Unknown, name)
		}
		for _, collection := range collections {
			health.OK = health.OK && shardsDown(collection) == nil
		}
	}
	return health
}

func shardsDown(collection *cluster.Collection) (names []string) {
	for _, shard := range collection.ActiveShards() {
		if !slices.ContainsFunc(shard.Replicas, (*cluster.Replica).Healthy) {
			names = append(names, shard.Name)
		}
	}
	return names
}
