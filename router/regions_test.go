package router

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func twoRegions(start starter) (east, west *fakeRegion) {
	options := Options{FailureShare: 0.25, MaxBorrowed: 100}
	return start("east", 1, options), start("west", 1, options)
}

func TestALostRegionIsLeftAndReturnedToGradually(t *testing.T) {
	failSearches := func(n *fakeNode) {
		n.behave(func(core, params string) (time.Duration, int) {
			if strings.HasPrefix(params, "search") {
				return usualLatency, http.StatusInternalServerError
			}
			return prompt(core, params)
		})
	}
	mend := func(n *fakeNode) { n.behave(prompt) }
	for name, fault := range map[string]struct{ begin, end func(*fakeNode) }{
		"killed":             {(*fakeNode).kill, (*fakeNode).restart},
		"paused":             {(*fakeNode).pause, (*fakeNode).resume},
		"failing":            {func(n *fakeNode) { n.behave(answering(http.StatusInternalServerError)) }, mend},
		"deadlocked":         {func(n *fakeNode) { n.behave(delayed(time.Hour)) }, mend},
		"passing its probes": {failSearches, mend},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, start starter) {
				east, west := twoRegions(start)
				expect(t, drive(time.Second, "c", east, west).by["west"] == 0, "a healthy home was left")
				fault.begin(east.nodes[0])
				got := drive(20*time.Second, "c", east, west)
				expect(t, got.failures == 0 && got.by["east"] == 0, "%+v", got)
				expect(t, east.nodes[0].takeSearches() < 2*(200+got.searches/10), "requests did not go straight to the fallback")
				regions := Regions{east.Router, west.Router}
				expect(t, !regions.Health([]string{"c"}, false).OK && regions.Health([]string{"c"}, true).OK, "%+v", regions.Health(nil, false))

				fault.end(east.nodes[0])
				var home []float64
				for range 10 {
					got := drive(time.Second, "c", east, west)
					expect(t, got.failures == 0, "%+v", got)
					home = append(home, got.share("east"))
				}
				isPartWay := func(share float64) bool { return share > 0.3 && share < 0.7 }
				expect(t, home[9] == 1 && slices.ContainsFunc(home, isPartWay), "home's share by second: %.2f", home)
			})
		})
	}
}

func TestOneBrokenCollectionDoesNotMoveTheOthers(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east, west := twoRegions(start)
		east.nodes[0].behave(func(core, params string) (time.Duration, int) {
			if core != "other" {
				return usualLatency, http.StatusServiceUnavailable
			}
			return prompt(core, params)
		})
		expect(t, drive(5*time.Second, "c", east, west).share("west") == 1, "the broken one stayed")
		expect(t, drive(time.Second, "other", east, west).share("east") == 1, "the other moved")
	})
}

func TestOverloadStaysAtHome(t *testing.T) {
	for _, b := range []behaviour{answering(http.StatusTooManyRequests), delayed(5 * time.Second)} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east, west := twoRegions(start)
			east.nodes[0].behave(b)
			var waves sync.WaitGroup
			for range 10 {
				waves.Go(func() { drive(20*time.Second, "c", east, west) })
				time.Sleep(500 * time.Millisecond)
			}
			waves.Wait()
			expect(t, west.nodes[0].takeSearches() == 0, "overload was passed on")
		})
	}
}

func TestFallbackHasACap(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east, west := twoRegions(start)
		east.nodes[0].kill()
		west.nodes[0].behave(delayed(time.Second))
		var searches sync.WaitGroup
		var failures atomic.Int32
		for range 250 {
			searches.Go(func() {
				if search(Regions{east.Router, west.Router}, "other", "q").err != nil {
					failures.Add(1)
				}
			})
		}
		time.Sleep(500 * time.Millisecond)
		got := west.nodes[0].takeSearches()
		expect(t, got == 100, "the survivor got %d at once", got)
		searches.Wait()
		expect(t, failures.Load() == 50, "%d failed, want those that two turns leave out", failures.Load())
	})
}

func TestNewRequestsDoNotPileUpOnARegionThatHangs(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east, west := twoRegions(start)
		east.nodes[0].pause()
		time.Sleep(time.Second)
		got := drive(500*time.Millisecond, "c", east, west)
		expect(t, got.share("west") == 1 && got.slow == 0, "%+v", got)
	})
}

func TestRegionsAreTriedInOrder(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east, west := twoRegions(start)
		north := start("north", 1, Options{})
		east.Configure(Options{Region: "east", IsDrained: true})
		for _, step := range []struct {
			answers string
			then    *fakeRegion
		}{{"west", west}, {"north", north}, {"east", east}} {
			got := drive(time.Second, "c", east, west, north)
			expect(t, got.failures == 0 && got.share(step.answers) == 1, "want %s: %+v", step.answers, got)
			step.then.nodes[0].kill()
		}
	})
}

func TestHealthDoesNotFlap(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := start("east", 1, Options{})
		changes, last := 0, true
		watchFor := func(length time.Duration) {
			for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
				if now := (Regions{east.Router}).Health(nil, false).OK; now != last {
					changes, last = changes+1, now
				}
			}
		}
		blink := func() {
			east.nodes[0].kill()
			watchFor(time.Second)
			east.nodes[0].restart()
			watchFor(time.Second)
		}
		blink()
		expect(t, changes == 0, "one blink failed it")
		for range 20 {
			blink()
		}
		expect(t, changes == 1, "it changed %d times while the node kept blinking", changes)
		watchFor(5 * time.Second)
		expect(t, changes == 2, "it did not recover")
	})
}
