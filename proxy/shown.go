package proxy

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// This file bounds what logs and spans show of a request, and keeps secrets out of it.

const (
	// These are in bytes.
	maxShownName, maxShownValue, maxShownText = 200, 400, 1500
	// The slowest rounds are shown, and of each the slowest attempts.
	maxShownRounds, maxShownAttempts = 12, 8
)

var (
	// A login may have lost its @ to the cut.
	loginInURL = regexp.MustCompile(`://(?:[^/\s]*@|[^/\s@:]*:[^/\s@]*…$)`)
	secretText = regexp.MustCompile(`(?i)((?:password|passwd|secret|token|authorization|api[_-]?key)\\*["']?\s*[=:]\s*)(?:\\*"[^"]*"?|'[^']*'?|(?:(?:basic|bearer) +)?[^\s,&)}]*)`)
)

// shown returns the start of a text, less what looks like a credential.
func shown(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return secretText.ReplaceAllString(loginInURL.ReplaceAllString(text, "://***@"), "${1}***")
}

// searchParams say what a search costs, the most telling first. Any other
// parameter may be a token, so only its name is shown.
var searchParams = []string{
	"q", "json", "expr", "start", "rows", "sort", "fq", "fl", "defType", "df", "qf", "q.op", "q.alt", "rq", "collection", "timeAllowed", "shards.tolerant",
	"group.field", "facet.field", "facet.limit", "facet.pivot", "facet.range", "facet.query", "json.facet", "stats.field", "hl.fl",
}

func shownQuery(params solr.Params) string {
	var pairs []string
	length := 0
	add := func(pair string) (hasRoom bool) {
		if length += len(pair) + 1; length > maxShownText {
			pair = "…"
		}
		pairs = append(pairs, pair)
		return length <= maxShownText
	}
	for _, name := range searchParams {
		for _, value := range params[name] {
			if !add(name + "=" + shown(value, maxShownValue)) {
				return strings.Join(pairs, "&")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(searchParams, name) && !add(shown(name, maxShownName)) {
			break
		}
	}
	return strings.Join(pairs, "&")
}

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(10*time.Microsecond).Microseconds()) / 1000
}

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
