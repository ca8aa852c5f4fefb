package admin

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// The metrics are read every idleStep, and while anyone looks, up to once a step.
	idleStep = 10 * time.Second
	step     = 1500 * time.Millisecond
	// The plots cover plotSpan, and the figures recentSpan.
	plotSpan   = 15 * time.Minute
	recentSpan = time.Minute
)

// history remembers what the metrics said, so that the page has plots as soon as
// it is opened. It counts nothing itself.
type history struct {
	metrics prometheus.Gatherer

	mu sync.Mutex
	// readings has the last one from before recentSpan, and all since.
	readings []*reading
	points   []point
}

// point is the traffic between two readings.
type point struct {
	// From and To are Unix times in milliseconds.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	traffic
	Delegated float64 `json:"delegated,omitzero"`
}

// newHistory must be called before anything is counted.
func newHistory(metrics prometheus.Gatherer) *history {
	return &history{metrics: metrics, readings: []*reading{newReading(time.Now(), nil)}}
}

func (h *history) run(ctx context.Context) {
	ticker := time.NewTicker(idleStep)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			h.read()
		case <-ctx.Done():
			return
		}
	}
}

// read takes a reading if one is due. What it returns never changes.
func (h *history) read() (recent window, points []point) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := h.readings[len(h.readings)-1]; time.Since(last.at) >= step {
		// An error is about one collector, and the others' metrics still come.
		families, _ := h.metrics.Gather()
		now := newReading(time.Now(), families)
		h.readings, h.points = append(h.readings, now), append(h.points, window{last, now}.point())
		for now.at.Sub(h.readings[1].at) >= recentSpan {
			h.readings = slices.Delete(h.readings, 0, 1)
		}
		for h.points[0].To < now.at.Add(-plotSpan).UnixMilli() {
			h.points = h.points[1:]
		}
	}
	return window{h.readings[0], h.readings[len(h.readings)-1]}, h.points
}

// window is the time between two readings.
type window struct{ first, last *reading }

func (w window) span() time.Duration { return w.last.at.Sub(w.first.at) }

const delegatedPlan = "delegated"

func (w window) point() point {
	all := newTally()
	for name, last := range w.last.collections {
		all.addGrowth(w.first.collections[name], last)
	}
	return point{From: w.first.at.UnixMilli(), To: w.last.at.UnixMilli(), traffic: all.over(w.span()), Delegated: w.plans()[delegatedPlan]}
}

func (w window) planned(key planKey) float64 {
	if growth := w.last.plans[key] - w.first.plans[key]; growth >= 0 {
		return growth
	}
	return w.last.plans[key] // The series was forgotten, and has begun again.
}

// plans gives the rate of each plan that has been used.
func (w window) plans() map[string]float64 {
	rates := map[string]float64{}
	for key := range w.last.plans {
		if n := w.planned(key); n > 0 && key.plan != "" {
			rates[key.plan] += n
		}
	}
	for plan, n := range rates {
		rates[plan] = perSecond(n, w.span())
	}
	return rates
}

func (w window) collection(name string) traffic {
	return newTally().addGrowth(w.first.collections[name], w.last.collections[name]).over(w.span())
}

func (w window) node(url string) traffic {
	return newTally().addGrowth(w.first.nodes[url], w.last.nodes[url]).over(w.span())
}
