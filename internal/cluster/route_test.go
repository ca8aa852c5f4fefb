package cluster

import (
	"math"
	"slices"
	"testing"
)

func FuzzADocumentIsWhereItsRouteSearches(f *testing.F) {
	f.Add("a/1!b/0!c")
	f.Add("a/0!!")
	collection := &Collection{Router: "compositeId"}
	for _, hashes := range []Range{{math.MinInt32, -5}, {-4, 1 << 20}, {1<<20 + 1, math.MaxInt32}} {
		collection.Shards = append(collection.Shards, &Shard{Collection: collection, Active: true, Range: &hashes})
	}
	f.Fuzz(func(t *testing.T, id string) {
		home := collection.Home(id)
		if searched, err := collection.routeKey(id); home == nil || err == nil && !slices.Contains(searched, home) {
			t.Errorf("%q is put on %v", id, home)
		}
	})
}
