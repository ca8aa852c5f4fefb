package router

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/internal/transport"
)

// maxErrorBytes is more than any error with its stack trace.
const maxErrorBytes = 1 << 20

// Message is a request that the gateway writes itself, for one node.
type Message struct {
	// Path is below the node's base, such as /admin/configs. Query is URL-encoded.
	Path, Query string
	// A ContentType makes it a POST of Body.
	ContentType, Body string
}

// Send sends a message once, so it suits a write or a long reply, whose body
// the caller closes. A status other than 200 is an error that wraps a
// *solr.Error.
func (v *View) Send(ctx context.Context, node *cluster.Node, message Message) (io.ReadCloser, error) {
	exchange := transport.Exchange{Method: http.MethodGet, Path: transport.Prefix + message.Path, Query: message.Query, Header: http.Header{}}
	if v.caller.Authorization != "" {
		exchange.Header.Set("Authorization", v.caller.Authorization)
	}
	if message.ContentType != "" {
		exchange.Method, exchange.Length = http.MethodPost, int64(len(message.Body))
		exchange.Body = io.NopCloser(strings.NewReader(message.Body))
		exchange.Header.Set("Content-Type", message.ContentType)
	}
	response, err := v.client(node).Stream(ctx, exchange)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", node.URL, message.Path, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	decode := javabin.Decode
	if !strings.Contains(response.Header.Get("Content-Type"), "octet-stream") && !strings.Contains(response.Header.Get("Content-Type"), "javabin") {
		decode = jsonwire.Decode
	}
	// If the body says nothing readable, the status must do.
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	body, _ := decode(string(text))
	return nil, fmt.Errorf("%s%s: %w", node.URL, message.Path, errorIn(response.StatusCode, solr.Entries(body)))
}

// errorIn returns the error of a reply that has one, or has a bad status.
func errorIn(status int, body solr.Object) *solr.Error {
	section := solr.Entries(body.Get("error"))
	failure := &solr.Error{Status: status, Message: solr.Text(section.Get("msg")), Section: section}
	if failure.Message == "" {
		failure.Message = fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	}
	if failure.Status < http.StatusBadRequest {
		failure.Status = http.StatusBadGateway
	}
	return failure
}
