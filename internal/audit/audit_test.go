package audit

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/terminal"
)

func FuzzAReportKeepsIdsAndIsSafeToPrint(f *testing.F) {
	f.Add("\x1b[2J\u009b\u202e\x7f\U000e0001\n\u2001\u2028")
	f.Fuzz(func(t *testing.T, id string) {
		for _, isJSON := range []bool{false, true} {
			var out strings.Builder
			report := NewReport(&out, terminal.ReportOptions{JSON: isJSON})
			if report.add(finding{Kind: kindDuplicate, ID: id, Copies: []place{{NewestBy: id}}}) != nil || report.End(nil) != nil {
				t.Fatal("the report failed")
			}
			line := strings.TrimSuffix(out.String(), "\n")
			if strings.ContainsFunc(line, func(char rune) bool { return !unicode.IsGraphic(char) }) {
				t.Errorf("%q is not safe", line)
			}
			var read finding
			if isJSON && utf8.ValidString(id) && (json.Unmarshal([]byte(line), &read) != nil || read.ID != id) {
				t.Errorf("%s does not give %q", line, id)
			}
		}
	})
}
