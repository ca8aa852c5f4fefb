package reindex

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

const maxShards = 1 << 16

// Layout is how the new collection differs from the live one. Zero fields are
// taken from that.
type Layout struct {
	// Configset is the name of one in ZooKeeper, or a folder's path.
	Configset string
	// Shards is a number, or for the implicit router a list of names.
	Shards string
	// Router also drops the live collection's router.field.
	Router, RouterField string
	// Replicas is the number of NRT replicas of each shard.
	Replicas int
}

// params are those of CREATE. The model may be nil.
func (l Layout) params(model *cluster.Collection) (solr.Params, error) {
	var names []string
	replicas := map[string]int{}
	if model != nil {
		if l.Router == "" {
			l.Router, l.RouterField = model.Router, cmp.Or(l.RouterField, model.RouterField)
		}
		for _, shard := range model.ActiveShards() {
			names = append(names, shard.Name)
			own := map[string]int{}
			for _, replica := range shard.Replicas {
				own[replica.Type]++
				replicas[replica.Type] = max(replicas[replica.Type], own[replica.Type])
			}
		}
	}
	count, err := strconv.Atoi(cmp.Or(l.Shards, strconv.Itoa(max(1, len(names)))))
	switch {
	case err != nil && l.Router == "implicit":
		names = solr.SplitList(l.Shards, ',')
	case err != nil || count < 1 || count > maxShards:
		return nil, fmt.Errorf("--shards takes a number from 1 to %d, or names with --router implicit", maxShards)
	case count != len(names):
		names = nil
		for n := range count {
			names = append(names, "shard"+strconv.Itoa(n+1))
		}
	}
	params := solr.Params{"router.name": {cmp.Or(l.Router, "compositeId")}}
	if l.Router == "implicit" {
		params.Set("shards", strings.Join(names, ","))
	} else {
		params.Set("numShards", strconv.Itoa(count))
	}
	if l.RouterField != "" {
		params.Set("router.field", l.RouterField)
	}
	if l.Replicas > 0 || len(replicas) == 0 {
		replicas = map[string]int{"NRT": max(1, l.Replicas)}
	}
	params.Set("nrtReplicas", "0")
	for kind, n := range replicas {
		params.Set(strings.ToLower(kind)+"Replicas", strconv.Itoa(n))
	}
	return params, nil
}

// model returns the collection that the new one takes after, or nil.
func (s *site) model(ctx context.Context) (model *cluster.Collection, err error) {
	if name := cmp.Or(s.progress.Previous, s.progress.Source); name != "" {
		err = await(ctx, func() error {
			if model = s.view(ctx).Map.Collections[name]; model == nil {
				return fmt.Errorf("the state of %s cannot be read", name)
			}
			return nil
		})
	}
	return model, err
}

// create makes the new collection with its automatic commits off, and returns
// what switches them on.
func (r *run) create(ctx context.Context, s *site) (restore func(context.Context) error, err error) {
	name := s.progress.Next
	params, files, err := r.design(ctx, s)
	if err != nil {
		return nil, err
	}
	commands, err := files.suspendCommits()
	if err != nil {
		return nil, err
	}
	r.tell(s, "creating %s (%s)", name, describe(params))
	if err := s.upload(ctx, name, files); err != nil {
		return nil, err
	}
	params.Set("action", "CREATE")
	params.Set("name", name)
	params.Set("collection.configName", name)
	params.Set("waitForFinalState", "true")
	// An interruption waits, or nobody would restore the commits.
	if err := s.admin(context.WithoutCancel(ctx), params); err != nil {
		return nil, err
	}
	s.collections, s.uploaded = append(s.collections, name), files
	return func(ctx context.Context) error {
		c, err := s.open(ctx, name)
		if err == nil {
			err = s.calls.Post(ctx, c.leaders[0], "/config", commands...)
		}
		if err != nil {
			return fmt.Errorf("restoring the automatic commits of %s: %w", name, err)
		}
		return nil
	}, nil
}

// design returns the new collection's parameters and configset.
func (r *run) design(ctx context.Context, s *site) (solr.Params, configset, error) {
	model, err := s.model(ctx)
	if err != nil {
		return nil, nil, err
	}
	params, err := r.Layout.params(model)
	if err != nil {
		return nil, nil, err
	}
	files, err := s.configsetFor(ctx, r.Layout.Configset, model)
	return params, files, err
}

func describe(params solr.Params) string {
	var pairs []string
	for _, entry := range params.Object() {
		pairs = append(pairs, entry.Name+"="+solr.Text(entry.Value))
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}
