package proxy

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"github.com/solrgate/solrgate/internal/metrics"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/router"
)

// observed returns all that telemetry does at the edge for a request that is neither traced nor logged.
func observed(tb testing.TB, registry *prometheus.Registry) func() {
	tb.Helper()
	otel.SetTextMapPropagator(propagation.TraceContext{})
	metrics.Use(registry)
	defer metrics.Use(nil)
	t, err := newTelemetry()
	if err != nil {
		tb.Fatal(err)
	}
	j := newJournal(slog.New(slog.DiscardHandler))
	r := &request{header: http1Headers{&fasthttp.RequestHeader{}}, received: time.Now()}
	c := &call{request: r, options: &Options{SlowSearch: time.Hour}, kind: searching}
	answer := &reply{status: http.StatusOK, collection: "films", plan: search.Cached}
	return func() {
		ctx, span := t.start(context.Background(), r)
		r.timeline = &router.Timeline{ID: cmp.Or(c.ownID(), newRequestID()), Began: r.received}
		took := r.timeline.End()
		t.finish(span, r, answer, took)
		j.note(ctx, c, answer, took)
	}
}

func TestMetricsAllocateNothingForARequest(t *testing.T) {
	if on, off := testing.AllocsPerRun(100, observed(t, prometheus.NewRegistry())), testing.AllocsPerRun(100, observed(t, nil)); on != off {
		t.Errorf("%v allocations with metrics, and %v without", on, off)
	}
}

func BenchmarkTelemetry(b *testing.B) {
	for name, registry := range map[string]*prometheus.Registry{"metrics": prometheus.NewRegistry(), "no metrics": nil} {
		b.Run(name, func(b *testing.B) {
			request := observed(b, registry)
			b.ReportAllocs()
			for b.Loop() {
				request()
			}
		})
	}
}
