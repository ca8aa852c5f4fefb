package router

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/cluster"
)

type telemetry struct {
	tracer       trace.Tracer
	shardSeconds metric.Float64Histogram
	repeats      metric.Int64Counter
	// callOptions holds the attributes for each callLabels.
	callOptions sync.Map
}

func (t *telemetry) init() error {
	const scope = "github.com/solrgate/solrgate/router"
	var secondsErr, repeatsErr error
	t.tracer = otel.Tracer(scope)
	t.shardSeconds, secondsErr = otel.Meter(scope).Float64Histogram("solrgate.shard.duration",
		metric.WithUnit("s"), metric.WithDescription("Time of one request to one replica."))
	t.repeats, repeatsErr = otel.Meter(scope).Int64Counter("solrgate.repeats",
		metric.WithDescription("Requests sent again, to another replica or region."))
	return errors.Join(secondsErr, repeatsErr)
}

type callLabels struct{ node, outcome, phase string }

var outcomeLabels = [...]string{answered: "ok", rejected: "rejected", refusedAsBusy: "busy", notSent: "failed", failed: "failed", unanswered: "failed"}

func (t *telemetry) recordCall(ctx context.Context, node *cluster.Node, phase string, took time.Duration, how outcome) {
	labels := callLabels{node.URL, outcomeLabels[how], phase}
	// Building a set costs more than recording with it.
	known, _ := t.callOptions.Load(labels)
	options, _ := known.([]metric.RecordOption)
	if options == nil {
		options = []metric.RecordOption{metric.WithAttributes(
			attribute.String("node", labels.node), attribute.String("outcome", labels.outcome), attribute.String("phase", labels.phase))}
		t.callOptions.Store(labels, options)
	}
	t.shardSeconds.Record(ctx, took.Seconds(), options...)
}

func (t *telemetry) recordRepeat(ctx context.Context, kind string) {
	t.repeats.Add(ctx, 1, metric.WithAttributes(attribute.String("kind", kind)))
}
