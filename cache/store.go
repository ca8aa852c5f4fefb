package cache

import (
	"context"
	"crypto/sha256"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

// What an entry and each of its shares take beside their values, roughly.
const (
	entryBytes = 200
	shareBytes = 150
)

// Value is what a Store holds. It never changes once stored.
type Value interface {
	// Bytes is about how much memory it keeps alive.
	Bytes() int
}

// Store remembers what each replica answered to a question. A commit on one
// replica spoils only that replica's share. It is safe for concurrent use.
type Store[T Value] struct {
	versions  *Versions
	budget    int
	staleness time.Duration

	mu      sync.Mutex
	bytes   int
	entries *simplelru.LRU[key, []share[T]]
	ledgers *simplelru.LRU[string, *ledger]
}

type key [sha256.Size]byte

// share is one replica's answer, and the stamp that it had before it was asked.
// Versions only rise, so the same stamp later proves that nothing came between.
type share[T Value] struct {
	replica string
	stamp   Stamp
	value   T
}

// NewStore returns a store of at most so many bytes. A share is used if a probe
// that began no more than staleness before the request confirms it.
func NewStore[T Value](versions *Versions, budget int, staleness time.Duration) *Store[T] {
	s := &Store[T]{versions: versions, budget: budget, staleness: staleness}
	// Only a size below 1 fails.
	s.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ key, shares []share[T]) { s.bytes -= sizeOf(shares) })
	s.ledgers, _ = simplelru.NewLRU[string, *ledger](maxCores, nil)
	return s
}

func sizeOf[T Value](shares []share[T]) int {
	size := entryBytes
	for _, share := range shares {
		size += shareBytes + share.value.Bytes()
	}
	return size
}

// Lookup is one request's use of one entry.
type Lookup[T Value] struct {
	store    *Store[T]
	key      key
	replicas []*cluster.Replica
	shares   []share[T]
	fresh    []bool
	filled   []share[T]
}

// Look finds the shares that are still fresh. Callers share entries only if
// their credentials are the same, and a hit proves nothing about their rights.
// A replica may be nil. One that does not confirm its stamp within ctx misses.
func (s *Store[T]) Look(ctx context.Context, view *router.View, question string, replicas []*cluster.Replica, received time.Time) *Lookup[T] {
	credentials := view.Caller().Authorization
	l := &Lookup[T]{
		store:    s,
		key:      sha256.Sum256([]byte(strconv.Itoa(len(credentials)) + ":" + credentials + question)),
		replicas: replicas,
		shares:   make([]share[T], len(replicas)),
		fresh:    make([]bool, len(replicas)),
	}
	if view.Policy.NoCaches {
		return l
	}
	places, probed := l.recall()
	if len(probed) == 0 {
		return l
	}
	stamps := s.versions.Confirm(ctx, view, probed, received.Add(-s.staleness))

	s.mu.Lock()
	defer s.mu.Unlock()
	for n, i := range places {
		l.fresh[i] = l.fresh[i] && stamps[n] == l.shares[i].stamp
		l.shares[i].stamp = stamps[n]
		if l.fresh[i] {
			s.ledger(replicas[i]).hit()
		}
	}
	return l
}

// recall takes as fresh, for now, the shares that no probe has yet outdated. It
// returns the replicas that are worth a probe, and their places.
func (l *Lookup[T]) recall() (places []int, probed []*cluster.Replica) {
	s, now := l.store, time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, _ := s.entries.Get(l.key)
	for i, replica := range l.replicas {
		if replica == nil {
			continue
		}
		l.shares[i] = share[T]{replica: replica.URL, stamp: s.versions.Last(replica)}
		at, found := slices.BinarySearchFunc(kept, l.shares[i], compareShares)
		mayHit := found && kept[at].stamp == l.shares[i].stamp
		if !s.ledger(replica).spend(now, mayHit) {
			continue
		}
		places, probed = append(places, i), append(probed, replica)
		if mayHit {
			l.shares[i], l.fresh[i] = kept[at], true
		}
	}
	return places, probed
}

func compareShares[T Value](a, b share[T]) int { return strings.Compare(a.replica, b.replica) }

func (s *Store[T]) ledger(replica *cluster.Replica) *ledger {
	book, found := s.ledgers.Get(replica.URL)
	if !found {
		book = &ledger{}
		s.ledgers.Add(replica.URL, book)
	}
	return book
}

// Fresh returns the share of the replica at that place, if it still holds.
func (l *Lookup[T]) Fresh(place int) (value T, found bool) {
	if l.fresh[place] {
		return l.shares[place].value, true
	}
	return value, false
}

// Fill notes an answer that was asked for after Look. One from another replica
// than the place's has no stamp, and is dropped.
func (l *Lookup[T]) Fill(place int, from *cluster.Replica, value T) {
	if filled := l.shares[place]; from == l.replicas[place] && filled.stamp.Known() {
		filled.value = value
		l.filled = append(l.filled, filled)
	}
}

// Keep stores what was filled, at the cost of the entries used least recently.
func (l *Lookup[T]) Keep() {
	if len(l.filled) == 0 {
		return
	}
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	kept, _ := s.entries.Peek(l.key)
	shares := slices.Concat(l.filled, kept)
	slices.SortStableFunc(shares, compareShares)
	shares = slices.CompactFunc(shares, func(a, b share[T]) bool { return a.replica == b.replica })
	s.entries.Remove(l.key)
	size := sizeOf(shares)
	if size > s.budget/16 {
		return // One huge question must not push out the rest.
	}
	s.entries.Add(l.key, shares)
	for s.bytes += size; s.bytes > s.budget; {
		s.entries.RemoveOldest()
	}
}
