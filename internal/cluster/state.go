package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// state is a topology in the JSON shape that CLUSTERSTATUS and ZooKeeper
// share. Every source gives one.
type state struct {
	LiveNodes   []string `json:"live_nodes"`
	Collections map[string]collectionState
	Aliases     map[string]string
	Properties  clusterProperties

	standalone bool
}

type clusterProperties struct {
	URLScheme               string
	DefaultShardPreferences string
}

type collectionState struct {
	Router     struct{ Name, Field string }
	ConfigName string
	Shards     map[string]shardState
	// PRS holds per-replica states such as "core_node2:7:A:L". They overrule
	// the replicas' own, which Solr 10 leaves out for such a collection.
	PRS struct{ States []string }
	// PerReplicaState is a boolean or a string.
	PerReplicaState any
}

type shardState struct {
	Range    string
	State    string
	Replicas map[string]replicaState
}

type replicaState struct {
	Core     string
	NodeName string `json:"node_name"`
	Type     string
	State    string
	// Leader is a boolean or a string.
	Leader any
}

func isTrue(flag any) bool { return flag == true || flag == "true" }

// nodeURL turns "host:8983_solr" into the node's base URL. The static source
// names nodes by URL already.
func (s *state) nodeURL(name string) string {
	if s.standalone {
		return name
	}
	// A host name may hold an underscore too, so look after the port.
	port := strings.LastIndexByte(name, ':') + 1
	number, context, _ := strings.Cut(name[port:], "_")
	if unescaped, err := url.PathUnescape(context); err == nil {
		context = unescaped
	}
	base := fmt.Sprintf("%s://%s%s/%s", cmp.Or(s.Properties.URLScheme, "http"), name[:port], number, context)
	return strings.TrimSuffix(base, "/")
}

// mapBuilder turns a state into a Map.
type mapBuilder struct {
	*state
	*Map
	node func(url string) (*Node, error)
	live map[*Node]bool
}

func (s *state) build(last *Map, node func(url string) (*Node, error)) (*Map, error) {
	m := &Map{
		Collections:       make(map[string]*Collection, len(s.Collections)),
		Aliases:           make(map[string][]string, len(s.Aliases)),
		DefaultPreference: s.Properties.DefaultShardPreferences,
		Standalone:        s.standalone,
		Connected:         true,
		described:         s,
		cores:             map[string]*Collection{},
		replicas:          map[string]*Replica{},
	}
	b := mapBuilder{state: s, Map: m, node: node, live: map[*Node]bool{}}
	for _, name := range s.LiveNodes {
		n, err := node(s.nodeURL(name))
		if err != nil {
			return nil, err
		}
		b.live[n] = true
	}
	m.Nodes = slices.SortedFunc(maps.Keys(b.live), func(a, b *Node) int { return strings.Compare(a.URL, b.URL) })
	for alias, members := range s.Aliases {
		m.Aliases[alias] = solr.SplitList(members, ',')
	}
	for _, name := range slices.Sorted(maps.Keys(s.Collections)) {
		if err := b.addCollection(name, s.Collections[name]); err != nil {
			return nil, fmt.Errorf("collection %s: %w", name, err)
		}
		m.Collections[name].changed = time.Now()
		if before := last.Collections[name]; before != nil && reflect.DeepEqual(last.described.Collections[name], s.Collections[name]) {
			m.Collections[name].changed = before.changed
		}
	}
	return m, nil
}

func (b *mapBuilder) addCollection(name string, from collectionState) error {
	collection := &Collection{Name: name, Router: cmp.Or(from.Router.Name, "compositeId"), RouterField: from.Router.Field, Configset: from.ConfigName}
	overrides := latestReplicaStates(from.PRS.States)
	for _, shardName := range slices.Sorted(maps.Keys(from.Shards)) {
		described := from.Shards[shardName]
		shard := &Shard{
			Collection: collection,
			Name:       shardName,
			Active:     described.State == "active",
			Range:      parseRange(described.Range),
		}
		for replicaName, replica := range described.Replicas {
			if override, found := overrides[replicaName]; found {
				replica.State, replica.Leader = override.State, override.Leader
			}
			if err := b.addReplica(shard, replica); err != nil {
				return err
			}
		}
		slices.SortFunc(shard.Replicas, func(a, b *Replica) int { return strings.Compare(a.URL, b.URL) })
		collection.Shards = append(collection.Shards, shard)
		for _, replica := range shard.Replicas {
			b.indexCore(replica)
		}
	}
	b.Map.Collections[name] = collection
	return nil
}

func (b *mapBuilder) addReplica(shard *Shard, from replicaState) error {
	node, err := b.node(b.nodeURL(from.NodeName))
	if err != nil {
		return err
	}
	shard.Replicas = append(shard.Replicas, &Replica{
		Shard:      shard,
		Node:       node,
		Core:       from.Core,
		URL:        node.URL + "/" + from.Core,
		Type:       cmp.Or(from.Type, "NRT"),
		Leader:     isTrue(from.Leader),
		State:      from.State,
		Active:     from.State == "active" && b.live[node],
		standalone: b.standalone,
	})
	return nil
}

func (b *mapBuilder) indexCore(replica *Replica) {
	b.replicas[withoutScheme(replica.URL)] = replica
	b.replicas[withoutScheme(replica.Node.reachedAt)+"/"+replica.Core] = replica
	switch {
	case !b.standalone:
		// In SolrCloud, a search sent to a core covers its whole collection.
		b.cores[replica.Core] = replica.Shard.Collection
	case b.cores[replica.Core] == nil:
		alone := &Collection{Name: replica.Core, Router: "implicit"}
		alone.Shards = []*Shard{{Collection: alone, Name: replica.Shard.Name, Active: true, Replicas: []*Replica{replica}}}
		b.cores[replica.Core] = alone
	}
}

// latestReplicaStates reads "name:version:state[:L]" entries. An old version
// can linger beside the new one.
func latestReplicaStates(entries []string) map[string]replicaState {
	states, versions := map[string]replicaState{}, map[string]int{}
	for _, entry := range entries {
		parts := strings.Split(entry, ":")
		if len(parts) < 3 {
			continue
		}
		name := parts[0]
		if version, err := strconv.Atoi(parts[1]); err == nil && version >= versions[name] {
			latest := replicaState{State: "down", Leader: len(parts) > 3}
			if parts[2] == "A" {
				latest.State = "active"
			}
			states[name], versions[name] = latest, version
		}
	}
	return states
}
