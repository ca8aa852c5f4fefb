package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/internal/update"
	"github.com/solrgate/solrgate/router"
)

// forward passes the request on to Solr, and streams both ways.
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

func (c *call) delegatedLane() lane {
	switch {
	case c.kind == streaming, c.handler == "/sql":
		return streamLane
	case c.kind.onlyReads():
		return delegatedLane
	}
	return otherLane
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
