package proxy

import (
	"io"
	"net/http"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

// Headers that the gateway adds to replies.
const (
	headerPlan    = "X-Solrgate-Plan"
	headerRegion  = "X-Solrgate-Region"
	headerInexact = "X-Solrgate-Inexact"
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
}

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
	plan, reason, collection string
}

func bodyReply(status int, contentType string, body []byte) *reply {
	return &reply{status: status, body: body, header: http.Header{
		"Content-Type": {contentType},
		// Stored text must stay text in a browser, as Solr's own headers ensure.
		"Content-Security-Policy": {"default-src 'none'; frame-ancestors 'self'"},
		"X-Content-Type-Options":  {"nosniff"},
	}}
}

// errorReply is for a failure outside a search, in the format that params ask for.
func errorReply(params solr.Params, failure *solr.Error) *reply {
	format, _ := wire.FormatOf(params)
	header := solr.Object{{Name: "status", Value: int32(failure.Status)}, {Name: "QTime", Value: int32(0)}}
	body := solr.Object{{Name: "responseHeader", Value: header}, {Name: "error", Value: failure.Body()}}
	return bodyReply(failure.Status, format.ContentType, format.Append(nil, body))
}
