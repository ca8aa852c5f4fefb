// Package terminal is what the operator's commands share in writing for a
// person: harmless text, a progress bar, and the lines of a report.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"
)

// Printable escapes what a terminal would act on rather than show, except for
// line feeds and tabs. JSON stays JSON, with the same meaning.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case r == '\n' || r == '\t' || unicode.IsGraphic(r):
			out.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
		text = text[size:]
	}
	return out.String()
}

var oneLine = strings.NewReplacer("\n", `\u000a`, "\t", `\u0009`)

// Line is Printable for text that must not pass for several lines.
func Line(text string) string { return Printable(oneLine.Replace(text)) }

// List names at most so many items, and counts the rest.
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// NewBar returns a bar that leaves no trace, or with a total of -1 a spinner.
func NewBar(out io.Writer, name string, total int64, more ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(more, progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(Line(name)),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetWidth(20),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())...)
}
