// Package transport makes one HTTP call to one Solr node, buffered or
// streamed. It never chooses a node and never repeats a write.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/solrgate/solrgate/internal/solr"
)

const (
	// idleTimeout is well under the 120 s after which Solr closes a connection.
	idleTimeout = 30 * time.Second
	maxConns    = 4096
	// maxGetLength leaves room for headers under Solr's 8 KiB limit.
	maxGetLength = 4096
)

var (
	// ErrNotSent marks a failure from before any of the request reached the node.
	ErrNotSent = errors.New("not sent")
	// ErrTooLarge means that a reply was longer than Options.MaxReplyBytes.
	ErrTooLarge = errors.New("the reply is too large")
	// ErrPoolFull is the gateway's own overload, and no fault of the node's.
	ErrPoolFull = errors.New("the gateway has too many calls to the node under way")
)

// Client calls one node. It is safe for concurrent use.
type Client interface {
	// Query sends q and reads the whole reply. It ends at ctx's deadline, which
	// must be set, but cannot be cancelled earlier.
	Query(ctx context.Context, q Query) (Reply, error)
	// Stream sends x and returns as soon as the reply's headers have come.
	Stream(ctx context.Context, x Exchange) (*http.Response, error)
	// Close drops the idle connections. Calls under way finish.
	Close()
}

// Options hold for all of a client's connections.
type Options struct {
	// TLS is for an https node. Nil means the system's roots and no certificate.
	TLS *tls.Config
	// MaxReplyBytes bounds the reply to a Query, and is 1 GiB if zero.
	MaxReplyBytes int
}

type httpClient struct {
	base     url.URL
	buffered *fasthttp.HostClient
	streamed *http.Transport
}

// New returns a client for the node at base, such as http://host:8983/solr.
func New(base *url.URL, options Options) Client {
	isTLS := base.Scheme == "https"
	dial := newDialer(base.Hostname(), isTLS, options.TLS).dial
	return &httpClient{
		base: *base,
		buffered: &fasthttp.HostClient{
			Addr:  fasthttp.AddMissingPort(base.Host, isTLS),
			IsTLS: isTLS,
			Name:  "solrgate",
			// fasthttp's own dialer is IPv4 only and caches names.
			Dial: func(address string) (net.Conn, error) {
				return dial(context.Background(), "tcp", address)
			},
			MaxConns:                  maxConns,
			MaxIdleConnDuration:       idleTimeout,
			MaxIdemponentCallAttempts: 1,
			MaxResponseBodySize:       cmp.Or(options.MaxReplyBytes, 1<<30),
			ReadBufferSize:            16 << 10,
			ConnPoolStrategy:          fasthttp.LIFO,
			DisablePathNormalizing:    true,
		},
		streamed: &http.Transport{
			DialContext:         dial,
			DialTLSContext:      dial,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     idleTimeout,
			DisableCompression:  true,
			ReadBufferSize:      32 << 10,
		},
	}
}

func (c *httpClient) Close() {
	c.buffered.CloseIdleConnections()
	c.streamed.CloseIdleConnections()
}

// Query is a request that changes nothing in Solr.
type Query struct {
	// Path is below the node's base, such as /films_shard1_replica_n1/select.
	Path string
	// Params are URL-encoded. They travel in the body when they are long.
	Params string
	Header []Field
}

// Field is one line of a header, such as Authorization.
type Field struct{ Name, Value string }

// Reply is a whole reply, owned by the caller.
type Reply struct {
	Status int
	Body   string
}

func (c *httpClient) Query(ctx context.Context, q Query) (Reply, error) {
	if err := ctx.Err(); err != nil {
		return Reply{}, err
	}
	deadline, _ := ctx.Deadline()
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)

	uri := request.URI()
	uri.SetScheme(c.base.Scheme)
	uri.SetHost(c.base.Host)
	uri.SetPath(c.base.Path + q.Path)
	uri.DisablePathNormalizing = true
	length := len(q.Params)
	for _, field := range q.Header {
		request.Header.Set(field.Name, field.Value)
		length += len(field.Value)
	}
	if length <= maxGetLength {
		uri.SetQueryString(q.Params)
	} else {
		request.Header.SetMethod(http.MethodPost)
		request.Header.SetContentType(solr.FormType)
	}
	send := func() error {
		if request.Header.IsPost() {
			// As a stream, so that all shards share one copy of a long query.
			request.SetBodyStream(strings.NewReader(q.Params), len(q.Params))
		}
		return c.buffered.DoDeadline(request, response, deadline)
	}

	err := send()
	if isStaleConnection(err) {
		// After a node restarts, every pooled connection fails once.
		c.buffered.CloseIdleConnections()
		err = send()
	}
	switch {
	case errors.Is(err, fasthttp.ErrTimeout):
		return Reply{}, context.DeadlineExceeded
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return Reply{}, ErrTooLarge
	case errors.Is(err, fasthttp.ErrNoFreeConns):
		return Reply{}, ErrPoolFull
	case err != nil:
		return Reply{}, err
	}
	return Reply{Status: response.StatusCode(), Body: string(response.Body())}, nil
}

func isStaleConnection(err error) bool {
	var broken *net.OpError
	return errors.Is(err, fasthttp.ErrConnectionClosed) || errors.As(err, &broken) && !errors.Is(err, ErrNotSent)
}

// Prefix is where Solr's version 1 API lives, on the gateway and by default
// on a node.
const Prefix = "/solr"

// nodePath moves a path of the gateway's to the node's own context path.
func (c *httpClient) nodePath(path string) string {
	if rest, ok := strings.CutPrefix(path, Prefix); ok {
		return c.base.Path + rest
	}
	return path
}
