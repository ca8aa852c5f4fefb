package doctor

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/terminal"
)

const (
	lineWidth = 100
	maxListed = 8
)

// paragraph wraps text, and indents later lines as far as the label reaches.
func paragraph(label, text string) string {
	var out strings.Builder
	line, gap := label, ""
	for word := range strings.FieldsSeq(terminal.Printable(text)) {
		if gap != "" && utf8.RuneCountInString(line+gap+word) > lineWidth {
			out.WriteString(line + "\n")
			line, gap = strings.Repeat(" ", len(label)), ""
		}
		line, gap = line+gap+word, " "
	}
	return out.String() + line + "\n"
}

// list names the first few, in order.
func list(names []string) string {
	return terminal.List(slices.Sorted(slices.Values(names)), maxListed)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
