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
	var tried []*Node
	for _, node := range slices.Concat([]*Node{s.last}, s.seeds, known) {
		if node == nil || slices.Contains(tried, node) {
			continue
		}
		tried = append(tried, node)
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

func (s *statusSource) close() {}
