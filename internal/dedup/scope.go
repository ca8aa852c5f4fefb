package dedup

import (
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

// scope is a set of shards among which an id means one document, as one search
// meets it.
type scope struct {
	view *router.View
	// name is that of a collection, or of a listed alias.
	name   string
	listed bool
	// shards are all the active ones: the newest copy may be outside the search.
	shards []*cluster.Shard
	// For each shard: its place among the targets or -1, and the replica whose
	// word counts or nil.
	places   []int
	replicas []*cluster.Replica
}

// scopes returns those of a search that have a map, or should.
func (m *Maps) scopes(view *router.View, targets []router.Target) (scopes []*scope) {
	if view.Policy.NoDedup {
		return nil
	}
	if m.isListedAlias(view) {
		return []*scope{newScope(view, view.Names(), true, view.Collections, targets)}
	}
	var done []*cluster.Collection
	for _, target := range targets {
		collection := target.Collection
		if len(collection.Shards) < 2 || slices.Contains(done, collection) {
			continue
		}
		done = append(done, collection)
		listed := slices.ContainsFunc(m.options.Listed, func(name string) bool { return slices.Contains(view.Map.Resolve(name), collection) })
		if listed || collection.AllowsDuplicates() || m.existing(collection.Name) != nil {
			scopes = append(scopes, newScope(view, collection.Name, listed, []*cluster.Collection{collection}, targets))
		}
	}
	return scopes
}

func (m *Maps) isListedAlias(view *router.View) bool {
	return len(view.Collections) > 1 && slices.Contains(m.options.Listed, view.Names())
}

func newScope(view *router.View, name string, listed bool, collections []*cluster.Collection, targets []router.Target) *scope {
	s := &scope{view: view, name: name, listed: listed}
	for _, collection := range collections {
		s.shards = append(s.shards, collection.ActiveShards()...)
	}
	places := make(map[*cluster.Shard]int, len(targets))
	for place, target := range targets {
		if len(target.Replicas) > 0 {
			places[target.Replicas[0].Shard] = place
		}
	}
	s.places, s.replicas = make([]int, len(s.shards)), make([]*cluster.Replica, len(s.shards))
	for i, shard := range s.shards {
		if place, searched := places[shard]; searched {
			s.places[i], s.replicas[i] = place, targets[place].Replicas[0]
			continue
		}
		s.places[i] = -1
		for _, replica := range shard.Replicas {
			if replica.Healthy() && (s.replicas[i] == nil || replica.Leader) {
				s.replicas[i] = replica
			}
		}
	}
	return s
}

// canBeProbed means that there are shards, and that each has a replica to speak for it.
func (s *scope) canBeProbed() bool { return len(s.replicas) > 0 && !slices.Contains(s.replicas, nil) }
