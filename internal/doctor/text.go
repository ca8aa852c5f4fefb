package doctor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	lineWidth = 100
	maxListed = 8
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

// paragraph wraps text, and indents later lines as far as the label reaches.
func paragraph(label, text string) string {
	var out strings.Builder
	line, gap := label, ""
	for word := range strings.FieldsSeq(Printable(text)) {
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
	names = slices.Sorted(slices.Values(names))
	if len(names) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
	}
	return strings.Join(names, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
