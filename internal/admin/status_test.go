package admin

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/solrgate/solrgate/internal/metrics"
	"github.com/solrgate/solrgate/router"
)

func requestMetric() (*prometheus.Registry, *prometheus.HistogramVec) {
	registry := prometheus.NewRegistry()
	requests := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "solrgate_request_duration_seconds", Buckets: metrics.Seconds},
		[]string{"collection", "plan", "reason", "status"})
	registry.MustRegister(requests)
	return registry, requests
}

func TestHistoryIsKeptWhileNobodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry, requests := requestMetric()
		h := newHistory(registry)
		go h.run(t.Context())
		requests.WithLabelValues("old", delegatedPlan, "group", "200").Observe(20)
		time.Sleep(time.Hour + time.Second/2)
		for range 120 {
			for range 8 {
				requests.WithLabelValues("films", "two-phase", "", "200").Observe(0.007)
			}
			requests.WithLabelValues("films", delegatedPlan, "rq", "400").Observe(0.007)
			requests.WithLabelValues("films", "two-phase", "", "503").Observe(0.7)
			time.Sleep(time.Second)
		}
		recent, points := h.read()
		// Of ten a second, nine are within 5 to 10 ms, and one within 0.5 to 1 s.
		want := traffic{Rate: 10, Errors: 1, Median: 7.778, P99: 950}
		if last := points[len(points)-1]; last.traffic != want || last.Delegated != 1 || recent.collection("films") != want {
			t.Errorf("the last point is %+v and the last minute %+v, want %+v", last, recent.collection("films"), want)
		}
		if len(points) != 91 || len(h.readings) != 7 || points[0].traffic != (traffic{}) {
			t.Errorf("%d points from %+v on, and %d readings", len(points), points[0], len(h.readings))
		}
		if d := recent.delegations(); len(d) != 2 || d[0].Reason != "rq" || d[0].Recent != 60 || d[0].Total != 120 || d[1].Recent != 0 || d[1].Total != 1 {
			t.Errorf("delegations: %+v", d)
		}

		// The metrics forget what is idle, which is no fall in traffic.
		requests.Reset()
		requests.WithLabelValues("films", delegatedPlan, "rq", "200").Observe(0.007)
		time.Sleep(idleStep)
		if _, points = h.read(); points[len(points)-1].Rate != 0.1 || points[len(points)-1].Delegated != 0.1 {
			t.Errorf("after a reset: %+v", points[len(points)-1])
		}
	})
}

func TestTheBoxIsForLoopbackUnlessOpened(t *testing.T) {
	rounds := []router.TimedRound{{Attempts: []router.TimedAttempt{{Node: "http://me:secret@solr:8983/solr"}}}}
	for _, test := range []struct {
		isOpen     bool
		from, body string
		want       int
	}{
		{false, "127.0.0.1:1", "{}", http.StatusOK},
		{false, "192.0.2.1:1", "{}", http.StatusForbidden},
		{true, "192.0.2.1:1", "{}", http.StatusOK},
		{true, "192.0.2.1:1", `{"authorization": "a\r\nb: c"}`, http.StatusBadRequest},
		{true, "192.0.2.1:1", `{"query": "` + strings.Repeat("q", maxSearch) + `"}`, http.StatusBadRequest},
	} {
		status := NewStatus(&Telemetry{}, Gateway{Explain: func(context.Context, string, string, string) router.Explanation {
			return router.Explanation{Rounds: rounds, Body: []byte("cut \xe6")}
		}}, StatusOptions{SearchesFromAnywhere: test.isOpen})
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/status/search", strings.NewReader(test.body))
		request.Header.Set("Content-Type", "application/json")
		request.RemoteAddr = test.from
		reply := httptest.NewRecorder()
		status.Handler(http.NotFoundHandler()).ServeHTTP(reply, request)
		if body := reply.Body.String(); reply.Code != test.want || strings.Contains(body, "secret") || reply.Code == http.StatusOK && !strings.Contains(body, `"solr:8983"`) {
			t.Errorf("open: %v, from %s: %d %s", test.isOpen, test.from, reply.Code, body)
		}
	}
}

// BenchmarkReading is what the page costs every idleStep while nobody looks, with
// five series for each of 200 collections.
func BenchmarkReading(b *testing.B) {
	registry, requests := requestMetric()
	for i := range 1000 {
		requests.WithLabelValues(fmt.Sprint(i/5), fmt.Sprint(i%5), "", "200").Observe(0.01)
	}
	for b.Loop() {
		families, _ := registry.Gather()
		newReading(time.Now(), families)
	}
}
