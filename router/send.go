package router

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/internal/transport"
)

// maxReplyBytes is more than any error, or the versions of any batch.
const maxReplyBytes = 128 << 20

// Message is a request that the gateway writes itself, for one node.
type Message struct {
	// Path is below the node's base, such as /admin/configs. Query is URL-encoded.
	Path, Query string
	// A ContentType makes it a POST of Body.
	ContentType, Body string
	// Phase, which is "admin" if empty, and Replica, if any, label it in telemetry.
	Phase   string
	Replica *cluster.Replica
}

// Send sends a message once, so it suits a write or a long reply, whose body
// the caller closes. A status other than 200 is an error that wraps a
// *solr.Error.
func (v *View) Send(ctx context.Context, node *cluster.Node, message Message) (io.ReadCloser, error) {
	exchange := transport.Exchange{Method: http.MethodGet, Path: transport.Prefix + message.Path, Query: message.Query, Header: http.Header{}}
	if message.ContentType != "" {
		exchange.Method, exchange.Length = http.MethodPost, int64(len(message.Body))
		exchange.Body = io.NopCloser(strings.NewReader(message.Body))
		exchange.Header.Set("Content-Type", message.ContentType)
	}
	response, err := v.sendOnce(ctx, cmp.Or(message.Phase, "admin"), node, message.Replica, exchange)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", node.URL, message.Path, err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_, failure := ReadReply(response)
	return nil, fmt.Errorf("%s%s: %w", node.URL, message.Path, failure)
}

// sendOnce makes a streamed call that is a round by itself. replica may be nil.
func (v *View) sendOnce(ctx context.Context, phase string, node *cluster.Node, replica *cluster.Replica, exchange transport.Exchange) (*http.Response, error) {
	ctx, watch := v.start(ctx, step{phase: phase, round: noRound, node: node, replica: replica})
	v.introduce(ctx, propagation.HeaderCarrier(exchange.Header))
	response, err := v.client(node).Stream(ctx, exchange)
	watch.stop(failureOf(response, err))
	return response, err
}

// Failed takes the error that ended a reply from Send. If that may be the
// replica's fault, it is probed, and avoided should the probe fail too.
func (v *View) Failed(ctx context.Context, replica *cluster.Replica, err error) {
	if ctx.Err() == nil && !IsCallersFault(err) {
		v.router.core(replica).ended(outcomeOf(err), false)
		v.router.watcher.Hint()
	}
}

// ReadReply reads and closes a reply in javabin or JSON. An error comes with as
// much as could be read.
func ReadReply(response *http.Response) (solr.Object, *solr.Error) {
	defer response.Body.Close()
	decode := javabin.Decode
	if !strings.Contains(response.Header.Get("Content-Type"), "octet-stream") && !strings.Contains(response.Header.Get("Content-Type"), "javabin") {
		decode = jsonwire.Decode
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	decoded, _ := decode(string(text))
	body := solr.Entries(decoded)
	switch {
	case response.StatusCode != http.StatusOK, body.Get("error") != nil:
		// If the body says nothing readable, the status must do.
		return body, errorIn(response.StatusCode, body)
	case body == nil:
		return nil, solr.Errorf(http.StatusBadGateway, "Solr's reply is cut short or cannot be read")
	}
	return body, nil
}
