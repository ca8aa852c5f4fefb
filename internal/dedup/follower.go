package dedup

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/cache"
)

const (
	// smallPatience bounds the wait for a small commit, in case Solr stalls.
	smallPatience = 10 * time.Second
	// failurePause is how long a map is left alone after it could not be made, and
	// sizePause after its collection proved too large.
	failurePause, sizePause = time.Second, time.Minute
	// seenFor is how long a duplicate that a search met counts as known, where no
	// map can say whether it is still there.
	seenFor = time.Hour
	// quietGap is how long since the last search makes the next one probe at its
	// start, beside its own work. In denser traffic searches probe at their end,
	// when one probe serves all that began before it.
	quietGap = 50 * time.Millisecond
)

// follower keeps one scope's map. It runs at most one catch-up and one scan at a
// time, and only when a search finds the map behind.
type follower struct {
	*Maps
	warning rate.Sometimes

	mu      sync.Mutex
	current *snapshot
	// changed is closed and replaced whenever a waiting search should look again.
	changed chan struct{}
	// catchUpBegan is zero unless one is running, which may prove to be large.
	catchUpBegan time.Time
	isLarge      bool
	// suspects wait for the next catch-up, and pending is how many the running one has.
	suspects []string
	pending  int
	scans    scanSchedule
	grace    grace

	pausedUntil, lastSearch, lastSeen time.Time
}

func newFollower(m *Maps) *follower {
	return &follower{Maps: m, current: &snapshot{}, changed: make(chan struct{}), warning: rate.Sometimes{Interval: 10 * time.Minute}}
}

func (f *follower) guess(s *scope, since time.Time) *snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	// Without a map, nobody whom Solr has let in has asked for one yet. With
	// duplicates, only a probe after the search will do.
	isClean := f.current.isMade() && len(f.current.ids) == 0
	if now.Sub(f.lastSearch) > quietGap && isClean && now.After(f.pausedUntil) && s.canBeProbed() {
		f.versions.Begin(s.view, s.replicas, since)
	}
	f.lastSearch = now
	return f.current
}

func (f *follower) saw(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.lastSeen = time.Now(); len(f.suspects) < smallCommit && !f.current.overflows {
		f.suspects = append(f.suspects, strings.Clone(id))
	}
}

func (f *follower) hasSeen() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.lastSeen.IsZero() && time.Since(f.lastSeen) < seenFor
}

// confirm returns the map, and whether it reflects every commit before since:
// before strictSince, if it has duplicates.
func (f *follower) confirm(ctx context.Context, s *scope, since, strictSince time.Time) (known *snapshot, fresh bool) {
	f.mu.Lock()
	known, isPaused := f.current, time.Now().Before(f.pausedUntil)
	f.mu.Unlock()
	if len(known.ids) > 0 {
		since = strictSince
	}
	if isPaused || !s.canBeProbed() {
		return known, false
	}
	stamps := f.versions.Confirm(ctx, s.view, s.replicas, since)
	if slices.Contains(stamps, cache.Stamp{}) {
		return known, false
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if documents := documentsIn(stamps); documents > f.options.MaxDocuments && !s.listed {
		f.abandon(s, documents)
		return f.current, false
	}
	fresh = f.await(ctx, s, stamps, since)
	return f.current, fresh
}

// await needs the lock. It starts the work that the map needs to reflect the stamps,
// waits for as much of it as searches should, and reports whether the map then does.
func (f *follower) await(ctx context.Context, s *scope, stamps []cache.Stamp, since time.Time) (fresh bool) {
	for asked := time.Now(); ; {
		isLater := f.current.began.After(since)
		isCurrent := f.current.covers(s.replicas, stamps) || isLater && f.current.covers(s.replicas, nil)
		// Suspects that come in meanwhile must not keep a search waiting for good.
		owesSuspects := len(f.suspects)+f.pending > 0 && !f.current.began.After(asked)
		switch {
		case isCurrent && !owesSuspects && !f.scans.isOwed():
			if f.scans.isDue() {
				f.startCatchUp(s) // It picks the replicas to scan.
			}
			return true
		case time.Now().Before(f.pausedUntil), !isCurrent && f.current.began.After(asked):
			return false
		case !isCurrent || owesSuspects || f.scans.isStalled():
			f.startCatchUp(s)
		}
		deadline := f.grace.until
		if (!isCurrent || owesSuspects) && !f.isLarge {
			deadline = f.catchUpBegan.Add(smallPatience)
		}
		if !f.wait(ctx, deadline) {
			return false
		}
	}
}

func documentsIn(stamps []cache.Stamp) (documents int64) {
	for _, stamp := range stamps {
		documents += stamp.Documents
	}
	return documents
}

// abandon drops the map of a collection that is too large.
func (f *follower) abandon(s *scope, documents int64) {
	if len(f.current.ids) > 0 || f.current.overflows {
		f.lastSeen = time.Now()
	}
	f.current, f.suspects, f.pausedUntil = &snapshot{}, nil, time.Now().Add(sizePause)
	f.warning.Do(func() {
		f.options.Log.Warn("too large to be checked for duplicates, unless dedup.collections lists it", "collection", s.name, "documents", documents)
	})
}

// wait lets go of the lock until something changes, and reports whether it did.
func (f *follower) wait(ctx context.Context, deadline time.Time) bool {
	changed := f.changed
	f.mu.Unlock()
	defer f.mu.Lock()
	select {
	case <-changed:
		return true
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	return false
}

func (f *follower) announce() {
	close(f.changed)
	f.changed = make(chan struct{})
}

// startCatchUp needs the lock.
func (f *follower) startCatchUp(s *scope) {
	if !f.catchUpBegan.IsZero() {
		return
	}
	c := &catchUp{scope: s, last: f.current, suspects: f.suspects, onLarge: func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.isLarge = true
		f.grace.start(time.Now())
		f.announce()
	}}
	scanned := f.scans.take()
	f.catchUpBegan, f.suspects, f.pending = time.Now(), nil, len(f.suspects)
	if scanned != nil {
		c.suspects = slices.Concat(c.suspects, scanned.ids)
	}
	go func() {
		next, err := c.run(f.lifetime, f.versions, f.options.NewestBy)
		f.mu.Lock()
		defer f.mu.Unlock()
		f.catchUpBegan, f.isLarge, f.pending = time.Time{}, false, 0
		if err != nil {
			f.scans.giveBack(scanned)
			f.fail(s, err)
		} else {
			f.publish(c, next, scanned)
		}
		f.announce()
	}()
}

func (f *follower) fail(s *scope, err error) {
	f.pausedUntil = time.Now().Add(failurePause)
	f.warning.Do(func() { f.options.Log.Warn("cannot check for duplicates", "collection", s.name, "error", err) })
}

// publish makes a catch-up's snapshot the map. scanned is the scan whose ids it looked up, or nil.
func (f *follower) publish(c *catchUp, next *snapshot, scanned *scanResult) {
	if scanned == nil {
		next.overflows = next.overflows || c.last.overflows
	} else {
		next.overflows = next.overflows || scanned.overflows
	}
	if next.overflows && !c.last.overflows {
		f.options.Log.Warn("too many duplicates to filter, so counts are inexact; solrgate audit --repair removes them", "collection", c.scope.name)
	}
	f.current = next

	// Only a scan can tell that an overflow has been repaired.
	if f.scans.settle(scanned); c.skipped || c.last.overflows && c.foundChange() {
		f.scans.owe()
	}
	f.scans.hasChanges = f.scans.hasChanges || c.foundChange()
	f.planScan(c)
	if f.scans.hasResult() {
		f.startCatchUp(c.scope)
	}
}
