package dedup

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/cluster"
)

const (
	// quickScan is the length up to which a scan starts at once and is waited for.
	quickScan = time.Second
	// maxJitter spreads the longer scans of many gateways that saw the same commit.
	maxJitter = 30 * time.Second
	// restFactor is how many times its own length a scan is followed by rest.
	restFactor = 3
	// scanBatch is how many ids are read between two looks at the rate.
	scanBatch = 1000
)

// scanResult has the ids that a scan found on several shards, and the debts that it pays.
type scanResult struct {
	ids       []string
	overflows bool
	pays      int
}

// planScan follows a catch-up, under the lock. It starts a scan if one is due, and
// decides whether searches wait for one that is owed. Catch-ups go on beside a
// scan, and find what is written while it runs.
func (f *follower) planScan(c *catchUp) {
	replicas, documents := c.leads()
	now := time.Now()
	delay := max(0, f.scans.restUntil.Sub(now))
	length := time.Duration(float64(documents) / float64(f.options.ScanRate) * float64(time.Second))
	if length > quickScan {
		delay += rand.N(min(length, maxJitter))
	}
	switch {
	case !f.scans.isOwed():
		f.grace.stop(now)
	case length > quickScan || f.current.overflows && delay > quickScan:
		f.grace.forgo(now)
	default:
		f.grace.start(now)
	}
	if !f.scans.isDue() {
		return
	}
	f.scans.isRunning, f.scans.hasChanges = true, false
	scope, reader, pays := c.scope, c.reader, f.scans.debts

	go func() {
		select {
		case <-time.After(delay):
		case <-f.lifetime.Done():
		}
		began := time.Now()
		result, err := scanForDuplicates(f.lifetime, reader, replicas, f.options.ScanRate)

		f.mu.Lock()
		defer f.mu.Unlock()
		f.scans.isRunning, f.scans.auditAt = false, time.Time{}
		f.scans.restUntil = time.Now().Add(restFactor * time.Since(began))
		if err != nil {
			f.fail(scope, err)
		} else {
			result.pays, f.scans.result = pays, result
			f.startCatchUp(scope)
		}
		f.announce()
	}()
}

var errOverflow = errors.New("too many duplicates")

// scanForDuplicates holds only the ids that it finds, and stops at too many.
func scanForDuplicates(ctx context.Context, reader *Reader, replicas []*cluster.Replica, idsPerSecond int) (*scanResult, error) {
	limiter := rate.NewLimiter(rate.Limit(float64(idsPerSecond)/scanBatch), max(1, idsPerSecond/scanBatch))
	result, staleOn, read := &scanResult{}, map[*cluster.Replica]int{}, 0
	err := reader.Scan(ctx, replicas, func(copies []Copy) error {
		if len(copies) > 1 {
			result.ids = append(result.ids, copies[0].ID)
			slices.SortFunc(copies, Compare)
			for _, older := range copies[:len(copies)-1] {
				if staleOn[older.Replica]++; staleOn[older.Replica] > maxStale {
					return errOverflow
				}
			}
		}
		if read += len(copies); read < scanBatch {
			return nil
		}
		read = 0
		return limiter.Wait(ctx)
	})
	if errors.Is(err, errOverflow) {
		return &scanResult{overflows: true}, nil
	}
	return result, err
}
