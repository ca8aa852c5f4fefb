package cache

import (
	"crypto/sha256"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryBytes is roughly what an entry takes beside its shares.
const entryBytes = 190

// Value is what a Recent or a Store holds. It never changes once stored.
type Value interface {
	// Bytes is about how much memory it points to.
	Bytes() int
}

// Recent holds the values used most recently, up to a number of bytes. It is safe
// for concurrent use.
type Recent[T Value] struct {
	budget int

	mu      sync.Mutex
	bytes   int
	entries *simplelru.LRU[digest, T]
}

// digest is long enough that nobody can find two keys that share one.
type digest [24]byte

func digestOf(key Key) digest {
	sum := sha256.Sum256(key)
	return digest(sum[:len(digest{})])
}

// NewRecent returns an empty Recent.
func NewRecent[T Value](budget int) *Recent[T] {
	r := &Recent[T]{budget: budget}
	// Only a size below 1 fails.
	r.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ digest, value T) { r.bytes -= entryBytes + value.Bytes() })
	return r
}

// Get returns the value under a key.
func (r *Recent[T]) Get(key Key) (T, bool) { return r.get(digestOf(key)) }

// Set puts a value under a key.
func (r *Recent[T]) Set(key Key, value T) { r.update(digestOf(key), func(T) T { return value }) }

// Bytes is how much it holds.
func (r *Recent[T]) Bytes() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bytes
}

func (r *Recent[T]) get(key digest) (T, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries.Get(key)
}

func (r *Recent[T]) update(key digest, change func(T) T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, _ := r.entries.Peek(key)
	value = change(value)
	r.entries.Remove(key)
	size := entryBytes + value.Bytes()
	if size > r.maxEntry() {
		return // One huge value must not push out all the rest.
	}
	r.entries.Add(key, value)
	for r.bytes += size; r.bytes > r.budget; {
		r.entries.RemoveOldest()
	}
}

func (r *Recent[T]) maxEntry() int { return r.budget - r.budget/8 }
