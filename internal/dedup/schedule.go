package dedup

import (
	"math/rand/v2"
	"time"
)

// auditInterval is about how often a collection that changes is scanned anyway,
// for documents that arrived with old versions, as from a backup.
const auditInterval = time.Hour

// scanSchedule says when a scan is needed. Debts count the times that documents
// went unread, and a scan pays those from before it began.
type scanSchedule struct {
	debts, paid int
	isRunning   bool
	// hasChanges is set if there have been commits since the last scan began.
	hasChanges bool
	// result waits for a catch-up to look its ids up, and isTaken while one does.
	result  *scanResult
	isTaken bool

	restUntil, auditAt time.Time
}

func (s *scanSchedule) owe()            { s.debts++ }
func (s *scanSchedule) isOwed() bool    { return s.paid < s.debts }
func (s *scanSchedule) hasResult() bool { return s.result != nil }
func (s *scanSchedule) isIdle() bool    { return !s.isRunning && !s.isTaken && !s.hasResult() }

// isStalled means that a failure has left the next step to a new catch-up.
func (s *scanSchedule) isStalled() bool { return s.hasResult() || s.isOwed() && s.isIdle() }

func (s *scanSchedule) isDue() bool {
	if s.auditAt.IsZero() {
		s.auditAt = time.Now().Add(auditInterval/2 + rand.N(auditInterval))
	}
	return s.isIdle() && (s.isOwed() || s.hasChanges && time.Now().After(s.auditAt))
}

// take hands the result, or nil, to a catch-up, which must settle it or give it back.
func (s *scanSchedule) take() (result *scanResult) {
	result, s.result, s.isTaken = s.result, nil, s.hasResult()
	return result
}

func (s *scanSchedule) giveBack(result *scanResult) {
	if result != nil {
		s.result, s.isTaken = result, false
	}
}

func (s *scanSchedule) settle(result *scanResult) {
	if result != nil {
		s.paid, s.isTaken = result.pays, false
	}
}
