package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxWords bounds a tally whose words come from replies.
const maxWords = 200

// summary is the totals of a run. Its size does not follow the log's.
type summary struct {
	Kind string `json:"kind"`
	// Compared counts the requests that both sides answered.
	Compared  int   `json:"compared"`
	Native    int   `json:"native"`
	Delegated tally `json:"delegated"`
	Inexact   tally `json:"inexact"`

	Verdicts tally `json:"verdicts"`
	// Differences counts the different requests by aspect.
	Differences tally             `json:"differences"`
	Skipped     map[skip]*skipped `json:"skipped"`

	Solr    latencies `json:"solr_ms"`
	Gateway latencies `json:"gateway_ms"`
}

// skipped counts the lines with one reason, and points to the first.
type skipped struct {
	Count int `json:"count"`
	place
	Detail string `json:"detail,omitempty"`
}

type tally map[string]int

func (t tally) add(word string) {
	if t[word] == 0 && len(t) >= maxWords {
		word = "others"
	}
	t[word]++
}

// String lists the commonest first.
func (t tally) String() string {
	words := slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], strings.Compare(a, b)) })
	for i, word := range words {
		words[i] = fmt.Sprintf("%s %d", word, t[word])
	}
	return strings.Join(words, ", ")
}

func newSummary() summary {
	return summary{
		Kind: "summary", Delegated: tally{}, Inexact: tally{}, Verdicts: tally{}, Differences: tally{},
		Skipped: map[skip]*skipped{}, Solr: latencies{}, Gateway: latencies{},
	}
}

func (s *summary) add(o outcome) {
	if o.skip != "" {
		if s.Skipped[o.skip] == nil {
			s.Skipped[o.skip] = &skipped{place: o.place, Detail: clip(o.detail)}
		}
		s.Skipped[o.skip].Count++
		return
	}
	t := o.trial
	if s.Verdicts.add(string(t.verdict)); t.verdict == failed {
		return
	}
	s.Compared++
	if reason, isDelegated := strings.CutPrefix(t.gateway.plan, "delegated: "); isDelegated || t.gateway.plan == "" {
		s.Delegated.add(cmp.Or(reason, "refused"))
	} else {
		s.Native++
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(t.gateway.inexact, ",", " ")) {
		s.Inexact.add(word)
	}
	if t.verdict == different {
		for kind := range t.contrast {
			s.Differences.add(string(kind))
		}
	}
	if t.verdict != bothRefused && t.contrast[aspectStatus] == nil {
		s.Solr.add(t.solr.took)
		s.Gateway.add(t.gateway.took)
	}
}

func (s *summary) count(v verdict) int { return s.Verdicts[string(v)] }

// check keeps a run that showed nothing from passing for one without differences.
func (s *summary) check() error {
	switch {
	case s.count(failed) > 0:
		return fmt.Errorf("%d of the requests got no answer", s.count(failed))
	case s.Compared == 0:
		return errors.New("found no read to compare: give solr.log at level INFO, a request log, or lines such as /solr/films/select?q=shark")
	case s.Compared == s.count(bothRefused):
		return errors.New("every request got an error from both sides: check that the cluster has these collections, and the login may read them")
	}
	return nil
}

var meanings = []struct {
	verdict verdict
	text    string
}{
	{same, ""},
	{tie, "only among hits with equal scores or sort values"},
	{unsteady, "Solr's own answer changed: a commit, or replicas that differ"},
	{bothRefused, "the same error status from both"},
	{failed, "no answer from one side"},
	{different, ""},
}

func (s *summary) lines() (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	}
	if s.Compared > 0 {
		share := func(n int) string { return fmt.Sprintf("%7d %5.1f%%", n, 100*float64(n)/float64(s.Compared)) }
		add("Compared    %7d", s.Compared)
		for _, m := range meanings {
			if m.verdict == different {
				m.text = s.Differences.String()
			}
			if n := s.count(m.verdict); n > 0 || m.verdict == different {
				add("  %-9s %s  %s", m.verdict, share(n), m.text)
			}
		}
		add("Native      %s", share(s.Native))
		add("Delegated   %s  %s", share(s.Compared-s.Native), s.Delegated)
		if len(s.Inexact) > 0 {
			add("Marked inexact: %s", s.Inexact)
		}
	}
	if len(s.Solr) > 0 {
		add("Latency, ms %7s %9s %9s", "median", "p95", "p99")
		add("  Solr    %s", s.Solr)
		add("  gateway %s", s.Gateway)
	}
	if len(s.Skipped) > 0 {
		add("Lines left out")
	}
	for _, why := range slices.Sorted(maps.Keys(s.Skipped)) {
		first := s.Skipped[why]
		add("  %7d  %s, first at %s  %s", first.Count, why, first.place, first.Detail)
	}
	return lines
}
