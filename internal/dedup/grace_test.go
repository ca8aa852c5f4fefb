package dedup

import (
	"testing"
	"time"
)

func TestSteadyLargeCommitsHoldSearchesUpRarely(t *testing.T) {
	var g grace
	now := time.Now()
	var held time.Duration
	for commit := range 600 {
		g.start(now)
		waited := min(g.until.Sub(now), 500*time.Millisecond)
		if commit < 5 && waited < 500*time.Millisecond {
			t.Errorf("commit %d was waited for only %v", commit, waited)
		}
		held += waited
		g.stop(now.Add(500 * time.Millisecond))
		now = now.Add(time.Second)
	}
	if held > maxGrace+600*time.Second/graceShare {
		t.Errorf("searches were held up for %v of ten minutes", held)
	}
}
