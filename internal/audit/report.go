package audit

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/schollz/progressbar/v3"

	"github.com/solrgate/solrgate/internal/terminal"
)

// progressStep spares the bar's lock a call for every id.
const progressStep = 100

// ReportOptions shape a report.
type ReportOptions struct {
	// JSON writes an object a line, and leaves nothing out.
	JSON bool
	// Limit is how many lines of each kind a collection gets in text. 0 is all.
	Limit int
	// Progress is a terminal for the progress bar, or nil.
	Progress io.Writer
}

// Report writes findings as they are made.
type Report struct {
	ReportOptions
	out    *bufio.Writer
	counts map[kind]int
	hidden int

	bar     *progressbar.ProgressBar
	unshown int
}

// NewReport returns a report, which End completes.
func NewReport(out io.Writer, options ReportOptions) *Report {
	return &Report{ReportOptions: options, out: bufio.NewWriter(out), counts: map[kind]int{}}
}

// End writes what is left, and in JSON the error that the audit ended with.
func (r *Report) End(failure error) error {
	if r.JSON && failure != nil {
		if err := r.writeJSON(map[string]string{"kind": "error", "message": failure.Error()}); err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *Report) add(f finding) error {
	if r.JSON {
		return r.writeJSON(f)
	}
	// An orphan may need putting back, so each is named.
	if r.counts[f.Kind]++; r.Limit > 0 && r.counts[f.Kind] > r.Limit && f.Kind != kindOrphaned {
		r.hidden++
		return nil
	}
	return r.writeLine(f.String())
}

func (r *Report) summarize(s summary) error {
	if r.JSON {
		s.Kind = "summary"
		return r.writeJSON(s)
	}
	if r.hidden > 0 {
		s.note("%d more lines are left out; --json or --limit 0 lists all.", r.hidden)
	}
	lines := s.lines()
	if len(r.counts) > 0 {
		lines = append([]string{""}, lines...)
	}
	r.counts, r.hidden = map[kind]int{}, 0
	for _, line := range lines {
		if err := r.writeLine(line); err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *Report) writeJSON(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return r.writeLine(string(line))
}

func (r *Report) writeLine(line string) error {
	if r.bar == nil {
		_, err := fmt.Fprintln(r.out, terminal.Line(line))
		return err
	}
	// The two may share a terminal. The bar comes back when it next moves.
	_ = r.bar.Clear()
	fmt.Fprintln(r.out, terminal.Line(line))
	return r.out.Flush()
}

func (r *Report) startPhase(name string, total int64) {
	if r.Progress == nil || total == 0 {
		return
	}
	r.unshown = 0
	r.bar = terminal.NewBar(r.Progress, name, total, progressbar.OptionShowCount())
}

func (r *Report) advance(n int) {
	if r.unshown += n; r.bar != nil && r.unshown >= progressStep {
		_ = r.bar.Add(r.unshown) // It minds passing its total, as live writes can make it.
		r.unshown = 0
	}
}

func (r *Report) endPhase() {
	if r.bar != nil {
		_ = r.bar.Clear() // A broken terminal is no reason to stop.
		r.bar = nil
	}
}
