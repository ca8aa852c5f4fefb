package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"
	"strings"
)

var shardCounts = flag.String("shard-counts", "2,8,64", "shards in the collections of the shards suite")

// runShards has a collection and a gateway for each number of shards, and nothing
// left of the one before. Documents are hashed by id, so that no shard is empty.
func runShards(ctx context.Context, b *bench) error {
	t := newTable("Never repeated | Solr /s | Gateway /s | Ratio | Gateway's CPU µs a search | For each shard | Gateway's share of the CPU | Hit rates | Gateway's peak MB")
	for text := range strings.SplitSeq(*shardCounts, ",") {
		count, err := strconv.Atoi(text)
		if err != nil || count < 1 {
			return fmt.Errorf("-shard-counts: %q is no number of shards", text)
		}
		w := workload{name: text + " shards", collection: hashed + text}
		b.row(ctx, w.name, func() error {
			b.cleanup(func() error { return b.drop(ctx, w.collection) })
			a := b.arena(b.wordnet)
			a.row(ctx, w, func(m *match) error {
				did, err := m.playCounting(ctx, *turns)
				if err != nil {
					return err
				}
				solr, gateway := m.fastest(), m.gateway
				t.printf("%s | %.0f%s | %.0f | **%.2fx** | %.0f | **%.1f** | %.1f%% | %s | %s", w.name, solr.perSecond(), m.unlessAggregator(solr),
					gateway.perSecond(), gateway.perSecond()/solr.perSecond(), 1000*gateway.gatewayCost(), 1000*gateway.gatewayCost()/float64(count),
					gateway.gatewayShare(), did.hitRates(), peakMegabytes(a.gateway.Pid))
				return m.profile(ctx)
			})
			return nil
		})
	}
	return nil
}
