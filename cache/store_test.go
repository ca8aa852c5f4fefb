package cache

import (
	"log/slog"
	"testing"

	"github.com/solrgate/solrgate/internal/cluster"
)

type sized int

func (s sized) Bytes() int { return int(s) }

func TestAStoreKeepsToItsBudget(t *testing.T) {
	const budget = 100_000
	store := NewStore[sized](NewVersions(slog.Default()), budget, 0)
	replica := &cluster.Replica{URL: "core"}
	keep := func(n int, size sized) {
		lookup := &Lookup[sized]{
			store: store, key: key{byte(n), byte(n >> 8)}, replicas: []*cluster.Replica{replica},
			shares: []share[sized]{{replica: replica.URL, stamp: Stamp{version: 1}}},
		}
		lookup.Fill(0, replica, size)
		lookup.Keep()
	}
	for n := range 5000 {
		keep(n%1000, sized(n%700))
	}
	keep(1001, budget/2)
	held := 0
	for _, shares := range store.entries.Values() {
		held += sizeOf(shares)
	}
	if held != store.bytes || held > budget || held < budget*9/10 {
		t.Errorf("it holds %d bytes and counts %d, with a budget of %d", held, store.bytes, budget)
	}
}
