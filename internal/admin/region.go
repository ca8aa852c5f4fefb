package admin

import (
	"net/url"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

type regionReport struct {
	Name        string              `json:"name"`
	IsConnected bool                `json:"connected"`
	IsDrained   bool                `json:"drained,omitzero"`
	Nodes       []nodeReport        `json:"nodes"`
	Collections []collectionReport  `json:"collections"`
	Aliases     map[string][]string `json:"aliases"`
}

type nodeReport struct {
	Address       string `json:"address"`
	Standing      string `json:"standing"`
	IsLive        bool   `json:"live"`
	IsBreakerOpen bool   `json:"breakerOpen,omitzero"`
	Replicas      int    `json:"replicas"`
	traffic
}

type collectionReport struct {
	Name          string        `json:"name"`
	IsBreakerOpen bool          `json:"breakerOpen,omitzero"`
	Shards        []shardReport `json:"shards"`
	// The metrics do not say which region answered, so only the home region has this.
	traffic
}

type shardReport struct {
	Name       string          `json:"name"`
	IsInactive bool            `json:"inactive,omitzero"`
	IsDown     bool            `json:"down,omitzero"`
	Replicas   []replicaReport `json:"replicas"`
}

type replicaReport struct {
	Core string `json:"core"`
	// Node is a position in the region's nodes.
	Node          int          `json:"node"`
	Type          string       `json:"type"`
	IsLeader      bool         `json:"leader,omitzero"`
	State         string       `json:"state"`
	Standing      string       `json:"standing"`
	IsBreakerOpen bool         `json:"breakerOpen,omitzero"`
	Lag           float64      `json:"lag,omitzero"`
	Paces         []paceReport `json:"paces,omitempty"`
}

type paceReport struct {
	Phase  string  `json:"phase"`
	Median float64 `json:"median"`
	P90    float64 `json:"p90"`
}

func newRegionReport(census router.Census, recent window, isHome bool) regionReport {
	region := regionReport{Name: census.Region, IsConnected: census.Map.Connected, IsDrained: census.IsDrained, Aliases: census.Map.Aliases}
	positions := map[*cluster.Node]int{}
	for i, node := range census.Nodes {
		positions[node.Node] = i
		region.Nodes = append(region.Nodes, nodeReport{
			Address: address(node.URL), Standing: node.Standing, IsLive: node.IsLive, IsBreakerOpen: node.IsBreakerOpen, traffic: recent.node(node.URL),
		})
	}
	for _, c := range census.Collections {
		collection := collectionReport{Name: c.Name, IsBreakerOpen: c.IsBreakerOpen}
		if isHome {
			collection.traffic = recent.collection(c.Name)
		}
		for _, s := range c.Shards {
			shard := shardReport{Name: s.Name, IsInactive: !s.Active, IsDown: slices.Contains(c.ShardsDown, s.Name)}
			for _, replica := range s.Replicas {
				region.Nodes[positions[replica.Node]].Replicas++
				shard.Replicas = append(shard.Replicas, newReplicaReport(replica, c.Replicas[replica], positions[replica.Node]))
			}
			collection.Shards = append(collection.Shards, shard)
		}
		region.Collections = append(region.Collections, collection)
	}
	return region
}

func newReplicaReport(of *cluster.Replica, census router.ReplicaCensus, node int) replicaReport {
	replica := replicaReport{
		Core: of.Core, Node: node, Type: of.Type, IsLeader: of.Leader, State: of.State,
		Standing: census.Standing, IsBreakerOpen: census.IsBreakerOpen, Lag: milliseconds(census.Lag),
	}
	for _, pace := range census.Paces {
		replica.Paces = append(replica.Paces, paceReport{pace.Phase, milliseconds(pace.Median), milliseconds(pace.High)})
	}
	return replica
}

// address is a URL's host and port, which leaves out any login.
func address(of string) string {
	parsed, err := url.Parse(of)
	if err != nil {
		return ""
	}
	return parsed.Host
}
