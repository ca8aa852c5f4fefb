package main

import (
	"context"
	"errors"
)

// runMetrics measures what metrics cost, against a gateway that has them switched off. They
// weigh most on hot queries, where a search is little else.
func runMetrics(ctx context.Context, b *bench) error {
	if err := errors.Join(b.warmAlone(ctx, b.wordnet), b.load(ctx, exactScores)); err != nil {
		return err
	}
	pair, err := b.servePair(ctx, "Metrics", "OTEL_METRICS_EXPORTER=none")
	if err != nil {
		return err
	}
	for _, w := range []workload{{name: "Metrics, never repeated"}, {name: "Metrics, hot", hot: hotQueries}} {
		b.row(ctx, w.name, func() error { return pair.measure(ctx, w, 2) })
	}
	return nil
}
