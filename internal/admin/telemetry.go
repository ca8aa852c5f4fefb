// Package admin sets up telemetry, and serves what operators read: the status
// page, metrics and profiles.
package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/metrics"
)

// Telemetry is the process's OpenTelemetry providers.
type Telemetry struct {
	registry *prometheus.Registry
	// meters is nil when metrics are off.
	meters *metric.MeterProvider
	// tracers is nil when there is nowhere to send spans.
	tracers *trace.TracerProvider
}

// Start installs the global providers, as the standard OTEL_* variables say.
// Trace context is passed on whatever they say.
func Start(ctx context.Context, version string, log *slog.Logger) (*Telemetry, error) {
	// A collector that is down fails every batch.
	complaints := &rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		complaints.Do(func() { log.Warn("telemetry has failed", "error", err) })
	}))
	otel.SetTextMapPropagator(propagation.TraceContext{})
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "solrgate"), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if errors.Is(err, resource.ErrPartialResource) {
		log.Error("a part of OTEL_RESOURCE_ATTRIBUTES is ignored", "error", err)
	} else if err != nil {
		return nil, fmt.Errorf("telemetry: %w", err)
	}
	t := &Telemetry{registry: prometheus.NewRegistry(), tracers: newTracers(ctx, service, log)}
	if t.tracers != nil {
		otel.SetTracerProvider(t.tracers)
	}
	t.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "solrgate_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version, "goversion": runtime.Version()},
		}, func() float64 { return 1 }))
	if isSwitchedOff("OTEL_METRICS_EXPORTER") {
		log.Info("the gateway's own metrics are off, by OTEL_METRICS_EXPORTER or OTEL_SDK_DISABLED")
		return t, nil
	}
	reader, err := otelprometheus.New(otelprometheus.WithRegisterer(t.registry), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	// No label is a caller's to choose, and a large cluster has more gauges than the default limit.
	t.meters = metric.NewMeterProvider(metric.WithResource(service), metric.WithReader(reader), metric.WithCardinalityLimit(0))
	otel.SetMeterProvider(t.meters)
	metrics.Use(t.registry)
	return t, nil
}

// Stop sends the spans that are still queued.
func (t *Telemetry) Stop(ctx context.Context) (err error) {
	if t.meters != nil {
		err = t.meters.Shutdown(ctx)
	}
	if t.tracers != nil {
		err = errors.Join(err, t.tracers.Shutdown(ctx))
	}
	return err
}

// Handler serves the admin port.
func (t *Telemetry) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(t.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}
