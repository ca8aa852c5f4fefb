package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/transport"
)

// Ask makes one call to one replica, and to no other if that fails. The
// arguments are those of a Round and a Call.
func (v *View) Ask(ctx context.Context, replica *cluster.Replica, phase, handler, params string) (solr.Object, error) {
	ctx, watch := v.start(ctx, step{phase: phase, round: noRound, replica: replica})
	reply, err := v.askCore(ctx, replica, handler, params)
	watch.stop(err)
	return reply.body, err
}

// AskNode is Ask for a path below the node itself, such as /admin/metrics.
func (v *View) AskNode(ctx context.Context, node *cluster.Node, phase, path, params string) (solr.Object, error) {
	ctx, watch := v.start(ctx, step{phase: phase, round: noRound, node: node})
	reply, err := v.ask(ctx, node, path, params)
	watch.stop(err)
	return reply.body, err
}

// decoded is a reply, with the javabin whose memory it shares.
type decoded struct {
	body solr.Object
	wire string
}

func (v *View) askCore(ctx context.Context, replica *cluster.Replica, handler, params string) (decoded, error) {
	reply, err := v.ask(ctx, replica.Node, "/"+replica.Core+handler, params)
	if err != nil {
		err = fmt.Errorf("%s: %w", replica.URL, err)
	}
	return reply, err
}

func (v *View) client(node *cluster.Node) transport.Client {
	if v.isGateway {
		return node.ForGateway
	}
	return node.ForCallers
}

func (v *View) ask(ctx context.Context, node *cluster.Node, path, params string) (decoded, error) {
	var header fieldCarrier
	v.introduce(ctx, &header)
	reply, err := v.client(node).Query(ctx, transport.Query{Path: path, Params: params, Header: header})
	switch {
	case errors.Is(err, transport.ErrTooLarge):
		return decoded{}, solr.PastLimit(http.StatusBadRequest, "limits.shard_reply", "a shard's reply is too large: ask for fewer documents, fields or values")
	case errors.Is(err, transport.ErrPoolFull):
		return decoded{}, solr.Errorf(http.StatusTooManyRequests, "%v", err)
	case err != nil:
		return decoded{}, noAnswer{err}
	}
	value, err := javabin.Decode(reply.Body)
	body := solr.Entries(value)
	if reply.Status == http.StatusOK && solr.Entries(body.Get("error")) == nil {
		return decoded{body, reply.Body}, err
	}
	if reply.Status == http.StatusNotFound {
		v.router.watcher.Hint() // The core has probably gone.
	}
	return decoded{}, errorIn(reply.Status, body)
}

// fieldCarrier is a propagation.TextMapCarrier that is only written.
type fieldCarrier []transport.Field

func (c *fieldCarrier) Set(name, value string) {
	*c = append(*c, transport.Field{Name: name, Value: value})
}
func (*fieldCarrier) Get(string) string { return "" }
func (*fieldCarrier) Keys() []string    { return nil }
