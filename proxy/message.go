package proxy

import (
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/internal/stream"
	"github.com/solrgate/solrgate/router"
)

// Headers that the gateway adds to replies.
const (
	headerPlan      = "X-Solrgate-Plan"
	headerRegion    = "X-Solrgate-Region"
	headerInexact   = "X-Solrgate-Inexact"
	headerRequestID = "X-Request-Id"
)

// The plans beside those of searches and streams.
const (
	planDelegated = "delegated"
	planRouted    = "routed"
)

// request is an HTTP request of any version. Its strings are its own; header
// and body are valid until the gateway has returned a reply.
type request struct {
	method string
	// path and query are still escaped.
	path, query string
	header      headers
	body        io.Reader
	// length is -1 when unknown.
	length   int64
	received time.Time
	// timeline is set for a request to Solr.
	timeline *router.Timeline
}

func (r *request) isGet() bool { return r.method == http.MethodGet || r.method == http.MethodHead }

// headers spares a search from copying those that it never reads.
type headers interface {
	Get(name string) string
	Clone() http.Header
}

// reply has a body or a stream.
type reply struct {
	status int
	header http.Header
	body   []byte
	// stream must be closed. Its length is -1 when unknown.
	stream io.ReadCloser
	length int64

	// These label the request in headers and telemetry.
	plan, reason, collection, inexact string
	// refusedBy is the setting that turned the request away, if any.
	refusedBy string
	isPartial bool
	// view is of the region that answered, if any was asked.
	view *router.View
	// isOutage means that another region might do better, and failure says why.
	isOutage bool
	failure  error
}

func (r *reply) Status() (status int, isOutage bool) {
	if r.isOutage && r.plan == stream.Plan {
		return http.StatusServiceUnavailable, true // Solr's streams fail with a 200.
	}
	return r.status, r.isOutage
}

func (r *reply) Discard() {
	if r.stream != nil {
		_ = r.stream.Close()
	}
}

func (r *reply) adviseRetry() {
	if (r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable) && r.header.Get("Retry-After") == "" {
		r.header.Set("Retry-After", "1")
	}
}

// afterClose returns a stream that runs then once it has been closed.
func afterClose(stream io.ReadCloser, then func()) io.ReadCloser {
	return readCloser{stream, sync.OnceFunc(func() {
		_ = stream.Close() // It was only read.
		then()
	})}
}

type readCloser struct {
	io.Reader
	onClose func()
}

func (r readCloser) Close() error {
	r.onClose()
	return nil
}

func bodyReply(status int, contentType string, body []byte) *reply {
	return &reply{status: status, body: body, header: http.Header{
		"Content-Type": {contentType},
		// Stored text must stay text in a browser, as Solr's own headers ensure.
		"Content-Security-Policy": {"default-src 'none'; frame-ancestors 'self'"},
		"X-Content-Type-Options":  {"nosniff"},
	}}
}

func textReply(status int, text string) *reply {
	return bodyReply(status, "text/plain; charset=utf-8", []byte(text+"\n"))
}

// errorReply is for a failure outside a search, in the format that params ask for.
func errorReply(params solr.Params, failure *solr.Error) *reply {
	format, _ := wire.FormatOf(params)
	header := solr.Object{{Name: "status", Value: int32(failure.Status)}, {Name: "QTime", Value: int32(0)}}
	body := solr.Object{{Name: "responseHeader", Value: header}, {Name: "error", Value: failure.Body()}}
	answer := bodyReply(failure.Status, format.ContentType, format.Append(nil, body))
	answer.refusedBy = failure.Setting
	return answer
}
