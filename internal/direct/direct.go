// Package direct makes the calls that the operator's commands send straight to a
// node or a core. Each goes once, to the place named, and its reply is read whole.
package direct

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/router"
)

// Client is safe for concurrent use.
type Client struct {
	// View gives only the account, so it may be older than the nodes called.
	View *router.View
	// Timeout bounds each call.
	Timeout time.Duration
}

// Form returns a POST of parameters, for a reply in JSON.
func Form(path string, params solr.Params) router.Message {
	return router.Message{Path: path, Query: "wt=json", ContentType: solr.FormType, Body: params.Encode()}
}

// Send returns a reply as it came. Solr's refusal wraps a *solr.Error.
func (c Client) Send(ctx context.Context, node *cluster.Node, message router.Message) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	body, err := c.View.Send(ctx, node, message)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", node.URL, message.Path, err)
	}
	return text, nil
}

// Call is Send for a path below a core, and a reply in JSON.
func (c Client) Call(ctx context.Context, replica *cluster.Replica, message router.Message) (solr.Object, error) {
	message.Path = "/" + replica.Core + message.Path
	text, err := c.Send(ctx, replica.Node, message)
	if err != nil {
		return nil, err
	}
	reply, err := jsonwire.Decode(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s%s: %w", replica.Node.URL, message.Path, err)
	}
	return solr.Entries(reply), nil
}

// Ask is a GET that the core answers alone. The query is URL-encoded.
func (c Client) Ask(ctx context.Context, replica *cluster.Replica, handler, query string) (solr.Object, error) {
	return c.Call(ctx, replica, router.Message{Path: handler, Query: "wt=json&json.nl=map&distrib=false&" + query})
}

// Post sends commands in JSON to a handler such as /update or /config.
func (c Client) Post(ctx context.Context, replica *cluster.Replica, handler string, commands ...solr.Entry) error {
	body := jsonwire.Append(nil, commands, jsonwire.Style{})
	_, err := c.Call(ctx, replica, router.Message{Path: handler, Query: "wt=json", ContentType: "application/json", Body: string(body)})
	return err
}

// GuardedDelete returns what a delete command takes in order to remove an id only
// at that version, and only from the shard with that UpdateRoute. Left to itself,
// Solr would take it to the shard of the id's hash, or to every shard, where a copy
// may even have the same version. A _route_ parameter would not survive being
// forwarded to a new leader.
func GuardedDelete(id string, version int64, route string) solr.Object {
	return solr.Object{{Name: "id", Value: id}, {Name: solr.VersionField, Value: version}, {Name: solr.RouteField, Value: route}}
}
