package cache

import "testing"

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
