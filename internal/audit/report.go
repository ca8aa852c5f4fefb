package audit

import (
	"bufio"
	"io"

	"github.com/schollz/progressbar/v3"

	"github.com/solrgate/solrgate/internal/terminal"
)

// progressStep spares the bar's lock a call for every id.
const progressStep = 100

// Report writes findings as they are made.
type Report struct {
	terminal.ReportOptions
	printer terminal.Printer
	out     *bufio.Writer
	counts  map[kind]int
	hidden  int

	unshown int
}

// NewReport returns a report, which End completes.
func NewReport(out io.Writer, options terminal.ReportOptions) *Report {
	buffered := bufio.NewWriter(out)
	return &Report{ReportOptions: options, printer: terminal.Printer{Out: buffered}, out: buffered, counts: map[kind]int{}}
}

// End writes what is left, and in JSON the error that the audit ended with.
func (r *Report) End(failure error) error {
	if r.JSON && failure != nil {
		if err := r.printer.PrintFailure(failure); err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *Report) add(f finding) error {
	if r.JSON {
		return r.printer.PrintJSON(f)
	}
	// An orphan may need putting back, so each is named.
	if r.counts[f.Kind]++; r.Limit > 0 && r.counts[f.Kind] > r.Limit && f.Kind != kindOrphaned {
		r.hidden++
		return nil
	}
	return r.printer.Print(f.String())
}

func (r *Report) summarize(s summary) error {
	if r.JSON {
		s.Kind = "summary"
		return r.printer.PrintJSON(s)
	}
	if r.hidden > 0 {
		s.note("%d more lines are left out; --json or --limit 0 lists all.", r.hidden)
	}
	lines := s.lines()
	if len(r.counts) > 0 {
		lines = append([]string{""}, lines...)
	}
	r.counts, r.hidden = map[kind]int{}, 0
	if err := r.printer.Print(lines...); err != nil {
		return err
	}
	return r.out.Flush()
}

func (r *Report) startPhase(name string, total int64) {
	if r.Progress == nil || total == 0 {
		return
	}
	r.unshown = 0
	r.printer.Bar = terminal.NewBar(r.Progress, name, total, progressbar.OptionShowCount())
}

func (r *Report) advance(n int) {
	if r.unshown += n; r.printer.Bar != nil && r.unshown >= progressStep {
		_ = r.printer.Bar.Add(r.unshown) // It minds passing its total, as live writes can make it.
		r.unshown = 0
	}
}

func (r *Report) endPhase() {
	if r.printer.Bar != nil {
		_ = r.printer.Bar.Clear() // A broken terminal is no reason to stop.
		r.printer.Bar = nil
	}
}
