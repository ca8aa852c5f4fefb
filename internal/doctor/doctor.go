// Package doctor finds what keeps a cluster from getting the most out of the
// gateway, and explains it. It can also switch global statistics on in a
// configset, and off again.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// parallelism bounds the requests in flight, since the cluster has real work
// to do meanwhile.
const parallelism = 4

// Dedup holds the gateway's dedup settings, by which a collection is judged.
type Dedup struct {
	Enabled      bool
	Collections  []string
	MaxDocuments int64
}

// Doctor works on a cluster as it was at one moment, with the gateway's account.
type Doctor struct {
	// ZooKeeper is set if the operator has named it. A file that Solr will not take
	// by upload is then stored there.
	ZooKeeper string

	routes *router.Router
	view   *router.View
	// reads and writes differ in their timeouts.
	reads, writes direct.Client
	// nodeErrors says how each of the map's nodes answered a request for its cores.
	nodeErrors []error
	// joinedBy lists the aliases that search a collection together with others.
	joinedBy map[*cluster.Collection][]string
}

// New fails unless the topology has been read and some node answers.
func New(ctx context.Context, routes *router.Router) (*Doctor, error) {
	d := &Doctor{routes: routes, view: routes.View(ctx, "", nil, router.Caller{}).AsGateway()}
	d.reads, d.writes = direct.Client{View: d.view, Timeout: readTimeout}, direct.Client{View: d.view, Timeout: writeTimeout}
	if !d.view.Map.Connected {
		return nil, d.whyNoTopology(ctx)
	}
	d.nodeErrors = inParallel(d.view.Map.Nodes, func(node *cluster.Node) error { return d.probe(ctx, node) })
	if !slices.ContainsFunc(d.view.Map.Nodes, (*cluster.Node).Reachable) {
		return nil, errors.Join(errors.New("no Solr node answers"), errors.Join(d.nodeErrors...))
	}
	d.joinedBy = map[*cluster.Collection][]string{}
	for _, alias := range slices.Sorted(maps.Keys(d.view.Map.Aliases)) {
		if members := d.view.Map.Resolve(alias); len(members) > 1 {
			for _, member := range members {
				d.joinedBy[member] = append(d.joinedBy[member], alias)
			}
		}
	}
	return d, nil
}

// needsStatistics reports whether a search can merge the collection's scores.
func (d *Doctor) needsStatistics(collection *cluster.Collection) bool {
	return len(collection.ActiveShards()) > 1 || d.joinedBy[collection] != nil
}

// whyNoTopology asks the seeds again, since the watcher only logs its reason.
func (d *Doctor) whyNoTopology(ctx context.Context) error {
	failures := inParallel(d.view.Map.Nodes, func(seed *cluster.Node) error {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		_, err := d.read(ctx, seed, "/admin/collections", solr.Params{"action": {"CLUSTERSTATUS"}})
		return err
	})
	if i := slices.IndexFunc(failures, solr.IsDenied); i >= 0 {
		return fmt.Errorf("cannot read the topology: set account.username and account.password to an account "+
			"with Solr's permission collection-admin-read: %w", failures[i])
	}
	return errors.Join(errors.New("cannot read the topology"), errors.Join(failures...))
}

// probe marks a silent node, so that it costs one timeout and not one for each
// collection.
func (d *Doctor) probe(ctx context.Context, node *cluster.Node) error {
	_, err := d.loadFailures(ctx, node)
	if err != nil && !router.IsCallersFault(err) {
		node.MarkUnreachable()
	}
	return err
}

// subject is a collection, or an alias that does more than rename one.
type subject struct {
	name    string
	isAlias bool
	// collections is nil for an alias with a member that does not exist.
	collections []*cluster.Collection
}

// subjects returns what the names stand for, or else everything: the
// collections in order, and then the aliases.
func (d *Doctor) subjects(names []string) ([]subject, error) {
	current := d.view.Map
	collections, aliases := map[string]*cluster.Collection{}, map[string]subject{}
	if len(names) == 0 {
		maps.Copy(collections, current.Collections)
		names = slices.Collect(maps.Keys(current.Aliases))
	}
	for _, name := range names {
		members := current.Resolve(name)
		_, isAlias := current.Aliases[name]
		if members == nil && !isAlias {
			return nil, fmt.Errorf("there is no collection or alias %q", name)
		}
		if isAlias && len(members) != 1 {
			aliases[name] = subject{name: name, isAlias: true, collections: members}
		}
		for _, member := range members {
			collections[member.Name] = member
		}
	}
	var subjects []subject
	for _, name := range slices.Sorted(maps.Keys(collections)) {
		subjects = append(subjects, subject{name: name, collections: []*cluster.Collection{collections[name]}})
	}
	for _, name := range slices.Sorted(maps.Keys(aliases)) {
		subjects = append(subjects, aliases[name])
	}
	return subjects, nil
}

func activeShards(collections ...*cluster.Collection) (shards []*cluster.Shard) {
	for _, collection := range collections {
		shards = append(shards, collection.ActiveShards()...)
	}
	return shards
}

func healthyReplicas(shards ...*cluster.Shard) (replicas []*cluster.Replica) {
	for _, shard := range shards {
		for _, replica := range shard.Replicas {
			if replica.Healthy() {
				replicas = append(replicas, replica)
			}
		}
	}
	return replicas
}

// anyReplica returns a replica of one of the shards.
func anyReplica(shards ...*cluster.Shard) (*cluster.Replica, error) {
	replicas := healthyReplicas(shards...)
	if len(replicas) == 0 {
		return nil, router.ErrNoReplica
	}
	return replicas[0], nil
}

func inParallel[In, Out any](items []In, work func(In) Out) []Out {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait() // Failures are among the results.
	return results
}
