package proxy

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// call is a request to Solr on its way through the gateway.
type call struct {
	*request
	options *Options
	// home is the view of the gateway's own region.
	home *router.View
	// name and handler are the parts of /solr/NAME/HANDLER. name is a list of
	// collections, aliases or cores, and empty for a path that has none.
	name, handler string
	// isV2 means that they come from a search by the version 2 API.
	isV2 bool
	// params are those of the URL and, if the path only reads, of the body, which
	// is then in buffered. paramsErr says that some could not be read.
	params    solr.Params
	paramsErr error
	buffered  string
	isJSON    bool

	kind kind
	// isRead means that the request may be sent twice, and to another region.
	isRead bool
	ticket ticket
}

// handleSolr takes a request to Solr from its arrival to the start of its reply.
func (g *Gateway) handleSolr(ctx context.Context, r *request, options *Options) *reply {
	ctx, span := g.telemetry.start(ctx, r)
	c := newCall(ctx, r, options, &g.admission)
	answer := g.carryOut(ctx, c)
	if answer.plan == "" && c.kind == searching {
		answer.plan = search.TwoPhase
	}
	if answer.plan != "" {
		answer.header.Set(headerPlan, strings.TrimSuffix(answer.plan+": "+answer.reason, ": "))
	}
	answer.header.Set(headerRequestID, r.timeline.ID)
	view := cmp.Or(answer.view, c.home)
	answer.header.Set(headerRegion, view.Region)
	if len(view.Collections) > 0 {
		answer.collection = view.Collections[0].Name
	}
	took := r.timeline.End()
	g.telemetry.finish(span, r, answer, took)
	g.journal.note(ctx, c, answer, took)
	return answer
}

func newCall(ctx context.Context, r *request, options *Options, lanes *admission) *call {
	c := &call{request: r, options: options, params: solr.Params{}, ticket: ticket{admission: lanes}}
	c.paramsErr = c.params.ParseQuery(r.query)
	c.name, c.handler = splitPath(r.path)
	if c.name == "" {
		c.name, c.handler = splitV2Search(r.path)
		c.isV2 = c.name != ""
	}
	r.timeline = &router.Timeline{ID: cmp.Or(c.ownID(), newRequestID()), Began: r.received}
	caller := router.Caller{Authorization: r.header.Get("Authorization"), Session: c.session(), Timeline: r.timeline}
	c.home = c.options.Regions[0].View(ctx, c.name, c.params, caller)
	return c
}

// carryOut turns a panic into a reply, which is then counted like any other.
func (g *Gateway) carryOut(ctx context.Context, c *call) (answer *reply) {
	defer c.ticket.release()
	defer g.survivePanic(c.request, &answer)
	return c.ticket.follow(c.dispatch(ctx), c)
}

// dispatch sends a write to its targets, and anything else to one region after another.
func (c *call) dispatch(ctx context.Context) *reply {
	params, refusal := c.screen(ctx)
	if refusal != nil {
		return errorReply(c.params, refusal)
	}
	if written := c.writtenView(ctx); written != nil {
		return c.write(ctx, written)
	}

	if c.isAggregated() {
		// Solr goes on when a client leaves, so the search must keep its place.
		ctx = context.WithoutCancel(ctx)
	}
	views := []*router.View{c.home}
	if len(c.options.Regions) > 1 && c.mayLeaveHome() {
		views = c.options.Regions.Views(c.home.With(ctx, params), params)
	}
	// Delegated replies outlive this, so it bounds only what must end by the deadline.
	bounded, cancel := context.WithDeadline(ctx, c.deadline())
	defer cancel()
	return router.Read(bounded, views, func(view *router.View) *reply {
		answer := c.answer(ctx, bounded, view)
		answer.view = view
		return answer
	})
}

// screen works out what the request does and refuses what the settings forbid,
// before any of it reaches Solr. params are the effective ones, if those matter.
func (c *call) screen(ctx context.Context) (params solr.Params, refusal *solr.Error) {
	// The config must come from a region that can show it.
	views := c.options.Regions.Views(c.home, c.params)
	c.kind = c.kindIn(ctx, views[0])
	if refusal := c.readAll(); refusal != nil {
		return nil, refusal
	}
	if c.buffered != "" {
		c.timeline.ID = cmp.Or(c.ownID(), c.timeline.ID) // Nothing has been sent under it yet.
	}
	// Only these three need to know more than the request shows before a plan is made.
	params, isCertain := c.params, false
	if c.kind.onlyReads() && (c.options.ReadOnly || len(c.options.Regions) > 1 || c.handler == "/stream") {
		params, isCertain = search.Effective(ctx, views[0], c.searchRequest())
		isCertain = isCertain && c.paramsErr == nil && !isReadOtherwise(c.params)
	}
	// A search that cannot be read is still a search, but an expression may be anything.
	c.isRead = c.kind.onlyReads() && (isCertain || c.handler != "/stream") && c.writesBy(ctx, views[0], params) == ""
	return params, c.authorize(ctx, views[0], params, isCertain)
}

// answer is one region's.
func (c *call) answer(ctx, bounded context.Context, view *router.View) *reply {
	searcher := c.options.Searchers[view.Region]
	switch {
	case c.kind == streaming:
		return c.stream(ctx, searcher, view)
	case c.kind != searching:
		return c.delegate(ctx, view, searcher.Unplanned(view, c.searchRequest(), search.ReasonHandler, c.params))
	case c.paramsErr != nil:
		return c.delegate(ctx, view, searcher.Unplanned(view, c.searchRequest(), search.ReasonUnparsed, nil))
	}
	answer, delegation := c.search(bounded, searcher, view)
	if delegation != nil {
		return c.delegate(ctx, view, *delegation)
	}
	return answer
}

func (c *call) deadline() time.Time { return c.received.Add(c.options.Timeout) }

func (c *call) searchRequest() search.Request {
	return search.Request{Handler: c.handler, Params: c.params, Received: c.received, MaxWindow: c.options.Limits.ResultWindow}
}

// configOf returns that of the view's first collection, or nil if it cannot be had.
func configOf(ctx context.Context, view *router.View) *cluster.Config {
	if len(view.Collections) > 0 {
		if config, err := view.Config(ctx, view.Collections[0]); err == nil {
			return config
		}
	}
	return nil
}
