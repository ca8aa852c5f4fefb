package router

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/solrgate/solrgate/internal/metrics"
)

const scope = "github.com/solrgate/solrgate/router"

type telemetry struct {
	tracer trace.Tracer
	calls  *metrics.Series[callLabels, prometheus.Observer]

	// These count by kind, with the labels in kinds.
	repeats, trips metric.Int64Counter
	kinds          map[string][]metric.AddOption
	hedgeWins      metric.Int64Counter
}

type callLabels struct{ node, outcome, phase string }

var outcomeLabels = [...]string{answered: "ok", rejected: "rejected", refusedAsBusy: "busy", notSent: "failed", failed: "failed", unanswered: "failed"}

// What a breaker is for.
const (
	forReplica    = "replica"
	forNode       = "node"
	forCollection = "collection"
)

const asFallback = "fallback"

func (t *telemetry) init() error {
	var problems [4]error
	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "solrgate_shard_duration_seconds", Help: "Time of one request to one replica.", Buckets: metrics.Seconds,
	}, []string{"node", "outcome", "phase"})
	t.calls, problems[0] = metrics.Register(metrics.Family[callLabels, prometheus.Observer]{
		Label: "node", Subject: func(l callLabels) string { return l.node }, Vectors: []*prometheus.MetricVec{seconds.MetricVec},
		Bind: func(l callLabels) prometheus.Observer { return seconds.WithLabelValues(l.node, l.outcome, l.phase) },
	})
	meter := otel.Meter(scope)
	t.repeats, problems[1] = meter.Int64Counter("solrgate.repeats", metric.WithDescription("Requests sent again, to another replica or region."))
	t.trips, problems[2] = meter.Int64Counter("solrgate.breaker.trips", metric.WithDescription("Times that a breaker has opened."))
	t.hedgeWins, problems[3] = meter.Int64Counter("solrgate.hedge.wins", metric.WithDescription("Hedges that gave the answer."))
	if err := errors.Join(problems[:]...); err != nil {
		return err
	}

	// A counter that begins at zero lets a rate show its first event.
	t.tracer, t.kinds = otel.Tracer(scope), map[string][]metric.AddOption{}
	begin := func(counter metric.Int64Counter, kinds ...string) {
		for _, kind := range kinds {
			t.kinds[kind] = []metric.AddOption{metric.WithAttributes(attribute.String("kind", kind))}
			counter.Add(context.Background(), 0, t.kinds[kind]...)
		}
	}
	begin(t.repeats, asRetry.String(), asHedge.String(), asFallback)
	begin(t.trips, forReplica, forNode, forCollection)
	t.hedgeWins.Add(context.Background(), 0)
	return nil
}

func (t *telemetry) recordRepeat(ctx context.Context, kind string) {
	t.repeats.Add(ctx, 1, t.kinds[kind]...)
}

func (t *telemetry) recordTrip(kind string) { t.trips.Add(context.Background(), 1, t.kinds[kind]...) }
