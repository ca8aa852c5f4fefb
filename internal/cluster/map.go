// Package cluster knows where things are in one Solr cluster, and how its
// collections are configured. A Watcher follows both in the background and
// hands out immutable values.
package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// Map is the cluster at one moment. It never changes once published.
type Map struct {
	Collections map[string]*Collection
	// Aliases name collections or further aliases.
	Aliases map[string][]string
	// Nodes are the live ones, sorted by URL. Until the topology has been
	// read once, they are the seeds.
	Nodes []*Node
	// DefaultPreference is the cluster property defaultShardPreferences.
	DefaultPreference string
	// Standalone is set for Solr without ZooKeeper, which knows nothing of the
	// collections here.
	Standalone bool
	// Connected is false while the source is out of reach, and this is the
	// last map that it gave.
	Connected bool

	// described is the state that the map was built from.
	described *state
	// cores maps a core's name to what a search sent to that name covers.
	cores map[string]*Collection
	// replicas is keyed by URL without the scheme.
	replicas map[string]*Replica
}

// Collection is a set of shards.
type Collection struct {
	Name string
	// Router is compositeId, implicit or plain.
	Router string
	// RouterField places documents in place of their id, if it is set.
	RouterField string
	// Configset is "" without ZooKeeper.
	Configset string
	// Shards are sorted by name, and include the inactive ones.
	Shards []*Shard

	// changed is when the collection was first seen in its present state.
	changed time.Time
}

// Shard is a part of a collection's documents.
type Shard struct {
	Collection *Collection
	Name       string
	// Active is false for the parent of a split, and for children being built.
	Active bool
	// Range is nil under the implicit router.
	Range *Range
	// Replicas are sorted by URL.
	Replicas []*Replica
}

// Leader returns the shard's active leader, or nil.
func (s *Shard) Leader() *Replica {
	for _, replica := range s.Replicas {
		if replica.Leader && replica.Active {
			return replica
		}
	}
	return nil
}

// Replica is a core that holds a shard.
type Replica struct {
	Shard *Shard
	Node  *Node
	Core  string
	// URL is the core's address as Solr advertises it.
	URL string
	// Type is NRT, TLOG or PULL.
	Type   string
	Leader bool
	// State is Solr's last word on it, which a node that dies leaves as it was.
	State string
	// Active means that Solr has it as active on a live node.
	Active bool

	standalone bool
}

// Healthy reports whether the replica is active and, as far as the gateway
// has seen, answers.
func (r *Replica) Healthy() bool {
	// Without ZooKeeper, only the node can say that a core is gone.
	return r.Active && r.Node.Reachable() && (!r.standalone || !r.Node.lacks(r.Core))
}

// Started returns when the core was last loaded, as an opaque text that is at
// most a moment old, or "" if its node has not said.
func (r *Replica) Started() string { return r.Node.coreStart(r.Core) }

// AwaitStarted is Started, but asks the node about a core that is newer than
// its last answer.
func (r *Replica) AwaitStarted(ctx context.Context) string {
	if r.Node.cores.Load().asked.IsZero() || r.Node.lacks(r.Core) {
		r.Node.probe(context.WithoutCancel(ctx), nil) // A caller's hurry must not make the node look dead.
	}
	return r.Started()
}

// AllowsDuplicates reports whether an id can be written to two of its shards
// without anyone going around Solr's routing.
func (c *Collection) AllowsDuplicates() bool {
	return len(c.Shards) > 1 && (c.Router == "implicit" || c.RouterField != "")
}

// ActiveShards returns the shards that together hold each document once.
func (c *Collection) ActiveShards() []*Shard {
	return slices.DeleteFunc(slices.Clone(c.Shards), func(s *Shard) bool { return !s.Active })
}

// settlingTime is how long after a change more are likely to follow.
const settlingTime = 30 * time.Second

// IsSettling reports whether the collection lacks a shard in a way that a newer
// map may well mend, as it does while being created.
func (c *Collection) IsSettling() bool {
	return slices.ContainsFunc(c.Shards, func(s *Shard) bool {
		return s.Active && !slices.ContainsFunc(s.Replicas, func(r *Replica) bool { return r.Active })
	}) && time.Since(c.changed) < settlingTime
}

// Shard returns the shard of that name, or nil.
func (c *Collection) Shard(name string) *Shard {
	i, found := slices.BinarySearchFunc(c.Shards, name, func(s *Shard, name string) int {
		return strings.Compare(s.Name, name)
	})
	if !found {
		return nil
	}
	return c.Shards[i]
}

// maxAliasDepth stops a cycle. Solr itself follows an alias of aliases and no
// further.
const maxAliasDepth = 2

// Resolve returns the collections that a comma-separated list of collections,
// aliases and cores stands for, each once, or nil if any is unknown.
func (m *Map) Resolve(names string) []*Collection {
	var found []*Collection
	if !m.resolve(solr.SplitList(names, ','), maxAliasDepth, &found) {
		return nil
	}
	return found
}

func (m *Map) resolve(names []string, depth int, found *[]*Collection) bool {
	for _, name := range names {
		name = strings.TrimSpace(name)
		// An alias hides a collection of the same name.
		if members, isAlias := m.Aliases[name]; isAlias && depth > 0 {
			if !m.resolve(members, depth-1, found) {
				return false
			}
			continue
		}
		collection := m.collection(name)
		if collection == nil {
			return false
		}
		if !slices.Contains(*found, collection) {
			*found = append(*found, collection)
		}
	}
	return true
}

func (m *Map) collection(name string) *Collection {
	if collection := m.Collections[name]; collection != nil {
		return collection
	}
	return m.cores[name]
}

// CoreReplica returns the replica that a core's name means, or nil.
func (m *Map) CoreReplica(core string) *Replica {
	if collection := m.cores[core]; collection != nil {
		for _, shard := range collection.Shards {
			for _, replica := range shard.Replicas {
				if replica.Core == core {
					return replica
				}
			}
		}
	}
	return nil
}

// ReplicaAt returns the replica with that URL, as advertised or as rewritten,
// or nil. The scheme is optional, as it is in the shards parameter.
func (m *Map) ReplicaAt(url string) *Replica { return m.replicas[withoutScheme(url)] }

// HasNodeOf reports whether a URL leads to one of the live nodes.
func (m *Map) HasNodeOf(url string) bool {
	url = withoutScheme(url)
	return slices.ContainsFunc(m.Nodes, func(n *Node) bool {
		return strings.HasPrefix(url, withoutScheme(n.URL)+"/") || strings.HasPrefix(url, withoutScheme(n.reachedAt)+"/")
	})
}

func withoutScheme(url string) string {
	rest, found := strings.CutPrefix(url, "http://")
	if !found {
		rest = strings.TrimPrefix(url, "https://")
	}
	return strings.TrimSuffix(rest, "/")
}
