package proxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// refusalPatience is how long a connection that is one too many is kept for
// telling it so.
const refusalPatience = time.Second

// sortByProtocol reads how a connection starts. SolrJ opens with HTTP/2 and
// has no fallback, and fasthttp cannot speak it.
func (g *Gateway) sortByProtocol(ctx context.Context, raw net.Conn, http1, http2 *connQueue) {
	options := g.options.Load()
	conn := &clientConn{Conn: raw, raw: raw, closed: func() {}}
	if options.TLS != nil {
		conn.Conn = tls.Server(raw, options.TLS)
	}
	patience := refusalPatience
	isAdmitted := g.admission.connections.Enter(1, options.Limits.Connections)
	if isAdmitted {
		patience, conn.closed = idleTimeout, sync.OnceFunc(func() { g.admission.connections.Leave(1) })
	} else {
		g.telemetry.countRefusals("limits.connections", 1)
	}

	const http2Start = "PRI "
	start := make([]byte, len(http2Start))
	_ = conn.SetDeadline(time.Now().Add(patience))
	keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
	_, err := io.ReadFull(conn.Conn, start)
	if isKept := keep(); !isKept || err != nil || !isAdmitted {
		if err == nil && !isAdmitted && string(start) != http2Start {
			refuseConnection(conn.Conn, &options.Limits)
		}
		_ = conn.Close()
		return
	}
	_ = conn.SetDeadline(time.Time{})
	conn.start.Reset(string(start))
	if string(start) == http2Start {
		http2.put(conn)
	} else {
		http1.put(conn)
	}
}

func refuseConnection(conn net.Conn, limits *Limits) {
	answer := errorReply(nil, solr.PastLimit(http.StatusServiceUnavailable, "limits.connections", "the gateway has %d connections already", limits.Connections))
	answer.adviseRetry()
	response := http.Response{
		StatusCode: answer.status, ProtoMajor: 1, ProtoMinor: 1, Header: answer.header, Close: true,
		Body: io.NopCloser(bytes.NewReader(answer.body)), ContentLength: int64(len(answer.body)),
	}
	if response.Write(conn) == nil {
		// Closing with the request unread would reset the connection, and lose the reply.
		_, _ = io.Copy(io.Discard, conn)
	}
}

// clientConn gives back the bytes that were read to learn its protocol. It hides
// TLS from the servers, which could not share a listener that negotiates.
type clientConn struct {
	net.Conn
	raw    net.Conn
	start  strings.Reader
	closed func()
}

func (c *clientConn) Read(p []byte) (int, error) {
	if c.start.Len() > 0 {
		return c.start.Read(p)
	}
	return c.Conn.Read(p)
}

func (c *clientConn) setLinger(seconds int) {
	if tcp, isTCP := c.raw.(*net.TCPConn); isTCP {
		_ = tcp.SetLinger(seconds) // It fails only if the connection has gone.
	}
}

func (c *clientConn) Close() error {
	c.closed()
	return c.Conn.Close()
}
