package stream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stream/expr"
	"github.com/solrgate/solrgate/router"
)

func (p *planner) search(call *expr.Call) (*node, error) {
	params := call.Params()
	named := 0
	for _, arg := range call.Args {
		if arg.Name != "" && arg.Call == nil && !arg.IsDoubtful {
			named++
		}
	}
	if named == 0 || named != len(call.Args)-1 || call.Collections() == "" {
		return nil, reasonOperands
	}
	for _, name := range []string{"zkHost", "solrConnection", "aliases", "path", "wt", "collection", "expr"} {
		if params.Has(name) {
			return nil, search.Reason(name)
		}
	}
	if p.sources++; p.sources > maxSources {
		return nil, reasonSize
	}
	view := p.View.Of(p.ctx, call.Collections())
	if len(view.Collections) == 0 {
		return nil, search.ReasonUnknownCollection
	}
	if view.IsLeftToSolr(p.Params) {
		return nil, search.ReasonRollout
	}
	if isExport(call) {
		return p.searchByExport(view, params)
	}
	return p.searchByHandler(view, params)
}

func isListed(sort []export.Clause, list string) bool {
	listed := splitFields(list)
	return sort != nil && !slices.ContainsFunc(sort, func(c export.Clause) bool { return !slices.Contains(listed, c.Field) })
}

func (p *planner) searchByExport(view *router.View, params solr.Params) (*node, error) {
	sort := parseSort(params.Get("sort"))
	// /export reads only the first fl.
	if !params.Has("q") || len(params["sort"]) != 1 || !isListed(sort, params.Get("fl")) {
		return nil, reasonOperands
	}
	s, err := p.newSource(view, params, p.replicaChoice(params))
	if err == nil {
		err = s.sortBy(sort)
	}
	if err != nil {
		return nil, err
	}
	return &node{sort: sort, open: s.open, plain: s}, nil
}

// replicaChoice leaves out what picks shards, which Solr's streams ignore.
func (r *run) replicaChoice(params solr.Params) solr.Params {
	routing := r.Params.Clone()
	if params.Has("shards.preference") {
		routing["shards.preference"] = params["shards.preference"]
	}
	delete(routing, "shards")
	delete(routing, "_route_")
	return routing
}

// searchByHandler plans a search like any other, with its statistics and its limits.
func (p *planner) searchByHandler(view *router.View, params solr.Params) (*node, error) {
	sort := parseSort(params.Get("sort"))
	if params.Has("partitionKeys") || params.Has("sort") && (sort == nil || params.Has("fl") && !isListed(sort, params.Get("fl"))) {
		return nil, reasonOperands
	}
	request := search.Request{Handler: "/select", Params: params, Received: p.Received, MaxWindow: p.MaxWindow}
	if qt := params.Get("qt"); strings.HasPrefix(qt, "/") {
		request.Handler = qt
	}
	if !params.Has("q") {
		params.Set("q", "*:*")
	}
	params.Set("wt", "javabin")
	params.Set("omitHeader", "false")
	return &node{sort: sort, open: func() (export.Tuples, error) {
		list, err := p.documents(view, request)
		if err != nil {
			return nil, err
		}
		found := &replay{run: p.run}
		var t export.Tuple
		for _, doc := range list.Docs {
			t.Reset()
			for _, field := range doc.Fields {
				t.Add(memberOf(field.Name, field.Value))
			}
			h, err := p.hold("search", &t, nil)
			if err != nil {
				return nil, err
			}
			found.tuples = append(found.tuples, h)
		}
		return found, nil
	}}, nil
}

func (r *run) documents(view *router.View, request search.Request) (*solr.DocumentList, error) {
	ctx, cancel := context.WithTimeout(r.ctx, r.Timeout)
	defer cancel()
	answer, delegation := r.Searcher.Search(ctx, view, request)
	if delegation != nil {
		return nil, delegation.Reason
	}
	list := answer.Documents()
	switch {
	case answer.Err != nil && answer.Err.Setting == search.WindowSetting:
		return nil, reasonSize
	case answer.Err != nil:
		return nil, solr.Errorf(answer.Status, "%s", answer.Err.Message)
	case answer.Failures != nil:
		return nil, fmt.Errorf("the search of %s is partial: %w", view.Names(), errors.Join(answer.Failures...))
	case answer.IsPartial:
		return nil, solr.Errorf(http.StatusBadRequest, "the search of %s ran into a limit of its own, and is partial", view.Names())
	case list == nil:
		return nil, search.ReasonHandler
	}
	r.mark(answer.Inexact...)
	return list, nil
}
