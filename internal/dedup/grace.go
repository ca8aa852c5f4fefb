package dedup

import "time"

const (
	maxGrace = 3 * time.Second
	// graceShare is the inverse of the share of all time for which searches may be
	// held up by large commits.
	graceShare = 20
)

// grace is how long searches wait for more than a small commit. An occasional
// bulk load is waited for, so the next answer is exact, while steady heavy
// indexing costs exactness and not latency. The zero grace is a full one.
type grace struct {
	isRunning bool
	until     time.Time
	// spent is how much of maxGrace was gone when it last stopped.
	spent   time.Duration
	stopped time.Time
}

func (g *grace) start(now time.Time) {
	if !g.isRunning {
		spent := max(0, g.spent-now.Sub(g.stopped)/graceShare)
		g.isRunning, g.until = true, now.Add(maxGrace-spent)
	}
}

// forgo is for work that cannot end in time.
func (g *grace) forgo(now time.Time) { g.isRunning, g.until = true, now }

func (g *grace) stop(now time.Time) {
	if g.isRunning {
		g.isRunning, g.spent, g.stopped = false, maxGrace-max(0, g.until.Sub(now)), now
	}
}
