package stream

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// maxFilterAttempts ends the opening of a stream that commits keep overtaking.
const maxFilterAttempts = 3

// source is the shards' exports of one search, merged.
type source struct {
	*run
	view    *router.View
	targets []router.Target
	// configs are those of the view's collections.
	configs []*cluster.Config
	// params are the caller's, and effective those that a shard's handler makes of them.
	params, effective solr.Params
	canFilter         bool

	sort    []export.Clause
	keyer   export.Keyer
	isTotal bool
	// numFound is known once it is open.
	numFound int64
}

func (r *run) newSource(view *router.View, params, routing solr.Params) (s *source, err error) {
	s = &source{run: r, view: view, params: params.Clone(), canFilter: true}
	if s.targets, err = view.Targets(routing); err != nil {
		return nil, search.Reason("shards")
	}
	for _, name := range []string{"qt", "shards", "collection"} {
		delete(s.params, name)
	}
	for i, collection := range view.Collections {
		config, err := view.Config(r.ctx, collection)
		switch {
		case err != nil:
			return nil, search.ReasonConfigUnreadable
		case config.Export == nil:
			return nil, search.ReasonHandler
		}
		layers := config.ParamSets.Apply(params.Get("useParams"), config.Export.Layers)
		effective := layers.Apply(s.params)
		if i == 0 {
			s.effective = effective
		}
		for _, name := range []string{"sort", "fl", "fq"} {
			if !slices.Equal(effective[name], s.effective[name]) {
				return nil, search.ReasonCollectionsDiffer
			}
		}
		if layers.Invariants.Has("sort") || layers.Invariants.Has("fl") || layers.Invariants.Has("expr") {
			return nil, search.Reason("invariants")
		}
		// The filter for stale copies must not take the place of a default one.
		if !s.params.Has("fq") && layers.Defaults.Has("fq") {
			s.params["fq"] = layers.Defaults["fq"]
		}
		s.configs, s.canFilter = append(s.configs, config), s.canFilter && !layers.Invariants.Has("fq")
	}
	if !s.effective.Has("NOW") {
		s.params.Set("NOW", strconv.FormatInt(r.Received.UnixMilli(), 10))
	}
	return s, nil
}

func (s *source) sortBy(sort []export.Clause) error {
	schema := s.configs[0].Schema
	keyer, isKnown := export.IndexOrder(schema, sort)
	if !isKnown {
		return reasonSort
	}
	s.sort, s.keyer, s.isTotal = sort, keyer, true
	for _, config := range s.configs {
		s.isTotal = s.isTotal && slices.Contains(fieldsOf(sort), config.Schema.UniqueKey)
	}
	for _, clause := range sort {
		if _, agree := s.field(clause.Field); !agree {
			return search.ReasonCollectionsDiffer
		}
	}
	return nil
}

// field returns false unless all the collections have the field alike.
func (s *source) field(name string) (cluster.Field, bool) {
	first, exists := s.configs[0].Schema.Field(name)
	return first, exists && !slices.ContainsFunc(s.configs, func(config *cluster.Config) bool {
		f, _ := config.Schema.Field(name)
		return f.Class != first.Class || f.MultiValued != first.MultiValued || f.DocValues != first.DocValues
	})
}

func (s *source) open() (export.Tuples, error) {
	params := s.params.Clone()
	for name, value := range map[string]string{"distrib": "false", "wt": "json", "indent": "off"} {
		params.Set(name, value)
	}
	encoded := params.Encode()
	var shares []*export.Share
	err := s.withoutStaleCopies(func(targets []router.Target, filter func(place int) string) error {
		for _, share := range shares {
			share.Close()
		}
		shares = nil
		for i, target := range targets {
			shares = append(shares, &export.Share{View: s.view, Target: target, Params: encoded + filter(i), Key: s.keyer, IsTotal: s.isTotal})
		}
		if err := s.openShares(shares); err != nil {
			return err
		}
		for i, share := range shares {
			targets[i] = targets[i].StartingWith(share.Replica())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, share := range shares {
		s.numFound += share.NumFound()
	}
	return interleave(shares), nil
}

// openShares opens all at once, since each sorts a while before its first tuple.
// A failure ends the run.
func (r *run) openShares(shares []*export.Share) error {
	r.shares = append(r.shares, shares...)
	var opening sync.WaitGroup
	for _, share := range shares {
		opening.Go(func() {
			if err := share.Open(r.ctx); err != nil {
				r.cancel(err)
			}
		})
	}
	opening.Wait()
	return context.Cause(r.ctx)
}

func interleave(shares []*export.Share) export.Tuples {
	inputs := make([]export.Keyed, len(shares))
	for i, share := range shares {
		inputs[i] = share
	}
	return export.Interleave(inputs)
}

// withoutStaleCopies asks the shards under the filters that were right last
// time, and again if they no longer are. ask moves the replica that answered to
// the front of each target.
func (s *source) withoutStaleCopies(ask func(targets []router.Target, filter func(place int) string) error) error {
	if err := checkWhole(s.targets); err != nil {
		return err
	}
	targets := slices.Clone(s.targets)
	verdict := s.Searcher.Duplicates.Guess(s.view, targets, s.Received)
	for attempt := 1; ; attempt++ {
		used := verdict
		if !s.canFilter {
			used.Filters = nil
		}
		if err := ask(targets, used.Filter); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(s.ctx, s.Timeout)
		verdict = s.Searcher.Duplicates.Confirm(ctx, s.view, targets, s.Received, time.Now())
		cancel()
		held := slices.Equal(verdict.Filters, used.Filters)
		if !held && s.canFilter && attempt < maxFilterAttempts {
			continue
		}
		if !held || verdict.Unfiltered || verdict.Filters != nil && search.LooksPastFilters(s.effective) {
			s.mark(search.InexactCounts)
		}
		return nil
	}
}
