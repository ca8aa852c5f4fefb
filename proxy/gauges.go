package proxy

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/solrgate/solrgate/router"
)

// observe publishes what is read when metrics are scraped, and so costs a search nothing.
func (g *Gateway) observe() error {
	var problems []error
	meter := otel.Meter(scope)
	gauge := func(name, unit, description string) metric.Int64ObservableGauge {
		made, err := meter.Int64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description))
		problems = append(problems, err)
		return made
	}
	used := gauge("solrgate.limit.used", "", "Requests, connections or bytes that are under way, by the setting that limits them.")
	allowed := gauge("solrgate.limit.allowed", "", "The value of that setting.")
	cached := gauge("solrgate.cache.held", "By", "What the caches hold, in all regions together.")
	duplicates := gauge("solrgate.duplicate.ids", "", "Ids that are on more than one shard.")

	_, err := meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		options := g.options.Load()
		for _, gate := range g.admission.gates(&options.Limits) {
			setting := metric.WithAttributes(attribute.String("setting", gate.setting))
			observer.ObserveInt64(used, gate.Used(), setting)
			observer.ObserveInt64(allowed, int64(gate.limit), setting)
		}
		for i, region := range options.Regions {
			searcher := options.Searchers[region.Region()]
			if i == 0 {
				observer.ObserveInt64(cached, int64(searcher.Memory.Bytes()))
			}
			for name, count := range searcher.Duplicates.Counts() {
				if region.Has(name) {
					observer.ObserveInt64(duplicates, int64(count),
						metric.WithAttributes(attribute.String("region", region.Region()), attribute.String("collection", name)))
				}
			}
		}
		return nil
	}, used, allowed, cached, duplicates)

	// A counter that begins at zero lets a rate show its first event.
	for _, setting := range []string{
		"limits.searches", "limits.delegated", "limits.delegated_per_node", "limits.streams", "limits.others", "limits.connections", "limits.buffered",
	} {
		g.telemetry.countRefusals(setting, 0)
	}
	return errors.Join(errors.Join(problems...), err, router.Observe(func() router.Regions { return g.options.Load().Regions }))
}
