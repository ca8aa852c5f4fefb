package proxy

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/metrics"
	"github.com/solrgate/solrgate/internal/search"
)

const scope = "github.com/solrgate/solrgate/proxy"

// telemetry gives each request to Solr a span and a measurement. Both end
// when the reply begins, which for a streamed one is before its last byte.
type telemetry struct {
	// tracer is nil when spans go nowhere, since even an empty span allocates.
	tracer   trace.Tracer
	requests *metrics.Series[requestLabels, *requestInstruments]
	refusals metric.Int64Counter
}

// requestLabels are none of them the caller's to choose: collection is from the
// cluster's map, and the others are the gateway's own words and Solr's statuses.
type requestLabels struct {
	collection, plan, reason string
	status                   int
}

type requestInstruments struct {
	seconds prometheus.Observer
	partial prometheus.Counter
	inexact [len(inexactWords)]prometheus.Counter
}

var inexactWords = [...]string{search.InexactScores, search.InexactCounts, search.InexactFacets}

func newTelemetry() (*telemetry, error) {
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "solrgate_request_duration_seconds", Help: "Time from a request's arrival to the start of its reply.", Buckets: metrics.Seconds,
	}, []string{"collection", "plan", "reason", "status"})
	partial := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "solrgate_partial_answers_total", Help: "Answers that say partialResults.",
	}, []string{"collection"})
	inexact := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "solrgate_inexact_answers_total", Help: "Answers marked as inexact, by what may differ from one index.",
	}, []string{"collection", "what"})
	requests, requestsErr := metrics.Register(metrics.Family[requestLabels, *requestInstruments]{
		Label: "collection", Subject: func(l requestLabels) string { return l.collection },
		Vectors: []*prometheus.MetricVec{seconds.MetricVec, partial.MetricVec, inexact.MetricVec},
		Bind: func(l requestLabels) *requestInstruments {
			bound := &requestInstruments{
				seconds: seconds.WithLabelValues(l.collection, l.plan, l.reason, strconv.Itoa(l.status)),
				partial: partial.WithLabelValues(l.collection),
			}
			for i, word := range inexactWords {
				bound.inexact[i] = inexact.WithLabelValues(l.collection, word)
			}
			return bound
		},
	})
	refusals, refusalsErr := otel.Meter(scope).Int64Counter("solrgate.refusals",
		metric.WithDescription("Requests and connections turned away, by the setting that did it."))
	t := &telemetry{requests: requests, refusals: refusals}
	if provider, isExporting := otel.GetTracerProvider().(*sdktrace.TracerProvider); isExporting {
		t.tracer = provider.Tracer(scope)
	}
	return t, errors.Join(requestsErr, refusalsErr)
}

var asServer = []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)}

func (t *telemetry) start(ctx context.Context, r *request) (context.Context, trace.Span) {
	ctx = otel.GetTextMapPropagator().Extract(ctx, (*incomingCarrier)(r))
	if t.tracer == nil {
		return ctx, trace.SpanFromContext(ctx)
	}
	return t.tracer.Start(ctx, "request", asServer...) //nolint:spancheck // finish ends it.
}

func (t *telemetry) finish(span trace.Span, r *request, answer *reply, took time.Duration) {
	if bound, isOn := t.requests.Of(requestLabels{answer.collection, answer.plan, answer.reason, answer.status}); isOn {
		bound.seconds.Observe(took.Seconds())
		if answer.isPartial {
			bound.partial.Inc()
		}
		for i, word := range inexactWords {
			if strings.Contains(answer.inexact, word) {
				bound.inexact[i].Inc()
			}
		}
	}
	if answer.refusedBy != "" {
		t.countRefusals(answer.refusedBy, 1)
	}
	if span.IsRecording() {
		describe(span, r, answer)
	}
	span.End()
}

func (t *telemetry) countRefusals(setting string, n int64) {
	t.refusals.Add(context.Background(), n, metric.WithAttributes(attribute.String("setting", setting)))
}

func describe(span trace.Span, r *request, answer *reply) {
	span.SetAttributes(
		attribute.String("collection", answer.collection), attribute.String("plan", answer.plan),
		attribute.String("reason", answer.reason), attribute.Int("status", answer.status),
		attribute.String("http.request.method", shown(r.method, maxShownName)), attribute.String("url.path", shown(r.path, maxShownName)),
		attribute.Int("http.response.status_code", answer.status),
		attribute.String("solrgate.request_id", r.timeline.ID), attribute.String("solrgate.region", answer.header.Get(headerRegion)),
		attribute.String("solrgate.inexact", answer.inexact), attribute.Bool("solrgate.partial", answer.isPartial),
	)
	if answer.status >= http.StatusInternalServerError {
		span.SetStatus(codes.Error, http.StatusText(answer.status))
	}
}

// incomingCarrier is a propagation.TextMapCarrier that is only read.
type incomingCarrier request

func (c *incomingCarrier) Get(name string) string { return c.header.Get(name) }
func (*incomingCarrier) Set(string, string)       {}
func (*incomingCarrier) Keys() []string           { return nil }
