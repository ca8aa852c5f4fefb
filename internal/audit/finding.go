package audit

import (
	"cmp"
	"fmt"
	"strings"
)

type kind string

const (
	kindDuplicate    kind = "duplicate"
	kindMisplaced    kind = "misplaced"
	kindDisagreement kind = "disagreement"
	// These say what a repair did with a stale copy.
	kindRemoved  kind = "removed"
	kindKept     kind = "kept"
	kindOrphaned kind = "orphaned"
)

// finding is one line of the report.
type finding struct {
	Kind       kind   `json:"kind"`
	Collection string `json:"collection"`
	ID         string `json:"id"`
	// Copies start with the newest of a duplicate, or the leader's in a
	// disagreement.
	Copies    []place `json:"copies"`
	BelongsOn string  `json:"belongs_on,omitempty"`
	Reason    string  `json:"reason,omitempty"`
	Backup    string  `json:"backup,omitempty"`
}

// place is what one shard or replica holds for an id.
type place struct {
	Shard   string `json:"shard"`
	Replica string `json:"replica,omitempty"`
	// Version is a string in JSON, whose readers often round large numbers.
	Version   int64  `json:"version,string,omitempty"`
	NewestBy  string `json:"newest_by,omitempty"`
	Missing   bool   `json:"missing,omitempty"`
	Misplaced bool   `json:"misplaced,omitempty"`
	Repeated  bool   `json:"repeated,omitempty"`
}

func (f finding) String() string {
	var places []string
	for _, p := range f.Copies {
		places = append(places, p.String())
	}
	text := strings.Join(places, ", ")
	switch f.Kind {
	case kindDuplicate:
		if text = "on " + text; len(places) > 1 {
			text = "newest on " + places[0] + ", stale on " + strings.Join(places[1:], ", ")
		}
	case kindMisplaced:
		text = "on " + text + ", belongs on " + cmp.Or(f.BelongsOn, "no shard")
	case kindDisagreement:
		text = "in " + f.Copies[0].Shard + ": " + text
	case kindRemoved:
		text = "from " + text
	case kindKept:
		text = "on " + text + ": " + f.Reason
	case kindOrphaned:
		text = "removed from " + text + " just as the newest copy was deleted; saved in " + f.Backup
	}
	return fmt.Sprintf("%-12s %q %s", f.Kind, f.ID, text)
}

func (p place) String() string {
	details := fmt.Sprint("version ", p.Version)
	if p.Missing {
		details = "missing"
	}
	if p.NewestBy != "" {
		details = fmt.Sprintf("%q, %s", p.NewestBy, details)
	}
	if p.Repeated {
		details += ", more than once"
	}
	return fmt.Sprintf("%s (%s)", cmp.Or(p.Replica, p.Shard), details)
}

// summary ends the report on a collection.
type summary struct {
	Kind       string `json:"kind"`
	Collection string `json:"collection"`
	// Complete is false if an error follows.
	Complete      bool           `json:"complete"`
	Shards        int            `json:"shards"`
	Replicas      int            `json:"replicas"`
	IDs           int64          `json:"ids"`
	Duplicates    int64          `json:"duplicates"`
	Misplaced     int64          `json:"misplaced"`
	Disagreements int64          `json:"disagreements"`
	Repair        *repairSummary `json:"repair,omitempty"`
	// Remaining counts the findings that no repair has cured.
	Remaining int64    `json:"remaining"`
	Notes     []string `json:"notes,omitempty"`
}

type repairSummary struct {
	// Removed includes the orphaned.
	Removed  int64    `json:"removed"`
	Kept     int64    `json:"kept"`
	Orphaned int64    `json:"orphaned"`
	Backups  []string `json:"backups,omitempty"`
}

func (s *summary) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *summary) lines() []string {
	verdict := "clean"
	switch {
	case !s.Complete:
		verdict = "INCOMPLETE"
	case s.Remaining > 0:
		verdict = "not clean"
	case s.Duplicates > 0:
		verdict = "repaired"
	}
	lines := []string{fmt.Sprintf("%s: %s", s.Collection, verdict)}
	row := func(label string, value any) { lines = append(lines, fmt.Sprintf("  %-26s %v", label, value)) }
	row("shards, replicas", fmt.Sprintf("%d, %d", s.Shards, s.Replicas))
	row("ids", s.IDs)
	row("duplicate ids", s.Duplicates)
	row("outside their hash range", s.Misplaced)
	row("differing between replicas", s.Disagreements)
	if s.Repair != nil {
		row("stale copies removed", s.Repair.Removed)
		row("stale copies kept", s.Repair.Kept)
		if s.Repair.Orphaned > 0 {
			row("orphaned", s.Repair.Orphaned)
		}
		for _, file := range s.Repair.Backups {
			row("saved in", file)
		}
	}
	for _, note := range s.Notes {
		lines = append(lines, "  "+note)
	}
	return lines
}
