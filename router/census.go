package router

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

// Census is all that the router knows of a region at one moment. It holds
// advertised URLs as they are.
type Census struct {
	Region    string
	Map       *cluster.Map
	IsDrained bool
	// Nodes are the live ones and those that the map has replicas on.
	Nodes       []NodeCensus
	Collections []CollectionCensus
}

// NodeCensus is a node's part of a Census.
type NodeCensus struct {
	*cluster.Node
	Standing              string
	IsLive, IsBreakerOpen bool
}

// CollectionCensus is a collection's part of a Census.
type CollectionCensus struct {
	*cluster.Collection
	// IsBreakerOpen is about the region's breaker for it.
	IsBreakerOpen bool
	ShardsDown    []string
	Replicas      map[*cluster.Replica]ReplicaCensus
}

// ReplicaCensus is a replica's part of a Census.
type ReplicaCensus struct {
	Standing      string
	IsBreakerOpen bool
	// Lag is how long it has lacked a version that a peer shows.
	Lag time.Duration
	// Paces has the most used phase first.
	Paces []Pace
}

// Pace is what a replica's last calls of one phase took.
type Pace struct {
	Phase string
	// High is the 90th percentile.
	Median, High time.Duration

	calls int
}

// Census makes no call to Solr, and holds each replica's lock only to copy from it.
func (r *Router) Census() Census {
	v := r.ownView("")
	census := Census{Region: v.Region, Map: v.Map, IsDrained: v.options.IsDrained}
	isLive := map[*cluster.Node]bool{}
	for _, name := range slices.Sorted(maps.Keys(v.Map.Collections)) {
		collection := v.Map.Collections[name]
		replicas := map[*cluster.Replica]ReplicaCensus{}
		for _, shard := range collection.Shards {
			for _, replica := range shard.Replicas {
				replicas[replica], isLive[replica.Node] = v.replicaCensus(replica), false
			}
		}
		census.Collections = append(census.Collections, CollectionCensus{collection, r.isFailing(name), v.shardsDown(collection), replicas})
	}
	for _, live := range v.Map.Nodes {
		isLive[live] = true
	}
	for of, live := range isLive {
		s := down
		if live {
			s = v.nodeStanding(of)
		}
		n, known := r.nodes.load(of.URL)
		census.Nodes = append(census.Nodes, NodeCensus{of, s.String(), live, known && n.breaker.isOpen.Load()})
	}
	slices.SortFunc(census.Nodes, func(a, b NodeCensus) int { return cmp.Compare(a.URL, b.URL) })
	return census
}

func (v *View) replicaCensus(replica *cluster.Replica) ReplicaCensus {
	census := ReplicaCensus{Standing: v.standing(replica, 1).String()}
	c, known := v.router.cores.load(replica.URL)
	if !known {
		return census
	}
	census.IsBreakerOpen = c.breaker.isOpen.Load()
	c.locked(func() {
		if !c.lag.since.IsZero() {
			census.Lag = time.Since(c.lag.since)
		}
		for phase, l := range c.pace.phases {
			median, high := l.median, l.high
			if median == 0 && l.count > 0 {
				median, high = l.quantiles() // Too few to judge by, but enough to show.
			}
			if median > 0 {
				census.Paces = append(census.Paces, Pace{phase, median, high, l.count})
			}
		}
	})
	slices.SortFunc(census.Paces, func(a, b Pace) int { return cmp.Or(cmp.Compare(b.calls, a.calls), cmp.Compare(a.Phase, b.Phase)) })
	return census
}
