package cache

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// minHeadroom is the garbage that may always gather between two collections.
const minHeadroom = 24 << 20

// PaceCollector keeps the caches' bytes out of the garbage collector's reckoning until
// ctx ends. Go lets a heap double between collections, which for full caches would be
// twice their budget, and for empty ones a collection every few searches. It leaves an
// operator's GOGC alone.
func PaceCollector(ctx context.Context, cached func() (held, budget int)) {
	if os.Getenv("GOGC") != "" {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for last := 0; ; {
		metrics.Read(sample)
		live := max(int(sample[0].Value.Uint64()), minHeadroom/4)
		// Marking larger caches takes longer, and so must be rarer. What they leave of their budget serves for that.
		held, budget := cached()
		held = min(held, live)
		if percent := 100 * max((live-held)/2, minHeadroom, held/8, min(2*held, budget-held)) / live; percent != last {
			last = percent
			debug.SetGCPercent(percent)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
