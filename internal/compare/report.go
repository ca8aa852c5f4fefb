package compare

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/schollz/progressbar/v3"

	"github.com/solrgate/solrgate/internal/terminal"
)

const (
	// maxShown is how many differences of each aspect a finding has.
	maxShown = 3
	maxRunes = 200
)

// Report writes findings as they are made, and then a summary.
type Report struct {
	terminal.ReportOptions
	printer terminal.Printer
	summary summary
	hidden  int

	log *Log
}

// finding is a request that did not simply get the same answer twice.
type finding struct {
	Kind verdict `json:"kind"`
	place
	Request     string       `json:"request"`
	Plan        string       `json:"plan,omitempty"`
	Inexact     string       `json:"inexact,omitempty"`
	Aspects     []aspect     `json:"aspects,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	Note        string       `json:"note,omitempty"`
}

// NewReport returns a report, which End completes.
func NewReport(out io.Writer, options terminal.ReportOptions) *Report {
	return &Report{ReportOptions: options, printer: terminal.Printer{Out: out}, summary: newSummary()}
}

// HasDifferences leaves out ties, and what Solr's own answers differ in.
func (r *Report) HasDifferences() bool { return r.summary.count(different) > 0 }

// End writes the summary of what was done, and in JSON the error that ended it.
func (r *Report) End(failure error) error {
	if r.printer.Bar != nil {
		_ = r.printer.Bar.Finish() // A broken terminal is no reason to stop.
	}
	if !r.JSON {
		lines := r.summary.lines()
		if r.hidden > 0 {
			lines = append(lines, fmt.Sprintf("Findings not listed: %d. --json or --limit 0 lists all.", r.hidden))
		}
		return r.printer.Print(lines...)
	}
	if err := r.printer.PrintJSON(r.summary); err != nil || failure == nil {
		return err
	}
	return r.printer.PrintFailure(failure)
}

func (r *Report) begin(log *Log) {
	if r.Progress != nil && log.size != 0 {
		r.log, r.printer.Bar = log, terminal.NewBar(r.Progress, "comparing", log.size, progressbar.OptionSetSpinnerChangeInterval(0))
	}
}

func (r *Report) add(o outcome) error {
	r.summary.add(o)
	if o.skip != "" {
		return nil
	}
	if r.printer.Bar != nil {
		r.printer.Bar.Describe(fmt.Sprintf("%d compared, %d different", r.summary.Compared, r.summary.count(different)))
		// The reader runs ahead, and a full bar would take itself away.
		position := r.log.read.Load()
		if r.log.size > 0 {
			position = min(position, r.log.size-1)
		}
		_ = r.printer.Bar.Set64(position)
	}
	switch kind := o.trial.verdict; {
	case kind == same:
	case r.JSON:
		return r.printer.PrintJSON(findingOf(o))
	case kind != different && kind != failed:
	case r.Limit > 0 && r.summary.count(kind) > r.Limit:
		r.hidden++
	default:
		return r.printer.Print(findingOf(o).lines()...)
	}
	return nil
}

func findingOf(o outcome) finding {
	t := o.trial
	f := finding{Kind: t.verdict, place: o.place, Request: t.String(), Plan: t.gateway.plan, Inexact: t.gateway.inexact, Aspects: t.contrast.aspects()}
	for _, kind := range f.Aspects {
		for _, d := range t.contrast[kind][:min(maxShown, len(t.contrast[kind]))] {
			f.Differences = append(f.Differences, Difference{clip(d.Path), shown(d.Got), shown(d.Want)})
		}
	}
	switch {
	case o.err != nil:
		f.Note = o.err.Error()
	case t.verdict == bothRefused:
		f.Note = fmt.Sprintf("both answered %d", t.solr.status)
	case t.verdict == different:
		f.Note = explain(t)
	}
	return f
}

// explain helps to tell where the gateway sides with one index from where it is
// at fault. It cannot be sure without such an index to ask.
func explain(t trial) string {
	switch {
	case t.gateway.status != http.StatusOK:
		return "The gateway gave an error that Solr did not."
	case t.solr.status != http.StatusOK:
		return "The gateway answers some requests that only Solr's aggregator fails on; see docs/compatibility.md."
	case strings.HasPrefix(t.gateway.plan, "delegated"):
		return "Solr gave both answers. The gateway only clears numFoundExact where counts may be wrong."
	case t.gateway.inexact != "":
		return "The gateway does not vouch for what it marks inexact; solrgate doctor says why."
	case t.contrast[aspectCounts] != nil:
		return "The gateway claims one index's answer. Solr counts an id on two shards twice; solrgate audit finds those."
	case t.contrast[aspectFacets] != nil:
		return "The gateway claims one index's answer. Solr can miss a facet value that leads on no shard."
	case t.contrast[aspectScores] != nil, t.contrast[aspectOrder] != nil, t.contrast[aspectIDs] != nil:
		return "The gateway claims one index's answer. Solr's scores depart from it for phrases, synonyms, fuzzy terms and aliases."
	}
	return "The gateway claims one index's answer; docs/compatibility.md lists where Solr departs from it."
}

func (f finding) lines() []string {
	title := fmt.Sprintf("%s: %s", f.place, f.Kind)
	if f.Kind == different {
		title += fmt.Sprintf(" %s (plan: %s; inexact: %s)", strings.ReplaceAll(strings.Trim(fmt.Sprint(f.Aspects), "[]"), " ", ", "),
			cmp.Or(f.Plan, "none"), cmp.Or(f.Inexact, "no"))
	}
	lines := []string{title, "  " + f.Request}
	for _, d := range f.Differences {
		lines = append(lines, fmt.Sprintf("  %s: gateway %s, Solr %s", d.Path, cmp.Or(d.Got, "(none)"), cmp.Or(d.Want, "(none)")))
	}
	return append(lines, "  "+f.Note, "")
}

var goTypes = strings.NewReplacer("map[string]interface {}", "an object", "[]interface {}", "a list", "<nil> <nil>", "null")

// shown leaves out the types that JSON does not have.
func shown(leaf string) string {
	for _, kind := range []string{"json.Number ", "string ", "bool "} {
		if value, found := strings.CutPrefix(leaf, kind); found {
			return clip(value)
		}
	}
	return goTypes.Replace(clip(leaf))
}

func clip(text string) string {
	if short := fmt.Sprintf("%.*s", maxRunes, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}
