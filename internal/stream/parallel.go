package stream

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stream/expr"
	"github.com/solrgate/solrgate/router"
)

// maxWorkers is for a whole expression, since each takes a connection.
const maxWorkers = 256

// parallel merges the streams of Solr's workers, which each run the inner
// expression over their share of the partitionKeys.
type parallel struct {
	*run
	shares []*export.Share
	merged export.Tuples
}

func (p *planner) parallel(call *expr.Call) (*node, error) {
	var inner *expr.Call
	var names string
	for _, arg := range call.Args {
		switch {
		case arg.Name != "":
		case arg.Call != nil:
			inner = arg.Call
		default:
			names = arg.Value
		}
	}
	params := call.Params()
	workers, sort := parseCount(params.Get("workers")), parseSort(params.Get("sort"))
	if len(call.Args) != 4 || inner == nil || names == "" || workers == 0 || sort == nil {
		return nil, reasonOperands
	}
	if p.sources, p.workers = p.sources+1, p.workers+workers; p.sources > maxSources || p.workers > maxWorkers {
		return nil, reasonSize
	}
	view := p.View.Of(p.ctx, names)
	targets, err := view.Targets(p.replicaChoice(nil))
	if err != nil {
		return nil, search.ReasonUnknownCollection
	}
	return &node{sort: sort, open: func() (export.Tuples, error) {
		params, err := p.workerParams(inner)
		if err != nil {
			return nil, err
		}
		// Any core of the collection can do any worker's work.
		targets := slices.DeleteFunc(slices.Clone(targets), func(t router.Target) bool { return len(t.Replicas) == 0 })
		if len(targets) == 0 {
			return nil, solr.Errorf(http.StatusServiceUnavailable, "no active servers hosting the workers: %s", names)
		}
		all, keyer := &parallel{run: p.run}, keyerOf(sort)
		params.Set("numWorkers", strconv.Itoa(workers))
		for worker := range workers {
			params.Set("workerID", strconv.Itoa(worker))
			target := targets[worker%len(targets)]
			if len(targets) > 1 {
				target.Replicas = slices.Concat(target.Replicas, targets[(worker+1)%len(targets)].Replicas[:1])
			}
			all.shares = append(all.shares, &export.Share{View: view, Target: target, Params: params.Encode(), IsWorker: true, Key: keyer})
		}
		return all, nil
	}}, nil
}

// workerParams name the replicas that all workers are to read. Those then agree
// with each other, and fail rather than leave out a shard that dies.
func (r *run) workerParams(inner *expr.Call) (solr.Params, error) {
	views, err := r.checkReads(r.ctx, inner)
	if err != nil {
		return nil, err
	}
	params := solr.Params{"expr": {inner.Text}, "distrib": {"false"}, "wt": {"json"}, "indent": {"off"}, "expandMacros": {"false"}}
	pinned := params.Clone()
	ctx, cancel := context.WithTimeout(r.ctx, r.Timeout)
	defer cancel()
	for _, view := range views {
		targets, err := view.Targets(r.replicaChoice(nil))
		if err != nil || checkWhole(targets) != nil {
			continue
		}
		// A worker sends all shards the same filters, so it cannot hide stale copies.
		if verdict := r.Searcher.Duplicates.Confirm(ctx, view, targets, r.Received, time.Now()); verdict.Unfiltered || verdict.Filters != nil {
			r.mark(search.InexactCounts)
		}
		urls := make([]string, len(targets))
		for i, target := range targets {
			urls[i] = target.Replicas[0].URL
		}
		pinned.Set(view.Names()+".shards", strings.Join(urls, ","))
	}
	// Once any are named, Solr wants them for every source, under a name without dots.
	for call := range inner.Calls() {
		names := call.Collections()
		if call.Name == "parallel" || names != "" && (!isExport(call) || strings.Contains(names, ".") || !pinned.Has(names+".shards")) {
			return params, nil
		}
	}
	return pinned, nil
}

// Next starts the workers, which may say nothing for hours.
func (p *parallel) Next() (*export.Tuple, error) {
	if p.merged == nil {
		if err := p.openShares(p.shares); err != nil {
			return nil, err
		}
		p.merged = interleave(p.shares)
	}
	return p.merged.Next()
}
