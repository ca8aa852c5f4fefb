package router

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// gauges are read when metrics are scraped, and cost a search nothing.
type gauges struct {
	replicas, shardsDown, breakers metric.Int64ObservableGauge
	mapAge                         metric.Float64ObservableGauge
}

// Observe publishes the state of whichever regions are current.
func Observe(current func() Regions) error {
	var g gauges
	var problems [5]error
	meter := otel.Meter(scope)
	g.replicas, problems[0] = meter.Int64ObservableGauge("solrgate.replicas", metric.WithDescription("Replicas of active shards, by their standing."))
	g.shardsDown, problems[1] = meter.Int64ObservableGauge("solrgate.shards.down", metric.WithDescription("Active shards whose replicas are all down."))
	g.breakers, problems[2] = meter.Int64ObservableGauge("solrgate.breakers.open", metric.WithDescription("Breakers that are open."))
	g.mapAge, problems[3] = meter.Float64ObservableGauge("solrgate.topology.age",
		metric.WithUnit("s"), metric.WithDescription("Time since the map of the cluster was last read."))
	_, problems[4] = meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		for _, r := range current() {
			g.observe(observer, r.ownView(""))
		}
		return nil
	}, g.replicas, g.shardsDown, g.breakers, g.mapAge)
	return errors.Join(problems[:]...)
}

func (g *gauges) observe(observer metric.Observer, v *View) {
	r, region := v.router, attribute.String("region", v.Region)
	observer.ObserveFloat64(g.mapAge, r.watcher.Age().Seconds(), metric.WithAttributes(region))
	for kind, open := range map[string]int64{
		forReplica:    countOpen(&r.cores, func(c *core) *breaker { return c.breaker }),
		forNode:       countOpen(&r.nodes, func(n *node) *breaker { return n.breaker }),
		forCollection: countOpen(&r.passages, func(p *passage) *breaker { return p.breaker }),
	} {
		observer.ObserveInt64(g.breakers, open, metric.WithAttributes(region, attribute.String("kind", kind)))
	}
	for name, collection := range v.Map.Collections {
		named := attribute.String("collection", name)
		observer.ObserveInt64(g.shardsDown, int64(len(v.shardsDown(collection))), metric.WithAttributes(region, named))
		counts := map[standing]int64{good: 0}
		for _, shard := range collection.ActiveShards() {
			for _, replica := range shard.Replicas {
				counts[v.standing(replica, 1)]++
			}
		}
		for s, count := range counts {
			observer.ObserveInt64(g.replicas, count, metric.WithAttributes(region, named, attribute.Stringer("standing", s)))
		}
	}
}

func countOpen[T any](of *table[T], breakerOf func(*T) *breaker) (open int64) {
	for _, one := range of.all {
		if breakerOf(one).isOpen.Load() {
			open++
		}
	}
	return open
}
