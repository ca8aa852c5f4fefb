package e2e

import (
	"fmt"
	"strings"

	"github.com/solrgate/solrgate/internal/compare"
)

type leaves = compare.Leaves

func (r response) leaves() leaves {
	r.t.Helper()
	found, err := compare.Parse(r.status, r.header.Get("Content-Type"), r.body)
	if err != nil {
		r.t.Fatalf("%s: %v\n%.2000s", r.url, err, r.body)
	}
	return found
}

// equals compares two whole replies, and reports the first few differences.
func (r response) equals(oracle response) {
	r.t.Helper()
	differences := compare.Differences(r.leaves(), oracle.leaves())
	if len(differences) == 0 {
		return
	}
	var first strings.Builder
	for _, d := range differences[:min(4, len(differences))] {
		fmt.Fprintf(&first, "\n  %s: %.200q, want %.200q", d.Path, d.Got, d.Want)
	}
	r.t.Errorf("%.400s differs in %d places:%s", r.url, len(differences), &first)
}
