package proxy

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// telemetry gives each request to Solr a span and a measurement. Both end
// when the reply begins, which for a streamed one is before its last byte.
type telemetry struct {
	tracer  trace.Tracer
	seconds metric.Float64Histogram
}

func newTelemetry() (*telemetry, error) {
	const scope = "github.com/solrgate/solrgate/proxy"
	seconds, err := otel.Meter(scope).Float64Histogram("solrgate.request.duration",
		metric.WithUnit("s"), metric.WithDescription("Time from a request's arrival to the start of its reply."))
	return &telemetry{tracer: otel.Tracer(scope), seconds: seconds}, err
}

func (t *telemetry) start(ctx context.Context, r *request) (context.Context, trace.Span) {
	ctx = otel.GetTextMapPropagator().Extract(ctx, incomingCarrier{r.header})
	return t.tracer.Start(ctx, "request", trace.WithSpanKind(trace.SpanKindServer)) //nolint:spancheck // finish ends it.
}

func (t *telemetry) finish(ctx context.Context, span trace.Span, r *request, answer *reply) {
	// None of these values is the caller's to choose.
	labels := []attribute.KeyValue{
		attribute.String("collection", answer.collection),
		attribute.String("plan", answer.plan),
		attribute.String("reason", answer.reason),
		attribute.Int("status", answer.status),
	}
	t.seconds.Record(ctx, time.Since(r.received).Seconds(), metric.WithAttributes(labels...))
	if span.IsRecording() {
		span.SetAttributes(append(labels, attribute.String("http.request.method", r.method), attribute.String("url.path", r.path))...)
		if answer.status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, http.StatusText(answer.status))
		}
	}
	span.End()
}

// incomingCarrier is a propagation.TextMapCarrier that is only read.
type incomingCarrier struct{ headers }

func (incomingCarrier) Set(string, string) {}
func (incomingCarrier) Keys() []string     { return nil }
