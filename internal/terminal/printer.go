package terminal

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/schollz/progressbar/v3"
)

// ReportOptions shape a report that is written as its findings are made.
type ReportOptions struct {
	// JSON writes an object a line, and leaves no finding out.
	JSON bool
	// Limit is how many findings of each kind are listed in text. 0 is all.
	Limit int
	// Progress is a terminal for the progress bar, or nil.
	Progress io.Writer
}

// Printer writes such a report's lines.
type Printer struct {
	Out io.Writer
	// Bar is nil unless one is showing.
	Bar *progressbar.ProgressBar
}

// Print writes each text as one harmless line.
func (p *Printer) Print(lines ...string) error {
	if p.Bar != nil {
		_ = p.Bar.Clear() // The two may share a terminal. The bar comes back when it next moves.
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(p.Out, Line(line)); err != nil {
			return err
		}
	}
	// A buffer would let out half a line, to be drawn over.
	if buffered, isBuffered := p.Out.(*bufio.Writer); isBuffered && p.Bar != nil {
		return buffered.Flush()
	}
	return nil
}

// PrintJSON writes a value on one line.
func (p *Printer) PrintJSON(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return p.Print(strings.TrimSuffix(line.String(), "\n"))
}

// PrintFailure writes the line that ends a report in JSON after an error.
func (p *Printer) PrintFailure(failure error) error {
	return p.PrintJSON(map[string]string{"kind": "error", "message": failure.Error()})
}
