package router

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

type starter = func(name string, nodes int, options Options) *fakeRegion

func warmedUp(start starter, options Options) *fakeRegion {
	region := start("east", 2, options)
	drive(2*time.Second, "c", region)
	region.nodes[0].takeSearches()
	region.nodes[1].takeSearches()
	return region
}

func TestAPausedNodeIsLeftAndItsSessionsReturnAtOnce(t *testing.T) {
	for _, policy := range []Policy{{}, {NoHedging: true}} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east := warmedUp(start, Options{WarmUp: time.Minute, Policies: Policies{Default: policy}})
			east.nodes[1].pause()
			got := drive(10*time.Second, "c", east)
			expect(t, got.failures == 0 && got.slowest < 300*time.Millisecond && got.slow < 20, "while paused: %+v", got)
			expect(t, east.nodes[1].takeSearches() < 20, "calls kept going to the paused node")

			east.nodes[1].resume()
			time.Sleep(time.Second)
			got = drive(2*time.Second, "c", east)
			expect(t, got.share("east1") > 0.4 && got.slow == 0, "afterwards: %+v", got)
		})
	}
}

func TestARestartedNodeIsWarmedGradually(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := warmedUp(start, Options{WarmUp: 20 * time.Second})
		east.nodes[1].kill()
		got := drive(2*time.Second, "c", east)
		expect(t, got.failures == 0 && got.slow == 0 && got.by["east1"] == 0, "while dead: %+v", got)

		east.nodes[1].restart()
		for _, want := range []float64{0.05, 0.175, 0.3, 0.425, 0.5} {
			got := drive(5*time.Second, "c", east).share("east1")
			expect(t, got > want-0.06 && got < want+0.06, "it has %.2f of the sessions, want about %v", got, want)
		}
	})
}

func TestASlowReplicaLosesItsTrafficAndWinsItBack(t *testing.T) {
	for _, policy := range []Policy{{}, {NoHedging: true}} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east := warmedUp(start, Options{WarmUp: 5 * time.Second, Policies: Policies{Default: policy}})
			east.nodes[1].behave(delayed(200 * time.Millisecond))
			got := drive(30*time.Second, "c", east)
			expect(t, got.failures == 0 && got.slow < got.searches/100, "while slow: %+v", got)
			expect(t, Regions{east.Router}.Health(nil, false).Avoided["a"] == "slow", "it is not reported")

			east.nodes[1].behave(prompt)
			time.Sleep(6 * time.Second)
			got = drive(2*time.Second, "c", east)
			expect(t, got.share("east1") > 0.4, "afterwards: %+v", got)
		})
	}
}

func TestOneShortPauseMovesNoSessionForLong(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := warmedUp(start, Options{WarmUp: time.Minute})
		east.nodes[1].pause()
		time.AfterFunc(150*time.Millisecond, east.nodes[1].resume)
		drive(time.Second, "c", east)
		avoided := Regions{east.Router}.Health(nil, false).Avoided
		expect(t, len(avoided) == 0, "avoided: %v", avoided)
	})
}

func TestAStragglerIsHedgedAfterAnAdaptiveDelay(t *testing.T) {
	for _, usual := range []time.Duration{usualLatency, 100 * time.Millisecond} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east := start("east", 2, Options{})
			for _, node := range east.nodes {
				node.behave(delayed(usual - usualLatency))
			}
			drive(10*time.Second, "c", east)
			first := search(Regions{east.Router}, "c", "straggler").node
			east.nodes[first[len(first)-1]-'0'].behave(delayed(time.Minute))
			got, delay := search(Regions{east.Router}, "c", "straggler"), max(minPatience, 3*usual)
			expect(t, got.err == nil && got.node != first && got.took >= delay+usual && got.took < delay*5/4+usual, "with calls of %v: %+v", usual, got)
		})
	}
}

func TestWhenEverythingIsSlowOrBusyTheExtraLoadIsUnderATenth(t *testing.T) {
	calls := 0
	erratic := func(string, string) (time.Duration, int) {
		calls++
		return time.Duration(calls) * time.Millisecond, http.StatusOK
	}
	for name, b := range map[string]behaviour{"slow": delayed(300 * time.Millisecond), "ever slower": erratic, "busy": answering(http.StatusTooManyRequests)} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east := warmedUp(start, Options{WarmUp: 30 * time.Second})
			var mu sync.Mutex
			for _, node := range east.nodes {
				node.behave(func(core, params string) (time.Duration, int) {
					mu.Lock()
					defer mu.Unlock()
					return b(core, params)
				})
			}
			got := drive(time.Minute, "c", east)
			extra := float64(east.nodes[0].takeSearches()+east.nodes[1].takeSearches())/float64(2*got.searches) - 1
			expect(t, extra < 0.1 && (got.failures == 0) == (name != "busy"), "%s: %.1f%% more calls; %+v", name, 100*extra, got)
			expect(t, Regions{east.Router}.Health([]string{"c"}, false).OK, "%s was taken for broken", name)
		})
	}
}

func TestABusyReplicaIsRelievedAndNotBlamed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := warmedUp(start, Options{})
		east.nodes[1].behave(answering(http.StatusTooManyRequests))
		got := drive(5*time.Second, "c", east)
		expect(t, got.failures == 0 && east.nodes[1].takeSearches() < 50, "%+v", got)
		east.nodes[1].behave(prompt)
		time.Sleep(busyPause)
		expect(t, drive(time.Second, "c", east).share("east1") > 0.4, "it did not get its sessions back")
	})
}

func TestABrokenCoreDoesNotCondemnItsNode(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, http.StatusNotFound, hangUp} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east := start("east", 2, Options{})
			east.nodes[1].behave(func(core, params string) (time.Duration, int) {
				if core == "b" {
					return usualLatency, status
				}
				return prompt(core, params)
			})
			got := drive(10*time.Second, "c", east)
			avoided := Regions{east.Router}.Health(nil, false).Avoided
			expect(t, got.failures == 0 && got.share("east1") > 0.4 && len(avoided) == 1 && avoided["b"] == "down", "%+v, avoiding %v", got, avoided)
			expect(t, east.nodes[1].takeSearches() < got.by["east1"]+10, "the broken core kept getting searches")

			east.nodes[1].behave(prompt)
			time.Sleep(3 * time.Second) // With no traffic.
			expect(t, len(Regions{east.Router}.Health(nil, false).Avoided) == 0, "probes did not close its breaker")
		})
	}
}

func TestANodeThatDropsCallsIsLeftWithAllItsCores(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := start("east", 2, Options{})
		east.nodes[1].behave(answering(hangUp))
		drive(5*time.Second, "c", east)
		east.nodes[1].takeSearches()
		got := drive(time.Second, "other", east)
		expect(t, got.failures == 0 && east.nodes[1].takeSearches() == 0, "a core that has not failed yet was tried: %+v", got)
		east.nodes[1].behave(prompt)
		time.Sleep(3 * time.Second)
		expect(t, drive(time.Second, "other", east).share("east1") > 0.4, "the node's breaker stayed open")
	})
}

func TestAPoisonousQueryOpensNoBreakerAndHasOneBudget(t *testing.T) {
	for _, status := range []int{http.StatusInternalServerError, hangUp} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east, west := start("east", 6, Options{FailureShare: 0.25}), start("west", 6, Options{FailureShare: 0.25})
			nodes, regions := slices.Concat(east.nodes, west.nodes), Regions{east.Router, west.Router}
			for _, node := range nodes {
				node.behave(func(core, params string) (time.Duration, int) {
					if strings.Contains(params, "poison") {
						return usualLatency, status
					}
					return prompt(core, params)
				})
			}
			const times = 200
			for range times {
				got := search(regions, "c", "poison")
				expect(t, got.err != nil && got.region == "east", "%+v", got)
			}
			calls := 0
			for _, node := range nodes {
				calls += node.takeSearches()
			}
			health := regions.Health(nil, false)
			expect(t, calls == times*(2+2+6), "%d calls for each, want both shards in both regions and 6 repeats", calls/times)
			expect(t, len(health.Avoided)+len(health.Failing)+len(health.Others[0].Avoided) == 0, "%+v", health)
		})
	}
}

func TestTheOnlyReplicaIsWaitedForUntilTheDeadlineButNotByAll(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := start("east", 1, Options{})
		east.nodes[0].pause()
		answers := make(chan fakeAnswer)
		for range 100 {
			go func() { answers <- search(Regions{east.Router}, "c", "q") }()
		}
		for n := range 100 {
			if got := <-answers; n < 100-maxWaiting {
				expect(t, errors.Is(got.err, errHung) && got.took < 4*time.Second, "%+v", got)
			} else {
				expect(t, errors.Is(got.err, context.DeadlineExceeded) && got.took == testTimeout, "%+v", got)
			}
		}
		time.AfterFunc(5*time.Second, east.nodes[0].resume)
		got := search(Regions{east.Router}, "c", "q")
		expect(t, got.err == nil, "a pause was not waited out: %+v", got)
	})
}

func TestADrainedNodeAnswersOnlyWhatNoOtherCan(t *testing.T) {
	onFakeClock(t, func(t *testing.T, start starter) {
		east := warmedUp(start, Options{DrainedNodes: []string{"east1"}})
		east.nodes[0].behave(delayed(time.Second))
		drive(5*time.Second, "c", east)
		expect(t, east.nodes[1].takeSearches() == 0, "it was asked")
		east.nodes[0].kill()
		expect(t, drive(time.Second, "c", east).failures == 0, "it was not asked")
	})
}

func TestLagIsJudgedByHowLongAVersionIsOwed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l lag
		for minute, step := range []struct {
			shown, newest int64
			isBehind      bool
		}{
			{1, 1 << 40, false}, {1 << 40, 1 << 40, false}, // One write after a long rest.
			{10, 20, false}, {20, 30, false}, {30, 40, false}, // Always a little behind.
			{31, 50, false}, {32, 60, true}, {40, 70, true}, {70, 80, false}, // Late, and then in time again.
			{80, 80, false}, {80, 70, false}, {80, 70, false}, {80, 70, true}, // It has missed a delete.
		} {
			l.observe(step.shown, step.newest, 90*time.Second)
			expect(t, l.isBehind == step.isBehind, "minute %d: behind is %v", minute, l.isBehind)
			time.Sleep(time.Minute)
		}
	})
}
