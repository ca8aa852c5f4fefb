package reindex

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
)

// check judges a collection that has been loaded, and that nobody else writes.
func (r *run) check(ctx context.Context, s *site) error {
	if err := r.carryManaged(ctx, s); err != nil {
		return err
	}
	c, err := s.open(ctx, s.progress.Next)
	if err != nil {
		return err
	}
	reader, err := dedup.NewReader(c.view, c.config, "")
	if err != nil {
		return err
	}
	var count int64
	err = reader.Scan(ctx, c.leaders, func(copies []dedup.Copy) error {
		if count++; len(copies) > 1 || copies[0].Repeated {
			return fmt.Errorf("it has id %q more than once", copies[0].ID)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case count != s.loaded:
		return fmt.Errorf("it has %d documents, and was given %d; does its update chain drop some?", count, s.loaded)
	case count < r.MinDocuments:
		return fmt.Errorf("it has %d documents, and --min-docs is %d", count, r.MinDocuments)
	}
	if err := await(ctx, func() error { return s.checkReplicasAgree(ctx) }); err != nil {
		return err
	}
	if err := r.checkServing(ctx, s); err != nil {
		return err
	}
	r.tell(s, "%s has %d documents, and has passed its checks", c.Name, count)
	return nil
}

// healthy returns the new collection if all its replicas are active.
func (s *site) healthy(ctx context.Context) (*opened, error) {
	c, err := s.open(ctx, s.progress.Next)
	if err != nil {
		return nil, err
	}
	for _, shard := range c.ActiveShards() {
		for _, replica := range shard.Replicas {
			if !replica.Healthy() {
				return nil, fmt.Errorf("replica %s is not active", replica.Core)
			}
		}
	}
	return c, nil
}

func (s *site) checkReplicasAgree(ctx context.Context) error {
	c, err := s.healthy(ctx)
	if err != nil {
		return err
	}
	source, err := export.NewSource(c.view, c.config)
	if err != nil {
		return err
	}
	for _, leader := range c.leaders {
		var want int64
		for i, replica := range slices.Concat([]*cluster.Replica{leader}, leader.Shard.Replicas) {
			count, err := source.Count(ctx, replica)
			if err != nil {
				return err
			}
			if i == 0 {
				want = count
			} else if count != want {
				return fmt.Errorf("replica %s has %d documents, and its leader %d", replica.Core, count, want)
			}
		}
	}
	return nil
}

// checkServing runs the sample queries on every replica, which also warms it.
func (r *run) checkServing(ctx context.Context, s *site) error {
	var c *opened
	if err := await(ctx, func() (err error) { c, err = s.healthy(ctx); return err }); err != nil {
		return err
	}
	queries := slices.Concat(r.Checks, r.Warmers)
	if handler := c.config.PlainHandler(); handler != "" {
		queries = append(queries, handler+"?"+export.PlainParams(export.AllDocuments).Encode())
	}
	for i, query := range queries {
		handler, params, err := parseQuery(query)
		if err != nil {
			return err
		}
		var found int64
		for _, shard := range c.ActiveShards() {
			for _, replica := range shard.Replicas {
				reply, err := s.calls.Call(ctx, replica, direct.Form(handler, params))
				if err != nil {
					return fmt.Errorf("query %q: %w", query, err)
				}
				count, _ := solr.Entries(reply.Get("response")).Get("numFound").(int64)
				found += count
			}
		}
		if found == 0 && i < len(r.Checks) {
			return fmt.Errorf("query %q finds nothing", query)
		}
	}
	return nil
}

// parseQuery reads "/handler?parameters", or else the text of q for /select.
func parseQuery(query string) (handler string, params solr.Params, err error) {
	handler, params = "/select", solr.Params{"q": {query}}
	if path, rest, hasParams := strings.Cut(query, "?"); hasParams && strings.HasPrefix(path, "/") {
		handler, params = path, solr.Params{}
		if err := params.ParseQuery(rest); err != nil {
			return "", nil, fmt.Errorf("query %q: %w", query, err)
		}
	}
	params.Set("distrib", "false")
	return handler, params, nil
}
