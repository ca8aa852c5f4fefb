package admin

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// word reads a variable whose case does not matter.
func word(variable string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(variable))) }

func isSwitchedOff(exporterVariable string) bool {
	return word("OTEL_SDK_DISABLED") == "true" || word(exporterVariable) == "none"
}

// wantsTraces returns an error if the variables ask for what cannot be given.
func wantsTraces() (bool, error) {
	exporters := word("OTEL_TRACES_EXPORTER")
	protocol := cmp.Or(word("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), word("OTEL_EXPORTER_OTLP_PROTOCOL"), "http/protobuf")
	switch {
	case isSwitchedOff("OTEL_TRACES_EXPORTER"), exporters+word("OTEL_EXPORTER_OTLP_ENDPOINT")+word("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "":
		return false, nil
	case exporters != "" && !slices.Contains(strings.Split(strings.ReplaceAll(exporters, " ", ""), ","), "otlp"):
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and only otlp and none are supported", exporters)
	case protocol != "http/protobuf" && protocol != "http/json":
		return false, fmt.Errorf("the OTLP protocol %q is not supported: set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and use the collector's HTTP port, usually 4318", protocol)
	}
	return true, nil
}

// newTracers returns nil if spans go nowhere. A platform often sets the variables
// for all its programs, so one that cannot be followed does not stop the gateway.
func newTracers(ctx context.Context, service *resource.Resource, log *slog.Logger) *trace.TracerProvider {
	isWanted, err := wantsTraces()
	if isWanted {
		var exporter trace.SpanExporter
		if exporter, err = otlptracehttp.New(ctx); err == nil {
			return trace.NewTracerProvider(trace.WithResource(service), trace.WithBatcher(exporter))
		}
	}
	if err != nil {
		log.Error("traces are not exported", "error", err)
	}
	return nil
}
