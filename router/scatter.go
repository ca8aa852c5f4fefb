package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Round is one request to each of several shards.
type Round[T any] struct {
	// Phase names the round in spans and metrics.
	Phase string
	// Handler is the path below each core, such as /select.
	Handler string
	Calls   []Call
	// Read makes sense of one reply. If it fails, so has that replica.
	Read func(reply solr.Object) (T, error)
}

// Call is a round's request to one shard.
type Call struct {
	Target Target
	// Params are URL-encoded, and must ask for javabin.
	Params string
	// Phase, if set, is in place of the round's for this call.
	Phase string
}

// Result is how one call ended.
type Result[T any] struct {
	Value T
	// Wire is the javabin that Value was read from.
	Wire string
	// Replica answered, or was the last to fail. It is nil if there was none.
	Replica *cluster.Replica
	Elapsed time.Duration
	// Err wraps a *solr.Error if Solr answered with one.
	Err error
}

var (
	// ErrNoReplica is the result for a shard that has no active replica.
	ErrNoReplica = errors.New("no active replica")
	errHung      = errors.New("it has stopped answering")
)

// Scatter makes a round's calls at once and returns their results in the same
// order. Until ctx's deadline, a replica that fails is replaced by the next, and
// one that is slow has to race it.
//
// An attempt that loses cannot be cancelled. It outlives Scatter, at most until
// that deadline.
func (v *View) Scatter[T any](ctx context.Context, round Round[T]) []Result[T] {
	ctx, watch := v.startRound(ctx, round.Phase)
	defer watch.stop(nil)
	results := make([]Result[T], len(round.Calls))
	read := func(call int, reply decoded) error {
		value, err := round.Read(reply.body)
		if err == nil {
			results[call].Value, results[call].Wire = value, reply.wire
		}
		return err
	}
	r := &race{view: v, round: watch.place, handler: round.Handler, read: read, calls: make([]contest, len(round.Calls))}
	for i, call := range round.Calls {
		call.Phase = cmp.Or(call.Phase, round.Phase)
		r.calls[i] = contest{Call: call, place: i}
	}
	defer r.finish()
	r.run(ctx)
	for i, c := range r.calls {
		results[i].Replica, results[i].Elapsed = c.replica, c.elapsed
		if c.err != nil {
			results[i].Err = fmt.Errorf("shard %s: %w", c.Target.Name, c.err)
		}
	}
	return results
}

// Patience is how long a call of that phase to the target may take before
// another replica is asked, or 0 if there is no other.
func (v *View) Patience(target Target, phase string) time.Duration {
	if len(target.Replicas) < 2 {
		return 0
	}
	return v.router.core(target.Replicas[0]).patience(phase, v.router.core(target.Replicas[1]))
}
