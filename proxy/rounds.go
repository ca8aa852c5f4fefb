package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/router"
)

// This file puts a request's timeline into a line of the log.

// The slowest rounds are shown, and of each the slowest attempts.
const maxShownRounds, maxShownAttempts = 12, 8

// outside returns the time during which none of the rounds was under way.
func outside(rounds []router.TimedRound, took time.Duration) time.Duration {
	var covered time.Duration
	for _, round := range rounds {
		end := max(covered, round.Start+round.Took)
		took -= end - max(covered, round.Start)
		covered = end
	}
	return max(took, 0)
}

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(10*time.Microsecond).Microseconds()) / 1000
}

// roundList is an array in a JSON log, and one value in a text log.
type roundList []shownRound

type shownRound struct {
	Phase    string         `json:"phase"`
	Region   string         `json:"region"`
	Start    float64        `json:"start_ms"`
	Took     float64        `json:"took_ms"`
	Attempts []shownAttempt `json:"attempts"`
	Others   int            `json:"other_attempts,omitempty"`
}

type shownAttempt struct {
	Shard   string  `json:"shard,omitempty"`
	Replica string  `json:"replica,omitempty"`
	Node    string  `json:"node"`
	Cause   string  `json:"cause"`
	Outcome string  `json:"outcome"`
	Took    float64 `json:"took_ms"`
}

// shownRounds reorders what it is given.
func shownRounds(rounds []router.TimedRound) roundList {
	slices.SortStableFunc(rounds, func(a, b router.TimedRound) int { return cmp.Compare(b.Took, a.Took) })
	rounds = rounds[:min(len(rounds), maxShownRounds)]
	slices.SortStableFunc(rounds, func(a, b router.TimedRound) int { return cmp.Compare(a.Start, b.Start) })

	list := make(roundList, len(rounds))
	for i, round := range rounds {
		slices.SortStableFunc(round.Attempts, func(a, b router.TimedAttempt) int {
			return cmp.Or(cmp.Compare(rankOf(a), rankOf(b)), cmp.Compare(b.Took, a.Took))
		})
		kept := round.Attempts[:min(len(round.Attempts), maxShownAttempts)]
		list[i] = shownRound{round.Phase, round.Region, milliseconds(round.Start), milliseconds(round.Took), nil, len(round.Attempts) - len(kept)}
		for _, a := range kept {
			list[i].Attempts = append(list[i].Attempts, shownAttempt{a.Shard, a.Replica, a.Node, a.Cause, a.Outcome, milliseconds(a.Took)})
		}
	}
	return list
}

// rankOf puts a failure first, however quick it was.
func rankOf(a router.TimedAttempt) int {
	if a.Outcome == "ok" {
		return 1
	}
	return 0
}

func (list roundList) String() string {
	rounds := make([]string, len(list))
	for i, round := range list {
		var attempts []string
		for _, a := range round.Attempts {
			words := []string{a.Shard, a.Node, fmt.Sprint(a.Took, "ms"), a.Cause, a.Outcome}
			if a.Replica != "" {
				words[1] += "/" + a.Replica
			}
			attempts = append(attempts, strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" || word == "first" || word == "ok" }), " "))
		}
		if round.Others > 0 {
			attempts = append(attempts, fmt.Sprint(round.Others, " more"))
		}
		rounds[i] = fmt.Sprintf("%s at %vms took %vms [%s]", round.Phase, round.Start, round.Took, strings.Join(attempts, ", "))
	}
	return strings.Join(rounds, "; ")
}
