package cache

import (
	"context"
	"testing"
	"time"
)

// probedCore returns a core whose first probe has begun, and a time after that.
func probedCore() (c *core, later time.Time) {
	c, now := &core{}, time.Now()
	c.probeSince(now, nil, nil).began = now
	return c, now.Add(time.Millisecond)
}

func TestThoseWhoCameAfterAProbeBeganShareTheNext(t *testing.T) {
	c, later := probedCore()
	first := c.running
	if c.probeSince(first.began.Add(-time.Millisecond), nil, nil) != first {
		t.Error("a probe that began in time was not shared")
	}
	next := c.probeSince(later, nil, nil)
	if next == first || c.probeSince(later.Add(time.Millisecond), nil, nil) != next {
		t.Error("two later requests did not share one later probe")
	}
	if due := first.finish(Stamp{version: 1}, nil); len(due) != 1 || due[0] != next {
		t.Errorf("%v are due after the first", due)
	}
}

func TestNobodyWaitsForACoreThatHasHung(t *testing.T) {
	c, later := probedCore()
	hung := c.running
	hung.finish(Stamp{}, context.DeadlineExceeded)
	if c.probeSince(later, nil, nil) != hung || c.running == nil {
		t.Error("the request must get the failure, and start a probe for those after it")
	}
}

func TestOnlyARefusalStandsForLaterProbes(t *testing.T) {
	c, later := probedCore()
	refused, waiting := c.running, c.probeSince(later, nil, nil)
	refused.finish(Stamp{}, errNoStartTime)
	if c.probeSince(later, nil, nil) != refused {
		t.Error("a core that has refused was not left alone")
	}
	waiting.began = later
	waiting.finish(Stamp{version: 1}, nil)
	if c.probeSince(later.Add(time.Millisecond), nil, nil) == waiting {
		t.Error("a request got the stamp of a probe that began before it came")
	}
}
