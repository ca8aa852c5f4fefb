package cache

import (
	"runtime"

	"github.com/dgraph-io/ristretto/v2"
)

const (
	// itemBytes is what an item takes in ristretto's two maps, beside its value.
	itemBytes = 140
	// bytesPerCounter gives the admission policy a few counters for each small item.
	bytesPerCounter = 128
)

// Shelf holds the values that are asked for most often, up to a number of bytes.
// A value that is put may take a moment to show, or never show. It is safe for
// concurrent use.
type Shelf[T any] struct {
	items  *ristretto.Cache[[]byte, T]
	budget int
}

// NewShelf returns an empty shelf.
func NewShelf[T any](budget int) *Shelf[T] {
	// Only sizes below 1 fail.
	items, _ := ristretto.NewCache(&ristretto.Config[[]byte, T]{
		NumCounters: int64(budget/bytesPerCounter + 1), MaxCost: int64(budget + 1), BufferItems: 64, IgnoreInternalCost: true,
	})
	s := &Shelf[T]{items: items, budget: budget}
	// Searches may use a shelf long after new settings have replaced it.
	runtime.AddCleanup(s, (*ristretto.Cache[[]byte, T]).Close, items)
	return s
}

// Get returns the value under a key.
func (s *Shelf[T]) Get(key Key) (T, bool) {
	defer runtime.KeepAlive(s)
	return s.items.Get(key)
}

// Put offers a value that points to so many bytes, and that must never change.
func (s *Shelf[T]) Put(key Key, value T, bytes int) {
	if bytes <= s.budget/16 { // A larger one would push out too many others.
		// The allocator rounds sizes up by about a sixteenth.
		s.items.Set(key, value, int64(itemBytes+bytes+bytes/16))
	}
	runtime.KeepAlive(s)
}

// Bytes is how much the shelf holds.
func (s *Shelf[T]) Bytes() int { return max(0, s.budget-int(s.items.RemainingCost())) }
