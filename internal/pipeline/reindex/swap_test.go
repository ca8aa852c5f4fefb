package reindex

import (
	"os"
	"path/filepath"
	"testing"
)

// A run that finishes a swap ends there if its request is the same.
func TestAChangedFileIsAnotherRequest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "films.csv")
	for _, from := range []string{path, "file:" + path} {
		r, requests := &run{From: from}, map[string]bool{}
		for _, text := range []string{"id\n1\n", "id\n1\n2\n"} {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			requests[r.request()] = true
		}
		if len(requests) != 2 {
			t.Errorf("--from %s is the same request after the file has changed", from)
		}
	}
}
