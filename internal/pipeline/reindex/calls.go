package reindex

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const (
	// callTimeout allows for a commit after a whole load.
	callTimeout = 30 * time.Minute
	// patience is for elections, recoveries, and replicas that copy their leader.
	patience     = 5 * time.Minute
	pollInterval = 200 * time.Millisecond
)

func (s *site) view(ctx context.Context) *router.View {
	return s.Router.View(ctx, "", nil, router.Caller{}).AsGateway()
}

// sendToCluster keeps to one node while that answers, so that a read sees the
// writes before it.
func (s *site) sendToCluster(ctx context.Context, message router.Message) ([]byte, error) {
	nodes := s.view(ctx).Map.Nodes
	if len(nodes) == 0 {
		return nil, errors.New("no node is live")
	}
	return s.calls.Send(ctx, nodes[max(0, slices.IndexFunc(nodes, (*cluster.Node).Reachable))], message)
}

func (s *site) admin(ctx context.Context, params solr.Params) error {
	if _, err := s.sendToCluster(ctx, direct.Form("/admin/collections", params)); err != nil {
		return fmt.Errorf("%s %s: %w", params.Get("action"), params.Get("name"), err)
	}
	return nil
}

// await repeats an attempt until it succeeds or patience runs out.
func await(ctx context.Context, attempt func() error) error {
	for deadline, pause := time.Now().Add(patience), pollInterval; ; pause = min(2*pause, 10*pollInterval) {
		err := attempt()
		if err == nil || solr.IsDenied(err) || time.Now().After(deadline) {
			return err
		}
		if pipeline.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// opened is a collection at one moment, with a leader for every shard.
type opened struct {
	*cluster.Collection
	view    *router.View
	config  *cluster.Config
	leaders []*cluster.Replica
}

// open takes a collection's own name, even one that an alias hides.
func (s *site) open(ctx context.Context, name string) (c *opened, err error) {
	if !slices.Contains(s.collections, name) {
		return nil, fmt.Errorf("there is no collection %s", name)
	}
	err = await(ctx, func() (err error) {
		c = &opened{view: s.view(ctx)}
		if c.Collection = c.view.Map.Collections[name]; c.Collection == nil || !c.view.Map.Connected {
			return fmt.Errorf("the state of %s cannot be read", name)
		}
		c.view.Collections = []*cluster.Collection{c.Collection}
		for _, shard := range c.ActiveShards() {
			if shard.Leader() == nil {
				return fmt.Errorf("shard %s of %s has no leader", shard.Name, name)
			}
			c.leaders = append(c.leaders, shard.Leader())
		}
		c.config, err = c.view.Config(ctx, c.Collection)
		return err
	})
	if err == nil && c.config.Schema.UniqueKey == "" {
		err = fmt.Errorf("the schema of %s has no uniqueKey", name)
	}
	return c, err
}

// commit makes every acknowledged write visible. commit_end_point gets it past
// a chain that ignores clients' commits, and keeps it within the shard.
func (s *site) commit(ctx context.Context, name string) error {
	c, err := s.open(ctx, name)
	if err != nil {
		return err
	}
	committing, ctx := errgroup.WithContext(ctx)
	for _, leader := range c.leaders {
		committing.Go(func() error {
			_, err := s.calls.Call(ctx, leader, router.Message{
				Path: "/update", Query: "wt=json&commit_end_point=true", ContentType: "application/json", Body: `{"commit":{}}`,
			})
			return err
		})
	}
	return committing.Wait()
}
