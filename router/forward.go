package router

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
)

// maxReadAttempts keeps a read that no node can answer from visiting them all.
const maxReadAttempts = 3

// Delegation is a request that Solr answers itself.
type Delegation struct {
	// Exchange is the request, less its body.
	Exchange transport.Exchange
	// Body opens the body for one attempt. Unless IsRead is set, it is called
	// again only when the last attempt read none of it.
	Body func() io.ReadCloser
	// Name and Handler are the two parts of a path to a collection or core.
	Name, Handler string
	// Params leave out a streamed body's, and are nil if some could not be read.
	Params solr.Params
	// IsRead means that sending the request twice can do no harm.
	IsRead bool
}

// stop is a node to try, and the request as that node must get it.
type stop struct {
	node     *cluster.Node
	exchange transport.Exchange
}

// Forward passes a request to a healthy node and returns its reply, whose body
// the caller closes. The error is a *solr.Error.
func (v *View) Forward(ctx context.Context, d Delegation) (*http.Response, error) {
	otel.GetTextMapPropagator().Inject(ctx, propagation.HeaderCarrier(d.Exchange.Header))
	stops, err := v.stops(d)
	if err != nil {
		return nil, err
	}
	err = errors.New("no live node")
	sent := 0
	for i, next := range stops {
		if next.exchange.Length != 0 {
			next.exchange.Body = d.Body()
		}
		var response *http.Response
		response, err = next.node.Client.Stream(ctx, next.exchange)
		v.noteFailure(next.node, err)
		if errors.Is(err, transport.ErrNotSent) && ctx.Err() == nil {
			continue
		}
		sent++
		mayRepeat := d.IsRead && sent < maxReadAttempts && i < len(stops)-1 && ctx.Err() == nil
		switch {
		case err == nil && (response.StatusCode != http.StatusServiceUnavailable || !mayRepeat):
			return response, nil
		case err == nil:
			_ = response.Body.Close()
		case !d.IsRead:
			return nil, solr.Errorf(http.StatusBadGateway, "%s gave no answer, and may or may not have carried out the request: %v", next.node.URL, err)
		case !mayRepeat:
			return nil, solr.Errorf(http.StatusServiceUnavailable, "%s gave no answer: %v", next.node.URL, err)
		}
	}
	return nil, solr.Errorf(http.StatusServiceUnavailable, "no Solr node can be reached: %v", err)
}

func (v *View) stops(d Delegation) ([]stop, error) {
	if v.Map.Standalone && len(v.Collections) > 0 {
		return v.standaloneStops(d)
	}
	// Nodes that hold the data save a hop. Any other passes the request on, and
	// a fixed order keeps the admin UI on one of them.
	var nodes []*cluster.Node
	for _, replica := range v.entryReplicas(d) {
		nodes = append(nodes, replica.Node)
	}
	var stops []stop
	seen := map[*cluster.Node]bool{}
	for _, node := range append(nodes, v.Map.Nodes...) {
		if !seen[node] {
			seen[node] = true
			stops = append(stops, stop{node, d.Exchange})
		}
	}
	slices.SortStableFunc(stops, func(a, b stop) int { return trueFirst(a.node.Reachable(), b.node.Reachable()) })
	return stops, nil
}

// entryReplicas returns the replicas at which the request may best enter.
func (v *View) entryReplicas(d Delegation) []*cluster.Replica {
	if v.Map.Collections[d.Name] == nil {
		// Some paths, and the core admin API, mean one particular core.
		for _, core := range []string{d.Name, d.Params.Get("core")} {
			if replica := v.Map.CoreReplica(core); replica != nil {
				return []*cluster.Replica{replica}
			}
		}
	}
	targets, err := v.Targets(d.Params)
	if err != nil {
		targets, _ = v.Targets(nil) // Solr will say what is wrong.
	}
	var replicas []*cluster.Replica
	for _, target := range targets {
		replicas = append(replicas, target.Replicas...)
	}
	order, _ := v.replicaOrder(d.Params)
	if !d.IsRead {
		order = replicaOrder{rules: []func(*cluster.Replica) bool{isLeader}, session: rand.Uint64(), dividend: -1}
	}
	order.sort(replicas)
	return replicas
}

func isLeader(replica *cluster.Replica) bool { return replica.Leader }
