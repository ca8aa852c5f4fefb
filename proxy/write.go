package proxy

import (
	"context"
	"io"
	"net/http"
	"strings"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/update"
	"github.com/solrgate/solrgate/router"
)

// headerTargets lists the collections that a write was meant for, if several.
const headerTargets = "X-Solrgate-Targets"

// writtenView returns the view of what a request updates, or nil if it is no update.
func (c *call) writtenView(ctx context.Context) *router.View {
	if c.kind != changing {
		return nil
	}
	if parts := v2Update.FindStringSubmatch(c.path); parts != nil {
		return c.options.Regions[0].View(ctx, parts[2], c.params, c.home.Caller())
	}
	if isBelow(c.handler, "/update") {
		return c.home
	}
	if !c.changesCluster() {
		if config := configOf(ctx, c.home); config != nil && config.Updates.Handlers[c.handler] != nil {
			return c.home
		}
	}
	return nil
}

// write takes an update to every collection that must get it.
func (c *call) write(ctx context.Context, home *router.View) *reply {
	if refusal := c.ticket.enter(otherLane, &c.options.Limits); refusal != nil {
		return errorReply(c.params, refusal)
	}
	unthrottled := c.body
	if c.options.WriteRate != nil && c.length != 0 {
		c.body = throttledBody{ctx, c.body, c.options.WriteRate}
	}
	targets := c.options.Writes.Targets(ctx, c.options.Regions, home)
	answer := c.writeTo(ctx, targets)
	// Solr does the same for a body that it alone is given.
	if answer.status >= http.StatusBadRequest && c.length != 0 && (answer.plan == planRouted || len(targets) > 1) {
		drain(unthrottled)
	}
	if answer.view = home; len(targets) > 1 {
		names := make([]string, len(targets))
		for i, target := range targets {
			names[i] = target.Region + "/" + nameOf(target)
		}
		answer.header.Set(headerTargets, strings.Join(names, ", "))
	}
	return answer
}

// nameOf is never the caller's own text, and so is fit for a header.
func nameOf(target *router.View) string {
	if len(target.Collections) == 0 {
		return "?"
	}
	return target.Collections[0].Name
}

func (c *call) writeTo(ctx context.Context, targets []*router.View) *reply {
	reason := search.ReasonHandler
	switch {
	case c.paramsErr != nil:
		reason = search.ReasonUnparsed
	case c.name != "" && (c.method == http.MethodPost || c.length == 0):
		routed, delegation := c.options.Writes.Route(ctx, targets, &update.Request{
			Name: c.name, Handler: c.handler, Params: c.params, Header: endToEnd(c.header.Clone()),
			Body: c.body, Length: c.length, Received: c.received,
			Hold: func(bytes int) *solr.Error { return c.ticket.hold(bytes, &c.options.Limits) },
		})
		if delegation == nil {
			answer := bodyReply(routed.Status, routed.ContentType, routed.Body)
			answer.header["Www-Authenticate"], answer.plan, answer.failure = routed.Challenge, planRouted, routed.Failure
			return answer
		}
		c.body, reason = delegation.Body, search.Reason(delegation.Reason)
	}
	var answer *reply
	if len(targets) == 1 {
		answer = c.forward(ctx, c.home, c.params)
	} else {
		answer = c.forwardToAll(ctx, targets)
	}
	answer.plan, answer.reason = planDelegated, string(reason)
	return answer
}

// throttledBody makes a writer wait for its share of the rate, in bytes a second.
type throttledBody struct {
	ctx     context.Context
	source  io.Reader
	limiter *rate.Limiter
}

func (b throttledBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p[:min(len(p), b.limiter.Burst())])
	if waitErr := b.limiter.WaitN(b.ctx, n); waitErr != nil {
		return n, waitErr
	}
	return n, err
}
