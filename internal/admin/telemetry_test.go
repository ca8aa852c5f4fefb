package admin

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"

	"github.com/solrgate/solrgate/internal/metrics"
)

func TestMalformedResourceAttributesAreLeftOut(t *testing.T) {
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "malformed,team=search")
	t.Setenv("OTEL_TRACES_EXPORTER", "none")
	for _, unset := range []string{"OTEL_SDK_DISABLED", "OTEL_METRICS_EXPORTER", "OTEL_SERVICE_NAME"} {
		t.Setenv(unset, "")
	}
	var log strings.Builder
	telemetry, err := Start(t.Context(), "test", slog.New(slog.NewTextHandler(&log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer metrics.Use(nil)
	events, err := otel.Meter("test").Int64Counter("events")
	if err != nil {
		t.Fatal(err)
	}
	events.Add(t.Context(), 3)

	scraped := httptest.NewRecorder()
	telemetry.Handler().ServeHTTP(scraped, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for _, want := range []string{"events_total 3", `service_name="solrgate"`, `team="search"`} {
		if !strings.Contains(scraped.Body.String(), want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if !strings.Contains(log.String(), "a part of OTEL_RESOURCE_ATTRIBUTES is ignored") {
		t.Errorf("the log has: %s", &log)
	}
	if err := telemetry.Stop(t.Context()); err != nil {
		t.Error(err)
	}
}
