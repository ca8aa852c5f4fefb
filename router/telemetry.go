package router

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/cluster"
)

type callLabels struct{ node, outcome, phase string }

func (r *Router) recordCall(ctx context.Context, node *cluster.Node, phase string, began time.Time, err error) {
	labels := callLabels{node.URL, "ok", phase}
	if IsCallersFault(err) {
		labels.outcome = "rejected"
	} else if err != nil {
		labels.outcome = "failed"
	}
	// Building a set costs more than recording with it.
	known, _ := r.callOptions.Load(labels)
	options, _ := known.([]metric.RecordOption)
	if options == nil {
		options = []metric.RecordOption{metric.WithAttributes(
			attribute.String("node", labels.node), attribute.String("outcome", labels.outcome), attribute.String("phase", labels.phase))}
		r.callOptions.Store(labels, options)
	}
	r.shardSeconds.Record(ctx, time.Since(began).Seconds(), options...)
}

// childSpan starts a span only under one that is recorded, since even an
// unsampled span allocates.
func (r *Router) childSpan(ctx context.Context, name string, kind trace.SpanKind) (context.Context, trace.Span) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ctx, trace.SpanFromContext(context.Background())
	}
	return r.tracer.Start(ctx, name, trace.WithSpanKind(kind)) //nolint:spancheck // The caller ends it.
}
