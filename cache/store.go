package cache

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unsafe"
)

// Store remembers what each replica answered to a question. A commit on one
// replica spoils only that replica's share. It is safe for concurrent use.
type Store[T Value] struct {
	entries   *Recent[shares[T]]
	staleness time.Duration
}

// shares are sorted by core, with at most one for each.
type shares[T Value] []share[T]

type share[T Value] struct {
	mark  Mark
	value T
}

func (list shares[T]) Bytes() int {
	size := cap(list) * int(unsafe.Sizeof(share[T]{}))
	for _, s := range list {
		size += s.value.Bytes()
	}
	return size
}

// of returns the share of a mark's replica, which may be under an earlier mark.
func (list shares[T]) of(mark Mark) share[T] {
	if at, found := slices.BinarySearchFunc(list, mark.core, func(s share[T], core uint32) int { return cmp.Compare(s.mark.core, core) }); found {
		return list[at]
	}
	return share[T]{}
}

// NewStore returns a store of at most so many bytes. A share is used if a probe
// that began no more than staleness before the request confirms it.
func NewStore[T Value](budget int, staleness time.Duration) *Store[T] {
	return &Store[T]{entries: NewRecent[shares[T]](budget), staleness: staleness}
}

// Bytes is how much it holds.
func (s *Store[T]) Bytes() int { return s.entries.Bytes() }

// Entry is one request's use of the answers to one question.
type Entry[T Value] struct {
	store        *Store[T]
	key          digest
	kept, filled shares[T]
}

// Look returns the entry under a key, which may have no shares.
func (s *Store[T]) Look(key Key) Entry[T] { return s.look(digestOf(key)) }

func (s *Store[T]) look(key digest) Entry[T] {
	e := Entry[T]{store: s, key: key}
	e.kept, _ = s.entries.get(e.key)
	return e
}

// Peek returns the share under a mark, which nothing has proved fresh.
func (e *Entry[T]) Peek(mark Mark) (value T, found bool) {
	if s := e.kept.of(mark); mark.Known() && s.mark == mark {
		return s.value, true
	}
	return value, false
}

// Again returns the entry as it is now, for another goroutine to fill.
func (e *Entry[T]) Again() Entry[T] { return e.store.look(e.key) }

// Last returns the share of a mark's replica, however old, or the zero value.
func (e *Entry[T]) Last(mark Mark) T { return e.kept.of(mark).value }

// Room is how many bytes the share of a mark's replica may have, if the entry is to be kept.
func (e *Entry[T]) Room(mark Mark) int {
	room := e.store.entries.maxEntry() - entryBytes - e.kept.Bytes()
	if own := e.kept.of(mark); own.mark.Known() {
		room += own.value.Bytes()
	}
	return room
}

// Take returns the share of the replica at that place, and makes it a part of the proof.
// If it cannot, the value is zero.
func (e *Entry[T]) Take(ctx context.Context, proof *Proof, place int) (value T, found bool) {
	isKept := func(mark Mark) bool {
		_, has := e.Peek(mark)
		return has
	}
	if !proof.Recall(ctx, place, e.store.staleness, isKept) {
		return value, false
	}
	return e.Peek(proof.Mark(ctx, place))
}

// Fill notes an answer, under the mark that its replica had before it was asked.
func (e *Entry[T]) Fill(mark Mark, value T) {
	if mark.Known() {
		e.filled = append(e.filled, share[T]{mark, value})
	}
}

// Keep stores what was filled.
func (e *Entry[T]) Keep() {
	if len(e.filled) == 0 {
		return
	}
	e.store.entries.update(e.key, func(kept shares[T]) shares[T] {
		all := slices.Concat(e.filled, kept)
		slices.SortStableFunc(all, func(a, b share[T]) int {
			return cmp.Or(cmp.Compare(a.mark.core, b.mark.core), cmp.Compare(b.mark.turn, a.mark.turn))
		})
		return slices.Clone(slices.CompactFunc(all, func(a, b share[T]) bool { return a.mark.core == b.mark.core }))
	})
}
