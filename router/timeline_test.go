package router

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// timed makes one round to one shard, with the first node's replica first.
func timed(region *fakeRegion) *Timeline {
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	defer cancel()
	timeline := &Timeline{Began: time.Now()}
	params := solr.Params{"shards.preference": {"replica.location:http://east0"}}
	view := region.View(ctx, "c", params, Caller{Timeline: timeline})
	time.Sleep(time.Millisecond)
	view.Scatter(ctx, Round[bool]{
		Phase: "test", Handler: "/select", Calls: []Call{{Target: view.likelyTargets(params)[0], Params: "search"}},
		Read: func(solr.Object) (bool, error) { return true, nil },
	})
	timeline.End()
	return timeline
}

func TestATimelineShowsRetriesAndHedges(t *testing.T) {
	for _, test := range []struct {
		first behaviour
		want  []string
	}{
		{prompt, []string{"a http://east0/solr first ok"}},
		{answering(http.StatusInternalServerError), []string{"a http://east0/solr first failed", "a http://east1/solr retry ok"}},
		{delayed(time.Second), []string{"a http://east0/solr first pending", "a http://east1/solr hedge ok"}},
	} {
		onFakeClock(t, func(t *testing.T, start starter) {
			east := warmedUp(start, Options{})
			east.nodes[0].behave(test.first)
			timeline := timed(east)
			time.Sleep(2 * time.Second) // The loser ends, which must change nothing.

			rounds := timeline.Rounds()
			if len(rounds) != 1 {
				t.Fatalf("got %+v", rounds)
			}
			var got []string
			for _, a := range rounds[0].Attempts {
				got = append(got, fmt.Sprint(a.Shard, " ", a.Node, " ", a.Cause, " ", a.Outcome))
				expect(t, a.Start >= time.Millisecond && a.Took >= usualLatency && a.Start+a.Took <= timeline.End(), "%+v in %v", a, timeline.End())
			}
			expect(t, slices.Equal(got, test.want), "got %q, want %q", got, test.want)
			expect(t, rounds[0].Region == "east" && rounds[0].Start+rounds[0].Took == timeline.End(), "%+v in %v", rounds[0], timeline.End())
		})
	}
}

func TestATimelineIsBounded(t *testing.T) {
	timeline := &Timeline{Began: time.Now()}
	for range 2 * maxSteps {
		timeline.end(timeline.begin(step{round: noRound}, time.Now()), 0, answered)
	}
	expect(t, len(timeline.Rounds()) == maxSteps, "it has %d rounds", len(timeline.Rounds()))
}
