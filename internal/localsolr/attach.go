package localsolr

import "strings"

// Handle is what another process needs to use a running cluster.
type Handle struct {
	Distribution Distribution
	ZooKeeper    string
	Nodes        []NodeHandle
}

// NodeHandle is a node's part of a Handle.
type NodeHandle struct {
	URL string
	PID int
}

// Handle describes the cluster.
func (c *Cluster) Handle() Handle {
	h := Handle{Distribution: *c.Distribution, ZooKeeper: c.ZooKeeper}
	for _, node := range c.Nodes {
		h.Nodes = append(h.Nodes, node.Handle())
	}
	return h
}

// Handle describes the node.
func (n *Node) Handle() NodeHandle { return NodeHandle{n.URL, n.PID} }

// Attach returns a cluster that takes calls. Its processes stay their owner's:
// stopping them does nothing.
func (h Handle) Attach() *Cluster {
	c := &Cluster{Distribution: &h.Distribution, ZooKeeper: h.ZooKeeper}
	for _, node := range h.Nodes {
		_, address, _ := strings.Cut(node.URL, "://")
		c.Nodes = append(c.Nodes, &Node{PID: node.PID, URL: node.URL, Name: strings.Replace(address, "/", "_", 1), cluster: c})
	}
	return c
}
