package metrics

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func register(t *testing.T) *Series[[2]string, prometheus.Counter] {
	t.Helper()
	calls := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "calls_total", Help: "Calls."}, []string{"node", "outcome"})
	s, err := Register(Family[[2]string, prometheus.Counter]{
		Label: "node", Subject: func(key [2]string) string { return key[0] }, Vectors: []*prometheus.MetricVec{calls.MetricVec},
		Bind: func(key [2]string) prometheus.Counter { return calls.WithLabelValues(key[:]...) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNodesThatLeftAreForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := prometheus.NewRegistry()
		Use(r)
		defer Use(nil)
		first, second := register(t), register(t)
		count := func(s *Series[[2]string, prometheus.Counter], node, outcome string) {
			counter, _ := s.Of([2]string{node, outcome})
			counter.Inc()
		}
		count(first, "steady", "failed")
		for n := range 100 {
			count(first, "steady", "ok")
			count(second, "steady", "ok")
			count(second, fmt.Sprint("pod", n), "ok")
			time.Sleep(forgetAfter / 2)
		}
		if len(first.bound) > 6 {
			t.Errorf("%d keys are held while nobody scrapes", len(first.bound))
		}
		families, err := r.Gather()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, m := range families[0].GetMetric() {
			got = append(got, fmt.Sprint(m.GetLabel()[0].GetValue(), " ", m.GetLabel()[1].GetValue(), " ", m.GetCounter().GetValue()))
		}
		if want := []string{"pod98 ok 1", "pod99 ok 1", "steady failed 1", "steady ok 200"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestWithoutARegistryNothingIsMeasured(t *testing.T) {
	if _, isOn := register(t).Of([2]string{}); isOn {
		t.Error("it is on")
	}
}
