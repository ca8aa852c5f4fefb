package router

import (
	"sync"
	"time"
)

// A budget counts in extra requests.
const (
	// earnedPerCall and burst keep those under a tenth of all.
	earnedPerCall = 0.07
	burst         = 10
	// earnedPerSecond frees the last callers when all of them are waiting.
	earnedPerSecond = 0.5
)

// budget bounds the load that a region gets for being slow or busy, which is
// when it can least bear more. The zero budget is full.
type budget struct {
	mu   sync.Mutex
	debt float64
	at   time.Time
}

func (b *budget) earn(calls int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.debt = max(0, b.debt-float64(calls)*earnedPerCall)
}

func (b *budget) spend() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	b.debt, b.at = max(0, b.debt-now.Sub(b.at).Seconds()*earnedPerSecond), now
	if b.debt+1 > burst {
		return false
	}
	b.debt++
	return true
}

// hasRepeats reports whether the request may send anything again. It may do so
// twice for each shard, however many phases and regions it goes through.
func (v *View) hasRepeats(calls int) bool {
	shards := 0
	for _, collection := range v.Collections {
		shards += len(collection.Shards)
	}
	return int(v.repeats.Load()) < 2*max(shards, calls)+2
}
