package cluster

import (
	"context"
	"strings"
)

// StaticShards lists the cores of Solr without ZooKeeper: by collection, then
// by shard, the URLs of its replicas. The first of a shard is its leader.
type StaticShards map[string]map[string][]string

type staticSource struct{ shards StaticShards }

func (s staticSource) read(context.Context, []*Node) (*state, error) {
	all := &state{Collections: map[string]collectionState{}, standalone: true}
	for name, shards := range s.shards {
		collection := collectionState{Shards: map[string]shardState{}}
		collection.Router.Name = "implicit"
		for shardName, urls := range shards {
			shard := shardState{State: "active", Replicas: map[string]replicaState{}}
			for i, url := range urls {
				url = strings.TrimSuffix(url, "/")
				node, core, _ := strings.CutLast(url, "/")
				shard.Replicas[url] = replicaState{Core: core, NodeName: node, State: "active", Leader: i == 0}
				all.LiveNodes = append(all.LiveNodes, node)
			}
			collection.Shards[shardName] = shard
		}
		all.Collections[name] = collection
	}
	return all, nil
}

func (staticSource) close() {}
