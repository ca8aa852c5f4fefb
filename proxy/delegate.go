package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/internal/update"
	"github.com/solrgate/solrgate/router"
)

// delegate lets a Solr node answer, and streams both ways.
func (c *call) delegate(ctx context.Context, view *router.View, why search.Delegation) *reply {
	answer := c.forward(ctx, view, why.Params)
	if answer.status == http.StatusOK {
		err := answer.qualify(why.Inexact(ctx))
		// Only a search handler's defaults are known.
		if err == nil && c.isAggregated() && (c.kind != searching || mayBePartial(why.Params)) {
			answer.isPartial, err = answer.saysPartial()
			answer.isOutage = answer.isPartial && lacksShardsIfPartial(why.Params)
		}
		if err != nil {
			answer.Discard()
			answer = errorReply(c.params, solr.Errorf(http.StatusBadGateway, "Solr's reply was cut short: %v", err))
		}
	}
	answer.isOutage = answer.isOutage || answer.status >= http.StatusInternalServerError
	answer.plan, answer.reason = "delegated", string(why.Reason)
	if answer.status < http.StatusBadRequest && c.changesCluster() {
		c.options.Regions[0].Changed(ctx)
	}
	return answer
}

// ownLimits are those with which a caller asks Solr to stop early, beside timeAllowed.
var ownLimits = []string{"cpuAllowed", "memAllowed", "maxHitsAllowed"}

// mayBePartial takes nil for parameters that could not be read.
func mayBePartial(params solr.Params) bool {
	return params == nil || params.Has("shards.tolerant") || params.Has("timeAllowed") || slices.ContainsFunc(ownLimits, params.Has)
}

// lacksShardsIfPartial is false if the caller's own limits could be the cause.
func lacksShardsIfPartial(params solr.Params) bool {
	tolerant, _ := params.Bool("shards.tolerant", false)
	allowed, _ := params.Int("timeAllowed", -1)
	return tolerant && allowed < 0 && !slices.ContainsFunc(ownLimits, params.Has)
}

// isAggregated picks the requests that have a deadline. An export or an admin
// action may rightly take hours.
func (c *call) isAggregated() bool { return c.isRead && c.kind != streaming }

func (c *call) delegatedLane() lane {
	switch {
	case c.kind == streaming, c.handler == "/sql":
		return streamLane
	case c.kind.onlyReads():
		return delegatedLane
	}
	return otherLane
}

func (c *call) forward(ctx context.Context, view *router.View, routing solr.Params) *reply {
	if refusal := c.ticket.enter(c.delegatedLane(), &c.options.Limits); refusal != nil {
		return errorReply(c.params, refusal)
	}
	ctx, cancel := context.WithCancel(ctx)
	body := &upload{source: c.body}
	delegation := router.Delegation{
		Exchange: transport.Exchange{
			Method: c.method, Path: c.path, Query: c.query, Header: endToEnd(c.header.Clone()), Length: c.length,
		},
		Body:     body.open,
		Name:     c.name,
		Handler:  c.handler,
		Params:   routing,
		IsRead:   c.isRead,
		IsSearch: c.isAggregated(),
	}
	if c.kind.onlyReads() {
		text := c.buffered
		if c.options.ReadOnly && text != "" {
			var contentType string
			contentType, text = c.checkedBody()
			delegation.Exchange.Header.Set("Content-Type", contentType)
		}
		delegation.Exchange.Length = int64(len(text))
		delegation.Body = func() io.ReadCloser { return io.NopCloser(strings.NewReader(text)) }
	}
	if delegation.IsSearch {
		defer time.AfterFunc(time.Until(c.deadline()), cancel).Stop()
	}

	response, err := view.Forward(ctx, delegation)
	if body.wait(cancel); err == nil && body.err != nil && response.StatusCode == http.StatusOK {
		// Solr may be content with a part of a body, but the caller must not be.
		_, err = response.Body.Close(), body.err
	}
	if err == nil {
		stream := response.Body
		if delegation.IsSearch {
			stream = impatientBody{stream, c.options.Timeout, cancel}
		}
		return &reply{status: response.StatusCode, header: endToEnd(response.Header), stream: afterClose(stream, cancel), length: response.ContentLength}
	}

	failure := solr.Errorf(http.StatusBadGateway, "%v", err)
	switch {
	case body.err != nil:
		failure = update.CutShort(body.err)
	case ctx.Err() != nil && delegation.IsSearch:
		failure = solr.PastLimit(http.StatusGatewayTimeout, "timeout", "no answer from Solr within %v", c.options.Timeout)
	default:
		errors.As(err, &failure)
	}
	cancel()
	answer := errorReply(c.params, failure)
	if failure.Status != http.StatusTooManyRequests {
		answer.failure = failure
	}
	return answer
}

// endToEnd removes the headers that describe one connection and not the
// message.
func endToEnd(header http.Header) http.Header {
	for _, listed := range header["Connection"] {
		for name := range strings.SplitSeq(listed, ",") {
			header.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range []string{
		"Connection", "Content-Length", "Expect", "Host", "Http2-Settings", "Keep-Alive",
		"Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
	} {
		delete(header, name)
	}
	return header
}

// upload lends a caller's body to the goroutine that sends it to Solr.
type upload struct {
	source  io.Reader
	sending sync.WaitGroup
	// err is why the caller's body could not be read. It is valid after wait.
	err error
}

func (u *upload) open() io.ReadCloser {
	u.sending.Add(1)
	return readCloser{u, sync.OnceFunc(u.sending.Done)}
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.source.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		u.err = err
	}
	return n, err
}

// wait returns once nothing reads the body any more. Solr can answer in the
// middle of an upload, and the body is only the gateway's until it replies.
func (u *upload) wait(abort func()) {
	defer time.AfterFunc(idleTimeout, abort).Stop()
	u.sending.Wait()
}
