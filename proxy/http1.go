package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stream"
)

func (g *Gateway) newHTTP1Server() *fasthttp.Server {
	return &fasthttp.Server{
		Handler:                      g.serveHTTP1,
		ErrorHandler:                 g.rejectHTTP1,
		Logger:                       slog.NewLogLogger(g.log.Handler(), slog.LevelDebug),
		ReadBufferSize:               g.options.Load().Limits.URL,
		WriteBufferSize:              16 << 10,
		ReadTimeout:                  idleTimeout,
		WriteTimeout:                 5 * idleTimeout,
		IdleTimeout:                  idleTimeout,
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		SecureErrorLogMessage:        true,
		CloseOnShutdown:              true,
	}
}

func (g *Gateway) serveHTTP1(ctx *fasthttp.RequestCtx) {
	r := &request{
		method:   string(ctx.Method()),
		path:     string(ctx.URI().PathOriginal()),
		query:    string(ctx.URI().QueryString()),
		header:   http1Headers{&ctx.Request.Header},
		received: time.Now(),
	}
	// fasthttp gives -1 for a chunked body, and -2 for none.
	var body *incomingBody
	if length := ctx.Request.Header.ContentLength(); length > 0 || length == -1 {
		body = &incomingBody{source: ctx.RequestBodyStream(), left: int64(length), setReadDeadline: ctx.SetReadDeadline}
		r.body, r.length = body, int64(length)
	}
	// fasthttp's own context ends at shutdown, and never when a client leaves.
	writeHTTP1(ctx, g.handle(context.Background(), r))
	// What is left of a body must not be taken for the next request.
	if body != nil && !body.isRead || g.draining.Load() {
		ctx.SetConnectionClose()
	}
}

func writeHTTP1(ctx *fasthttp.RequestCtx, answer *reply) {
	if answer.stream != nil && answer.length < 0 && !ctx.Request.Header.IsHTTP11() && !ctx.IsHead() {
		// fasthttp would send chunks, which HTTP/1.0 does not have.
		ctx.HijackSetNoResponse(true)
		client, _ := ctx.Conn().(*clientConn)
		ctx.Hijack(func(net.Conn) { writeUntilClose(client, answer) })
		return
	}
	ctx.SetStatusCode(answer.status)
	for name, values := range answer.header {
		for _, value := range values {
			ctx.Response.Header.Add(name, value)
		}
	}
	if answer.stream == nil {
		ctx.Response.SetBodyRaw(answer.body)
		return
	}
	body := outgoingBody{answer.stream, ctx.SetWriteDeadline}
	if answer.plan == stream.Plan {
		ctx.SetBodyStream(bulkBody{body}, -1)
		return
	}
	ctx.SetBodyStream(body, int(answer.length))
}

// writeUntilClose resets the connection unless the whole reply was written, since
// closing it is what says that a reply is whole.
func writeUntilClose(conn *clientConn, answer *reply) {
	defer answer.stream.Close()
	conn.setLinger(0) // Set beforehand, in case the process ends meanwhile.
	response := http.Response{
		StatusCode: answer.status, ProtoMajor: 1, Header: answer.header, Close: true,
		Body: outgoingBody{answer.stream, conn.SetWriteDeadline}, ContentLength: -1,
	}
	buffered := bufio.NewWriter(conn)
	if response.Write(buffered) == nil && buffered.Flush() == nil {
		conn.setLinger(-1)
	} else {
		_ = conn.raw.Close() // Below TLS, which would announce a clean end.
	}
}

// rejectHTTP1 answers what is not HTTP enough to reach the handler.
func (g *Gateway) rejectHTTP1(ctx *fasthttp.RequestCtx, err error) {
	failure := solr.Errorf(http.StatusBadRequest, "cannot parse the HTTP request")
	if _, tooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); tooLarge {
		failure = urlTooLong(&g.options.Load().Limits)
		g.telemetry.countRefusals(failure.Setting, 1)
	}
	writeHTTP1(ctx, errorReply(nil, failure))
}

// http1Headers copies what it hands out, since fasthttp recycles its bytes.
type http1Headers struct{ header *fasthttp.RequestHeader }

func (h http1Headers) Get(name string) string { return string(h.header.Peek(name)) }

func (h http1Headers) Clone() http.Header {
	clone := make(http.Header, h.header.Len())
	for name, value := range h.header.All() {
		clone.Add(string(name), string(value))
	}
	return clone
}

// bulkBody spares fasthttp a system call for every 4 KiB.
type bulkBody struct{ outgoingBody }

func (bulkBody) SupportsBodyWriteTo() bool { return true }

func (b bulkBody) WriteTo(w io.Writer) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{w}, b.outgoingBody, make([]byte, 80<<10))
}
