package router

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

// Health says what a region can serve. It is the body of /health.
type Health struct {
	OK     bool   `json:"ok"`
	Region string `json:"region"`
	// ZKConnected is false while the topology cannot be read.
	ZKConnected bool `json:"zkConnected"`
	IsDrained   bool `json:"drained,omitempty"`
	// Whole counts the collections that can be served.
	Whole int `json:"wholeCollections"`
	// Trouble lists, by collection, the shards whose replicas are all down.
	Trouble map[string][]string `json:"shardsDown,omitempty"`
	// Failing lists the collections for which the region's breaker is open.
	Failing []string `json:"failingCollections,omitempty"`
	// Avoided gives, by core, why a replica gets less than its share.
	Avoided map[string]string `json:"replicasAvoided,omitempty"`
	// Unknown lists the required names that are not in the cluster.
	Unknown []string `json:"unknownCollections,omitempty"`
	// Others are the regions to fall back on.
	Others []Health `json:"fallback,omitempty"`
}

// Health is OK when some collection can be served whole, and so can each of the
// required collections and aliases: by the home region or, if anywhere is set,
// by any. It makes no call to Solr.
func (rs Regions) Health(required []string, anywhere bool) Health {
	views := make([]*View, len(rs))
	all := make([]Health, len(rs))
	for i, r := range rs {
		views[i] = r.ownView("")
		all[i] = views[i].health(required)
	}
	health := all[0]
	if health.Others = all[1:]; anywhere {
		health.OK = slices.ContainsFunc(all, func(h Health) bool { return h.Whole > 0 && !h.IsDrained })
		for _, name := range required {
			health.OK = health.OK && slices.ContainsFunc(views, func(v *View) bool { return v.serves(name) })
		}
	}
	return health
}

func (v *View) health(required []string) Health {
	health := Health{
		Region: v.Region, ZKConnected: v.Map.Connected, IsDrained: v.options.IsDrained,
		Trouble: map[string][]string{}, Avoided: map[string]string{},
	}
	for name, collection := range v.Map.Collections {
		if down := v.shardsDown(collection); down != nil {
			health.Trouble[name] = down
		}
		if v.router.isFailing(name) {
			health.Failing = append(health.Failing, name)
		}
		if v.isSteadilyWhole(collection) {
			health.Whole++
		}
		for _, shard := range collection.Shards {
			for _, replica := range shard.Replicas {
				if s := v.standing(replica, 1); s != good {
					health.Avoided[replica.Core] = s.String()
				}
			}
		}
	}
	slices.Sort(health.Failing)
	health.OK = health.Whole > 0 && !health.IsDrained
	for _, name := range required {
		health.OK = health.OK && v.serves(name)
		if v.Map.Resolve(name) == nil {
			health.Unknown = append(health.Unknown, name)
		}
	}
	return health
}

func (v *View) serves(name string) bool {
	collections := v.Map.Resolve(name)
	return collections != nil && !v.options.IsDrained && !slices.ContainsFunc(collections, func(c *cluster.Collection) bool { return !v.isSteadilyWhole(c) })
}

func (v *View) shardsDown(collection *cluster.Collection) (names []string) {
	for _, shard := range collection.Shards {
		if shard.Active && v.bestStanding(shard.Replicas) == down {
			names = append(names, shard.Name)
		}
	}
	return names
}

func (v *View) isWhole(collection *cluster.Collection) bool {
	return v.shardsDown(collection) == nil && !v.router.isFailing(collection.Name)
}

func (v *View) isSteadilyWhole(collection *cluster.Collection) bool {
	if known := v.router.steadiness.Load(); known != nil {
		if verdict, found := (*known)[collection.Name]; found {
			return !verdict.isDown
		}
	}
	return v.isWhole(collection)
}

// downAfter is how much trouble fails a collection. It drains at half the rate,
// and must be gone for the collection to pass again.
const downAfter = 2 * time.Second

// steadiness keeps health from flapping. It has a verdict on each collection
// that has been whole.
type steadiness struct {
	atomic.Pointer[map[string]verdict]
}

type verdict struct {
	trouble time.Duration
	isDown  bool
}

func (s *steadiness) update(v *View) {
	var last map[string]verdict
	if known := s.Load(); known != nil {
		last = *known
	}
	next := make(map[string]verdict, len(v.Map.Collections))
	for name, collection := range v.Map.Collections {
		now, found := last[name]
		switch {
		case v.isWhole(collection):
			now.trouble = max(0, now.trouble-monitorInterval/2)
		case !found:
			continue // It may still be being made.
		default:
			now.trouble = min(downAfter, now.trouble+monitorInterval)
		}
		now.isDown = now.trouble == downAfter || now.isDown && now.trouble > 0
		next[name] = now
	}
	s.Store(&next)
}
