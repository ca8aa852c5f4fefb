package doctor

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestTextFromSolrStaysText(t *testing.T) {
	const hostile = "é\x1b[2J\u009b\u202e\U000e0001\r\nfilms: forged"
	report := &Report{Collections: []Section{{Name: hostile, Findings: []Finding{checkSkew.finding(Note, "%s", hostile).advise("%s", hostile+"\xff")}}}}
	asJSON, err := report.JSON()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{report.Text(), asJSON} {
		if strings.ContainsAny(text, "\x1b\u009b\u202e\U000e0001\r") || strings.Contains(text, "\nfilms") || !strings.Contains(text, `é\u001b[2J`) {
			t.Errorf("%q", text)
		}
	}
	var decoded Report
	if err := json.Unmarshal([]byte(asJSON), &decoded); err != nil || decoded.Collections[0].Name != hostile {
		t.Errorf("%+v, %v", decoded, err)
	}
}
