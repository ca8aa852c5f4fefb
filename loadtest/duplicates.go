package main

import (
	"context"
	"errors"
	"fmt"
)

// runDuplicates measures what de-duplication costs, against a gateway that
// has it switched off.
func runDuplicates(ctx context.Context, b *bench) error {
	b.cleanup(func() error { return b.drop(ctx, byField) })
	if err := errors.Join(b.warmAlone(ctx, b.wordnet), b.load(ctx, byField)); err != nil {
		return err
	}
	pair, err := b.servePair(ctx, "Duplicates", "SOLRGATE_DEDUP_ENABLED=false")
	if err != nil {
		return err
	}
	written := 0
	for _, row := range []struct{ rewritten, clients, turns int }{{0, 16, 4}, {0, 1, 1}, {1000, 16, 1}, {10000, 16, 1}} {
		w := workload{name: fmt.Sprint(row.rewritten, " written again"), collection: byField, clients: row.clients}
		b.row(ctx, w.name, func() error {
			// Under another category, most documents go to another shard.
			moved := []synset{}
			for ; written < row.rewritten; written++ {
				entry := b.corpus[written*len(b.corpus)/10000]
				entry.Category = fmt.Sprint("moved", written)
				moved = append(moved, entry)
			}
			if err := b.solr.Index(ctx, byField, moved); err != nil {
				return err
			}
			return pair.measure(ctx, w, row.turns)
		})
	}
	return nil
}
