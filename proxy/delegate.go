package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

// delegate lets a Solr node answer, and streams both ways.
func (g *Gateway) delegate(ctx context.Context, c *call, why search.Delegation) *reply {
	answer := g.forward(ctx, c, why.Params)
	if answer.status == http.StatusOK {
		if err := answer.qualify(why.Inexact(ctx)); err != nil {
			_ = answer.stream.Close()
			answer = errorReply(c.params, solr.Errorf(http.StatusBadGateway, "Solr's reply was cut short: %v", err))
		}
	}
	answer.plan, answer.reason = "delegated", string(why.Reason)
	if answer.status < http.StatusBadRequest && c.changesCluster() {
		g.router.Changed(ctx)
	}
	return answer
}

func (g *Gateway) forward(ctx context.Context, c *call, routing solr.Params) *reply {
	ctx, cancel := context.WithCancel(ctx)
	body := &upload{source: c.body}
	delegation := router.Delegation{
		Exchange: transport.Exchange{
			Method: c.method, Path: c.path, Query: c.query, Header: endToEnd(c.header.Clone()), Length: c.length,
		},
		Body:    body.open,
		Name:    c.name,
		Handler: c.handler,
		Params:  routing,
		IsRead:  c.isRead,
	}
	if c.isRead {
		delegation.Exchange.Length = int64(len(c.buffered))
		delegation.Body = func() io.ReadCloser { return io.NopCloser(strings.NewReader(c.buffered)) }
		// Only reads have a deadline: an admin action may rightly take hours.
		defer time.AfterFunc(time.Until(c.received.Add(g.options.Timeout)), cancel).Stop()
	}

	response, err := c.view.Forward(ctx, delegation) //nolint:bodyclose // The reply owns it.
	body.wait(cancel)
	if err == nil {
		return &reply{
			status: response.StatusCode,
			header: endToEnd(response.Header),
			stream: cancelOnClose{response.Body, cancel},
			length: response.ContentLength,
		}
	}

	failure := solr.Errorf(http.StatusBadGateway, "%v", err)
	switch {
	case body.err != nil:
		failure = solr.Errorf(http.StatusBadRequest, "cannot read the request's body: %v", body.err)
	case ctx.Err() != nil && c.isRead:
		failure = solr.Errorf(http.StatusGatewayTimeout, "no answer from Solr within %v", g.options.Timeout)
	default:
		errors.As(err, &failure)
	}
	cancel()
	g.options.Log.Warn("delegation failed", "path", c.path, "error", failure)
	return errorReply(c.params, failure)
}

// changesCluster picks the requests after which the topology or a config may
// differ. A wrong yes costs one early refresh, and a wrong no half a second.
func (c *call) changesCluster() bool {
	switch strings.TrimSuffix(strings.TrimPrefix(c.path, transport.Prefix), "/") {
	case "/admin/collections", "/admin/configs", "/admin/cores":
		action := strings.ToUpper(c.params.Get("action"))
		onlyLooks := strings.HasPrefix(action, "LIST") || strings.HasSuffix(action, "STATUS") || action == ""
		return !onlyLooks || action == "REQUESTSTATUS" || c.method == http.MethodPost
	}
	if c.method == http.MethodGet || c.method == http.MethodHead {
		return false
	}
	return isBelow(c.handler, "/config") || isBelow(c.handler, "/schema") ||
		isV2(c.path) && !strings.Contains(c.path, "/update") && !strings.HasSuffix(c.path, "/select") && !strings.HasSuffix(c.path, "/query")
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

type readCloser struct {
	io.Reader
	onClose func()
}

func (r readCloser) Close() error {
	r.onClose()
	return nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
