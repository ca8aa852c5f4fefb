package cache

import (
	"log/slog"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

type sized int

func (s sized) Bytes() int { return int(s) }

func TestAStoreKeepsToItsBudget(t *testing.T) {
	const budget = 100_000
	store := NewStore[sized](budget, 0)
	keep := func(n int, size sized) {
		entry := store.Look(Key{}.Number(uint64(n)))
		entry.Fill(Mark{uint32(n % 3), 1}, size)
		entry.Keep()
	}
	for n := range 5000 {
		keep(n%1000, sized(n%700))
	}
	keep(1001, budget*9/10)
	held := 0
	for _, shares := range store.entries.entries.Values() {
		held += entryBytes + shares.Bytes()
	}
	if held != store.Bytes() || held > budget || held < budget*9/10 {
		t.Errorf("it holds %d bytes and counts %d, with a budget of %d", held, store.Bytes(), budget)
	}
}

func TestASlowFillDoesNotReplaceANewerShare(t *testing.T) {
	store := NewStore[sized](1<<20, 0)
	for _, mark := range []Mark{{1, 2}, {2, 1}, {1, 1}, {}} {
		entry := store.Look(nil)
		entry.Fill(mark, sized(mark.turn))
		entry.Keep()
	}
	entry := store.Look(nil)
	for mark, want := range map[Mark]bool{{1, 2}: true, {2, 1}: true, {1, 1}: false, {2, 2}: false, {}: false} {
		if _, found := entry.Peek(mark); found != want {
			t.Errorf("a share under %v: %v, want %v", mark, found, want)
		}
	}
}

func TestSharesThatKeepToTheirRoomAreAllKept(t *testing.T) {
	const budget, replicas = 100_000, 8
	store := NewStore[sized](budget, 0)
	for core := uint32(1); core <= replicas; core++ {
		entry, mark := store.Look(Key("field")), Mark{core, 1}
		entry.Fill(mark, sized(min(budget/8, entry.Room(mark)-1000)))
		entry.Keep()
	}
	entry := store.Look(Key("field"))
	if _, found := entry.Peek(Mark{1, 1}); !found || store.Bytes() < budget*3/4 || store.Bytes() > budget {
		t.Errorf("the first share is there: %v; it holds %d bytes of %d", found, store.Bytes(), budget)
	}
}

func TestAShareIsTakenOnlyIfItsProbeConfirmsIt(t *testing.T) {
	store, mark := NewStore[sized](1<<20, 0), Mark{1, 1}
	entry := store.Look(nil)
	entry.Fill(mark, 7)
	entry.Keep()
	entry = store.Look(nil)

	for name, test := range map[string]struct {
		probed Mark
		want   sized
	}{"no change": {mark, 7}, "a commit": {Mark{1, 2}, 0}, "a failed probe": {Mark{}, 0}} {
		received, versions, replica := time.Now(), NewVersions(slog.New(slog.DiscardHandler)), &cluster.Replica{}
		// The request believes in the mark, and a probe has ended since it came.
		c := versions.core(replica)
		c.last = &probe{began: received.Add(time.Second), done: make(chan struct{}), stamp: Stamp{mark: test.probed}}
		close(c.last.done)
		proof := versions.NewProof(Request{
			Replicas: []*cluster.Replica{replica}, Received: received, IsHurried: true, Patience: func() time.Duration { return time.Minute },
		})
		proof.cores, proof.marks, proof.found, proof.used = []*core{c}, []Mark{mark}, []bool{false}, []bool{false}

		if got, found := entry.Take(t.Context(), proof, 0); got != test.want || found != (test.want != 0) {
			t.Errorf("after %s it took %v, found: %v", name, got, found)
		}
	}
}
