package cache

import (
	"testing"
	"time"
)

// probesIn makes ten requests a second for ten minutes. Every so many may hit,
// and of those every so many do.
func probesIn(l *ledger, now *time.Time, mayHitEvery, hitEvery int) (probes, hits int) {
	for n := 1; n <= 6000; n++ {
		*now = now.Add(100 * time.Millisecond)
		mayHit := mayHitEvery > 0 && n%mayHitEvery == 0
		if !l.spend(*now, mayHit) {
			continue
		}
		if probes++; mayHit && hitEvery > 0 && n%(mayHitEvery*hitEvery) == 0 {
			l.hit()
			hits++
		}
	}
	return probes, hits
}

func TestACacheThatDoesNotPayStopsProbing(t *testing.T) {
	l, now := &ledger{}, time.Now()
	if probes, _ := probesIn(l, &now, 0, 0); probes > 200 {
		t.Errorf("6000 requests that never repeat made %d probes", probes)
	}
	if _, hits := probesIn(l, &now, 100, 1); hits != 60 {
		t.Errorf("among them, only %d of 60 repeats hit", hits)
	}
	if probes, _ := probesIn(l, &now, 1, 0); probes > 250 {
		t.Errorf("6000 repeats that a commit always spoils made %d probes", probes)
	}
	if _, hits := probesIn(l, &now, 1, 1); hits < 5900 {
		t.Errorf("once the commits had stopped, only %d of 6000 hit", hits)
	}
}
