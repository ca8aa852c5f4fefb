package router

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/solr"
)

// phaseDelegated is that of a request which Solr answers itself.
const phaseDelegated = "delegated"

// headerTraceID is what Solr writes as t: in its logs, and hands on to its shards.
const headerTraceID = "X-Trace-Id"

// stopwatch times a round or an attempt for the timeline, the trace and the metrics.
type stopwatch struct {
	step
	view  *View
	place place
	began time.Time
	// span is nil unless the request's is recorded, since even an unsampled span allocates.
	span trace.Span
}

func (v *View) startRound(ctx context.Context, phase string) (context.Context, stopwatch) {
	return v.start(ctx, step{phase: phase, round: noRound})
}

func (v *View) start(ctx context.Context, s step) (context.Context, stopwatch) {
	if s.region = v.Region; s.replica != nil {
		s.node = s.replica.Node
	}
	w := stopwatch{step: s, view: v, began: time.Now()}
	w.place = v.caller.Timeline.begin(s, w.began)
	if trace.SpanFromContext(ctx).IsRecording() {
		ctx, w.span = v.router.tracer.Start(ctx, s.spanName(), s.spanOptions()...) //nolint:spancheck // stop ends it.
	}
	return ctx, w
}

func (s *step) spanName() string {
	switch {
	case s.node == nil:
		return s.phase
	case s.replica == nil:
		return "node"
	}
	return "shard"
}

func (s *step) spanOptions() []trace.SpanStartOption {
	labels := []attribute.KeyValue{attribute.String("solrgate.phase", s.phase), attribute.String("solrgate.region", s.region)}
	if s.node == nil {
		return []trace.SpanStartOption{trace.WithAttributes(labels...)}
	}
	labels = append(labels, attribute.String("solr.node", s.node.URL), attribute.Stringer("solrgate.attempt", s.cause))
	if r := s.replica; r != nil {
		labels = append(labels, attribute.String("solr.collection", r.Shard.Collection.Name),
			attribute.String("solr.shard", r.Shard.Name), attribute.String("solr.replica", r.URL))
	}
	return []trace.SpanStartOption{trace.WithAttributes(labels...), trace.WithSpanKind(trace.SpanKindClient)}
}

// stop ends a round, or an attempt that has only now ended.
func (w *stopwatch) stop(err error) { w.stopAfter(time.Since(w.began), err) }

func (w *stopwatch) stopAfter(took time.Duration, err error) {
	how := outcomeOf(err)
	w.view.caller.Timeline.end(w.place, took, how)
	if w.node != nil {
		if seconds, isOn := w.view.router.calls.Of(callLabels{w.node.URL, outcomeLabels[how], w.phase}); isOn {
			seconds.Observe(took.Seconds())
		}
	}
	if w.span == nil {
		return
	}
	if err != nil {
		// Solr's message may quote the query.
		w.span.SetStatus(codes.Error, outcomeLabels[how])
		if said, isReply := errors.AsType[*solr.Error](err); isReply {
			w.span.SetAttributes(attribute.Int("http.response.status_code", said.Status))
		}
	}
	w.span.End(trace.WithTimestamp(w.began.Add(took)))
}

// introduce tells Solr whose request this is, which one, and in which trace.
func (v *View) introduce(ctx context.Context, header propagation.TextMapCarrier) {
	otel.GetTextMapPropagator().Inject(ctx, header)
	if v.caller.Authorization != "" {
		header.Set("Authorization", v.caller.Authorization)
	}
	// The gateway's own calls serve many requests, and may go on long after this one.
	if t := v.caller.Timeline; t != nil && !v.isGateway {
		header.Set(headerTraceID, t.ID)
	}
}
