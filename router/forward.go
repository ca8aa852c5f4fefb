package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"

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
	// IsSearch means a read that Solr aggregates, and is expected to answer soon.
	IsSearch bool
}

// stop is a node to try, and the request as that node must get it.
type stop struct {
	node     *cluster.Node
	exchange transport.Exchange
}

var errNodeFull = errors.New("it has its fill of delegated searches")

// Forward passes a request to a healthy node and returns its reply, whose body
// the caller closes before it ends ctx. The error is a *solr.Error.
func (v *View) Forward(ctx context.Context, d Delegation) (*http.Response, error) {
	ctx, round := v.startRound(ctx, phaseDelegated)
	defer round.stop(nil)
	// kept is a reply with an error, which will do if no node has a better one.
	var kept *http.Response
	failure := solr.Errorf(http.StatusServiceUnavailable, "no Solr node can be reached")
	left, cause := map[*cluster.Node]bool{}, asFirst
	for sent := 0; sent < maxReadAttempts && ctx.Err() == nil; {
		next, found, err := v.nextStop(d, left)
		if err != nil {
			return nil, err
		}
		if !found {
			break
		}
		traced, watch := v.start(ctx, step{phase: phaseDelegated, round: round.place, node: next.node, cause: cause})
		next.exchange.Header = next.exchange.Header.Clone() // An earlier attempt may still be reading it.
		v.introduce(traced, propagation.HeaderCarrier(next.exchange.Header))
		response, err := v.visitNode(traced, d, next, sent+1 < maxReadAttempts)
		watch.stop(failureOf(response, err))
		if sent > 0 && !errors.Is(err, errNodeFull) && !errors.Is(err, transport.ErrNotSent) {
			v.router.recordRepeat(ctx, asRetry.String())
		}
		cause = asRetry
		left[next.node] = !errors.Is(err, errRerouted)
		switch {
		case errors.Is(err, errNodeFull):
			failure = solr.PastLimit(http.StatusTooManyRequests, "limits.delegated_per_node", "Solr's nodes have too many delegated searches under way")
			continue
		case errors.Is(err, transport.ErrNotSent):
			if sent == 0 && failure.Setting == "" {
				failure = solr.Errorf(http.StatusServiceUnavailable, "no Solr node can be reached: %v", err)
			}
			continue
		case err != nil && !d.IsRead:
			return nil, mayHaveBeenDone(next.node.URL, err)
		case err != nil:
			failure = solr.Errorf(http.StatusServiceUnavailable, "%s gave no answer: %v", next.node.URL, err)
		default:
			if kept != nil {
				_ = kept.Body.Close()
			}
			kept = response
		}
		if sent++; errors.Is(err, errHung) || err == nil && !isWorthRepeating(d, response.StatusCode, sent) {
			break
		}
	}
	if kept != nil {
		return kept, nil
	}
	return nil, failure
}

// isWorthRepeating gives a 500 one more try: it is how Solr's aggregator says
// that a node died under it, but also what a broken query gets everywhere.
func isWorthRepeating(d Delegation, status, sent int) bool {
	return d.IsRead && status == http.StatusServiceUnavailable || d.IsSearch && status == http.StatusInternalServerError && sent == 1
}

func (v *View) visitNode(ctx context.Context, d Delegation, next stop, mayReroute bool) (*http.Response, error) {
	if d.IsRead && v.hasWayOut && isHung(next.node) {
		return nil, fmt.Errorf("%w: %w", transport.ErrNotSent, errHung)
	}
	if !d.IsSearch {
		return v.send(ctx, d, next)
	}
	// A node whose threads all aggregate has none left to answer itself.
	gate := &v.router.node(next.node).delegated
	if !gate.Enter(1, v.options.MaxDelegatedPerNode) {
		return nil, errNodeFull
	}
	defer gate.Leave(1)

	ctx, endWatch := v.watch(ctx, d, next.node, mayReroute)
	response, err := v.send(ctx, d, next)
	if err == nil {
		// A failure within the head can still be made good, since none of it has been passed on.
		response.Body, err = EditHead(response.Body, nil)
	}
	if err = cmp.Or(endWatch(), err); err != nil && response != nil {
		_ = response.Body.Close()
	}
	return response, err
}

func (v *View) send(ctx context.Context, d Delegation, next stop) (*http.Response, error) {
	if next.exchange.Length != 0 {
		next.exchange.Body = d.Body()
	}
	return v.client(next.node).Stream(ctx, next.exchange)
}

// nextStop is worked out anew for each attempt, by what is known by then.
func (v *View) nextStop(d Delegation, left map[*cluster.Node]bool) (next stop, found bool, err error) {
	targets := v.likelyTargets(d.Params)
	if d.IsSearch {
		d.Exchange.Query = v.steered(d, targets)
	}
	var stops []stop
	if v.Map.Standalone && len(v.Collections) > 0 {
		stops, err = v.standaloneStops(d, targets)
	} else {
		stops = v.stops(d, targets)
	}
	if i := slices.IndexFunc(stops, func(s stop) bool { return !left[s.node] }); i >= 0 {
		return stops[i], true, nil
	}
	return next, false, err
}

// stops may name a node twice. Nodes that hold the data save a hop. Any other
// passes the request on, and a fixed order keeps the admin UI on one of them.
func (v *View) stops(d Delegation, targets []Target) (stops []stop) {
	named := v.namedCore(d)
	for _, replica := range v.entryReplicas(d, targets) {
		stops = append(stops, stop{replica.Node, d.Exchange})
	}
	for _, node := range v.Map.Nodes {
		stops = append(stops, stop{node, d.Exchange})
	}
	sortByStanding(stops, func(s stop) standing {
		if named != nil && named.Node == s.node && s.node.Reachable() && !d.IsSearch {
			return good
		}
		return v.nodeStanding(s.node)
	})
	return stops
}

// namedCore is for the paths, and the core admin API, that mean one particular core.
func (v *View) namedCore(d Delegation) *cluster.Replica {
	if v.Map.Collections[d.Name] != nil {
		return nil
	}
	return cmp.Or(v.Map.CoreReplica(d.Name), v.Map.CoreReplica(d.Params.Get("core")))
}

// entryReplicas returns the replicas at which the request may best enter.
func (v *View) entryReplicas(d Delegation, targets []Target) (replicas []*cluster.Replica) {
	if named := v.namedCore(d); named != nil {
		return []*cluster.Replica{named}
	}
	for _, target := range targets {
		replicas = append(replicas, target.Replicas...)
	}
	order, _ := v.replicaOrder(d.Params)
	if !d.IsRead {
		order.rules, order.session, order.dividend = []func(*cluster.Replica) bool{isLeader}, rand.Uint64(), -1
	}
	order.sort(replicas)
	return replicas
}

func isLeader(replica *cluster.Replica) bool { return replica.Leader }
