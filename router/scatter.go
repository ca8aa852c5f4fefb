package router

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/transport"
)

// Round is one request to each of several shards.
type Round[T any] struct {
	// Phase names the round in spans and metrics.
	Phase string
	// Handler is the path below each core, such as /select.
	Handler string
	Calls   []Call
	// Read makes sense of one reply. It runs for several shards at once. If it
	// fails, so has that replica.
	Read func(reply solr.Object) (T, error)
}

// Call is a round's request to one shard.
type Call struct {
	Target Target
	// Params are URL-encoded, and must ask for javabin.
	Params string
}

// Result is how one call ended.
type Result[T any] struct {
	Value T
	// Replica answered, or was the last to fail. It is nil if there was none.
	Replica *cluster.Replica
	Elapsed time.Duration
	// Err wraps a *solr.Error if Solr answered with one.
	Err error
}

// ErrNoReplica is the result for a shard that has no active replica.
var ErrNoReplica = errors.New("no active replica")

// Scatter makes a round's calls at once and returns their results in the same
// order. A replica that fails is replaced by the next until ctx's deadline.
func Scatter[T any](ctx context.Context, view *View, round Round[T]) []Result[T] {
	ctx, span := view.router.childSpan(ctx, round.Phase, trace.SpanKindInternal)
	defer span.End()
	results := make([]Result[T], len(round.Calls))
	var running sync.WaitGroup
	for i, call := range round.Calls {
		if i == len(round.Calls)-1 {
			results[i] = round.call(ctx, view, call)
		} else {
			running.Go(func() {
				growStack(i)
				results[i] = round.call(ctx, view, call)
			})
		}
	}
	running.Wait()
	return results
}

// growStack takes at once the stack that a call needs. Growing it step by step
// from deep within the call is a fifteenth of the gateway's work.
//
//go:noinline
func growStack(at int) byte {
	var frame [12 << 10]byte
	return frame[at%len(frame)]
}

// Ask makes one call to one replica, and to no other if that fails. The
// arguments are those of a Round and a Call.
func (v *View) Ask(ctx context.Context, replica *cluster.Replica, phase, handler, params string) (solr.Object, error) {
	round := Round[solr.Object]{Phase: phase, Handler: handler, Read: func(reply solr.Object) (solr.Object, error) { return reply, nil }}
	return round.attempt(ctx, v, replica, params)
}

// AskNode is Ask for a path below the node itself, such as /admin/metrics.
func (v *View) AskNode(ctx context.Context, node *cluster.Node, phase, path, params string) (solr.Object, error) {
	began := time.Now()
	reply, err := v.ask(ctx, node, path, params)
	v.router.recordCall(ctx, node, phase, began, err)
	return reply, err
}

func (r *Round[T]) call(ctx context.Context, view *View, call Call) Result[T] {
	began := time.Now()
	result := Result[T]{Err: ErrNoReplica}
	for _, replica := range call.Target.Replicas {
		result.Replica = replica
		result.Value, result.Err = r.attempt(ctx, view, replica, call.Params)
		if result.Err == nil || IsCallersFault(result.Err) || ctx.Err() != nil {
			break
		}
	}
	if result.Err != nil {
		result.Err = fmt.Errorf("shard %s: %w", call.Target.Name, result.Err)
	}
	result.Elapsed = time.Since(began)
	return result
}

func (r *Round[T]) attempt(ctx context.Context, view *View, replica *cluster.Replica, params string) (value T, err error) {
	began := time.Now()
	ctx, span := view.router.childSpan(ctx, "shard", trace.SpanKindClient)
	defer span.End()

	reply, err := view.ask(ctx, replica.Node, "/"+replica.Core+r.Handler, params)
	if err == nil {
		value, err = r.Read(reply)
	}

	if err != nil {
		err = fmt.Errorf("%s: %w", replica.URL, err)
		span.SetStatus(codes.Error, err.Error())
	}
	if span.IsRecording() {
		span.SetAttributes(attribute.String("solr.shard", replica.Shard.Name), attribute.String("solr.replica", replica.URL))
	}
	view.router.recordCall(ctx, replica.Node, r.Phase, began, err)
	return value, err
}

func (v *View) ask(ctx context.Context, node *cluster.Node, path, params string) (solr.Object, error) {
	header := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, header)
	if v.caller.Authorization != "" {
		header["Authorization"] = v.caller.Authorization
	}
	reply, err := node.Client.Query(ctx, transport.Query{Path: path, Params: params, Header: header})
	if err != nil {
		v.noteFailure(node, err)
		return nil, err
	}
	decoded, err := javabin.Decode(reply.Body)
	body := solr.Entries(decoded)
	if reply.Status == http.StatusOK && solr.Entries(body.Get("error")) == nil {
		return body, err
	}
	if reply.Status == http.StatusNotFound {
		v.router.watcher.Hint() // The core has probably gone.
	}
	return nil, errorIn(reply.Status, body)
}

// noteFailure sends later requests elsewhere when a node cannot be dialled.
func (v *View) noteFailure(node *cluster.Node, err error) {
	if errors.Is(err, transport.ErrNotSent) && !errors.Is(err, context.Canceled) {
		node.MarkUnreachable()
	}
}

// IsCallersFault reports whether every replica would give the same error.
func IsCallersFault(err error) bool {
	var answered *solr.Error
	if !errors.As(err, &answered) {
		return false
	}
	switch answered.Status {
	case http.StatusNotFound, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return false
	}
	return answered.Status < http.StatusInternalServerError
}
