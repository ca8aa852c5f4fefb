package cluster

import (
	"context"
	"errors"
	"net/url"
	"slices"
)

// statusSource polls CLUSTERSTATUS. It asks the node that answered last, then
// the seeds, then the nodes that it has learnt of. The seeds are never
// forgotten, since every learnt address can go when a cluster is redeployed.
type statusSource struct {
	seeds []*Node
	last  *Node
}

func (s *statusSource) read(ctx context.Context, known []*Node) (*state, error) {
	var failures []error
	var tried []string
	for _, node := range s.candidates(known) {
		if slices.Contains(tried, node.reachedAt) {
			continue
		}
		tried = append(tried, node.reachedAt)
		var reply struct{ Cluster *state }
		err := node.read(ctx, "/admin/collections", "action=CLUSTERSTATUS&prs=true", &reply)
		if err == nil && reply.Cluster == nil {
			err = errors.New(node.reachedAt + " is not a SolrCloud node")
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		s.last = node
		if base, err := url.Parse(node.URL); err == nil && reply.Cluster.Properties.URLScheme == "" {
			reply.Cluster.Properties.URLScheme = base.Scheme
		}
		return reply.Cluster, nil
	}
	return nil, errors.Join(failures...)
}

// candidates puts last the nodes that are known to hang, each of which would
// hold the map up for seconds.
func (s *statusSource) candidates(known []*Node) []*Node {
	var answering, others []*Node
	for _, node := range slices.Concat([]*Node{s.last}, s.seeds, known) {
		switch {
		case node == nil:
		case slices.ContainsFunc(known, func(k *Node) bool { return k.reachedAt == node.reachedAt && !k.Reachable() }):
			others = append(others, node)
		default:
			answering = append(answering, node)
		}
	}
	return append(answering, others...)
}

func (s *statusSource) close() {}
