package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Exchange is a caller's request, to be passed on as it came.
type Exchange struct {
	Method string
	// Path and Query are still escaped. Path starts at the gateway's root.
	Path, Query string
	Header      http.Header
	// Body is closed once it has been sent or given up on. Length is -1 when
	// unknown; with 0, Body is not used.
	Body   io.ReadCloser
	Length int64
}

// Stream uses net/http, which unlike fasthttp notices that an idle connection has
// closed before putting a write on it, hears an error that Solr sends in the
// middle of an upload, and can be cancelled.
func (c *httpClient) Stream(ctx context.Context, x Exchange) (*http.Response, error) {
	request := (&http.Request{
		Method: x.Method,
		URL:    &url.URL{Scheme: c.base.Scheme, Host: c.base.Host, Opaque: c.nodePath(x.Path), RawQuery: x.Query},
		Header: x.Header,
	}).WithContext(ctx)
	switch {
	case x.Length != 0:
		request.Body, request.ContentLength = x.Body, x.Length
	case x.Method == http.MethodGet || x.Method == http.MethodHead:
		// net/http repeats a GET without a body when a connection breaks, and
		// Solr takes commits and admin actions by GET. An empty body that it
		// cannot rewind stops that, and changes nothing on the wire.
		request.Body = io.NopCloser(strings.NewReader(""))
	}
	response, err := c.streamed.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// A redirect must not lead the caller around the gateway.
	if target, ok := strings.CutPrefix(response.Header.Get("Location"), c.base.String()); ok {
		response.Header.Set("Location", Prefix+target)
	}
	return response, nil
}
