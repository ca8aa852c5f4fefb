package dedup

import (
	"slices"
	"time"
)

// A version is a time in milliseconds, shifted left. Documents that are indexed
// at once can become visible out of that order, so a watermark looks back a little.
const (
	lookBack          = int64(2*time.Second/time.Millisecond) << 20
	lookBackDocuments = 10_000
)

// watermark is how far a replica's documents have been read. The zero one is
// before them all.
type watermark struct {
	// Every version up to floor counts as read, and above it those in recent,
	// which is sorted.
	floor  int64
	recent []int64
}

func (m watermark) newest() int64 {
	if len(m.recent) == 0 {
		return m.floor
	}
	return m.recent[len(m.recent)-1]
}

// advance takes the copies above the floor, highest version first, or if
// isCutShort the first of them. It returns the watermark after them, and the ids of
// those not read before.
func (m watermark) advance(copies []Copy, isCutShort bool) (next watermark, unread []string) {
	next.floor = m.floor
	if len(copies) > 0 {
		next.floor = max(next.floor, copies[0].Version-lookBack)
	}
	if len(copies) > lookBackDocuments || isCutShort && len(copies) > 0 {
		next.floor = max(next.floor, copies[min(lookBackDocuments, len(copies)-1)].Version)
	}
	for _, c := range slices.Backward(copies) {
		if _, read := slices.BinarySearch(m.recent, c.Version); !read {
			unread = append(unread, c.ID)
		}
		if c.Version > next.floor {
			next.recent = append(next.recent, c.Version)
		}
	}
	return next, unread
}
