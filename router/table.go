package router

import "sync"

// table holds what has been learnt, by URL or name. It is safe for concurrent
// use, and the zero table is empty.
type table[T any] struct{ entries sync.Map }

func (t *table[T]) load(key string) (*T, bool) {
	value, _ := t.entries.Load(key)
	entry, found := value.(*T)
	return entry, found
}

func (t *table[T]) loadOrMake(key string, fresh func() *T) *T {
	for {
		if entry, found := t.load(key); found {
			return entry
		}
		t.entries.LoadOrStore(key, fresh())
	}
}

func (t *table[T]) forget(key string) { t.entries.Delete(key) }

func (t *table[T]) all(yield func(string, *T) bool) {
	for key, value := range t.entries.Range {
		name, _ := key.(string)
		entry, _ := value.(*T)
		if !yield(name, entry) {
			return
		}
	}
}
