package proxy

import (
	"context"
	"net/http"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/stream"
	"github.com/solrgate/solrgate/router"
)

// stream is one region's answer to /stream or /export.
func (c *call) stream(ctx context.Context, searcher *search.Searcher, view *router.View) *reply {
	if refusal := c.ticket.enter(streamLane, &c.options.Limits); refusal != nil {
		return errorReply(c.params, refusal)
	}
	request := stream.Request{
		View: view, Searcher: searcher, Params: c.params, Received: c.received, OnlyReads: c.isRead,
		Timeout: c.options.Timeout, MaxWindow: c.options.Limits.ResultWindow,
		Held: &c.ticket.admission.tuples, MaxHeld: c.options.Limits.StreamMemory,
	}
	var answer *stream.Answer
	delegation := &stream.Delegation{Reason: search.ReasonHandler}
	switch {
	case c.isForOneCore():
	case c.paramsErr != nil || isReadOtherwise(c.params):
		delegation.Reason = search.ReasonUnparsed
	case c.handler == "/export":
		answer, delegation = stream.Export(ctx, request)
	default:
		answer, delegation = stream.Stream(ctx, request)
	}
	if delegation != nil {
		return c.delegateStream(ctx, searcher, view, delegation)
	}

	r := bodyReply(answer.Status, answer.ContentType, nil)
	r.plan, r.failure, r.isOutage, r.length = stream.Plan, answer.Failure, answer.IsOutage, -1
	if answer.IsPushedDown {
		r.reason = "pushed-down"
	}
	r.markInexact(answer.Inexact)
	path, id := c.path, c.timeline.ID
	r.stream = readCloser{answer.Body, func() {
		if err := answer.Body.Close(); err != nil && answer.Failure == nil {
			searcher.Log.Warn("no whole answer", "request_id", id, "path", shown(path, maxShownName), "error", shown(err.Error(), maxShownText))
		}
	}}
	return r
}

// delegateStream marks the answer by the collections that it reads, which need
// not be those of its path.
func (c *call) delegateStream(ctx context.Context, searcher *search.Searcher, view *router.View, why *stream.Delegation) *reply {
	answer := c.delegate(ctx, view, searcher.Unplanned(view, c.searchRequest(), why.Reason, c.params))
	if answer.status == http.StatusOK && c.handler == "/export" && why.Reason == search.ReasonUnparsed {
		answer.markInexact([]string{search.InexactCounts}) // It is one core's share, whatever was meant.
	}
	for _, read := range why.Reads {
		if answer.status == http.StatusOK && read.Names() != view.Names() {
			delegation := searcher.Unplanned(read, search.Request{Handler: c.handler, Received: c.received}, why.Reason, nil)
			words, _ := delegation.Inexact(ctx)
			answer.markInexact(words)
		}
	}
	return answer
}
