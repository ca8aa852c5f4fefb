package cache

import "time"

// A ledger counts in probes.
const (
	// hitWorth is about how many probes cost as much as the request a hit saves.
	hitWorth = 4
	// maxCredit is how long a bad run may last before probing stops.
	maxCredit = 50
	// creditPerSecond lets a cache that has stopped find out that it would pay again.
	creditPerSecond = 0.2
)

// ledger switches a cache off for a core whose probes cost more than its hits
// save, as when the core commits more often than a request repeats. The zero
// ledger has full credit.
type ledger struct {
	debt float64
	at   time.Time
}

// spend reports whether to probe, and books the cost if so. A probe that only
// prepares an entry stops first, so that requests which never repeat cannot
// switch the cache off for those that do.
func (l *ledger) spend(now time.Time, mayHit bool) bool {
	l.debt, l.at = max(0, l.debt-now.Sub(l.at).Seconds()*creditPerSecond), now
	limit := float64(maxCredit)
	if mayHit {
		limit *= 2
	}
	if l.debt+1 > limit {
		return false
	}
	l.debt++
	return true
}

func (l *ledger) hit() { l.debt = max(0, l.debt-hitWorth) }
