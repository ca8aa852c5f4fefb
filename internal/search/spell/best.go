package spell

import "container/heap"

// best keeps the best few items in a binary heap with the worst on top. Solr does
// the same, so items that tie leave in the same order here as there.
type best[T any] struct {
	items []T
	limit int
	// compare puts the better item first.
	compare func(a, b T) int
}

func (b *best[T]) Len() int           { return len(b.items) }
func (b *best[T]) Less(i, j int) bool { return b.compare(b.items[i], b.items[j]) > 0 }
func (b *best[T]) Swap(i, j int)      { b.items[i], b.items[j] = b.items[j], b.items[i] }

// Push and Pop only have heap restore the order. Items come and go at the end.
func (b *best[T]) Push(any) {}
func (b *best[T]) Pop() any { return nil }

func (b *best[T]) isFull() bool { return len(b.items) >= b.limit }

// offer adds an item, and returns the one that has to go for it, if any.
func (b *best[T]) offer(item T) (dropped T, isDropped bool) {
	b.items = append(b.items, item)
	heap.Push(b, nil)
	if isDropped = len(b.items) > b.limit; isDropped {
		dropped = b.takeWorst()
	}
	return dropped, isDropped
}

func (b *best[T]) takeWorst() T {
	heap.Pop(b)
	last := len(b.items) - 1
	worst := b.items[last]
	b.items = b.items[:last]
	return worst
}

// drain returns the items, best first.
func (b *best[T]) drain() []T {
	sorted := b.items
	for len(b.items) > 0 {
		b.takeWorst()
	}
	return sorted
}
