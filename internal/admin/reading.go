package admin

import (
	"math"
	"slices"
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/solrgate/solrgate/internal/metrics"
)

// tally counts requests or calls.
type tally struct {
	count, errors float64
	// within is cumulative, with an entry for each of metrics.Seconds.
	within []float64
}

func newTally() *tally { return &tally{within: make([]float64, len(metrics.Seconds))} }

func (t *tally) read(h *dto.Histogram, isError bool) {
	n := float64(h.GetSampleCount())
	if t.count += n; isError {
		t.errors += n
	}
	for _, bucket := range h.GetBucket() {
		if i, found := slices.BinarySearch(metrics.Seconds, bucket.GetUpperBound()); found {
			t.within[i] += float64(bucket.GetCumulativeCount())
		}
	}
}

// addGrowth adds what one series has counted between two readings. It is nil in
// one that lacks it, and begins again if the metrics forgot it while it was idle.
func (t *tally) addGrowth(first, last *tally) *tally {
	if last == nil {
		return t
	}
	if first == nil || first.count > last.count || first.errors > last.errors {
		first = newTally()
	}
	t.count += last.count - first.count
	t.errors += last.errors - first.errors
	for i := range t.within {
		t.within[i] += last.within[i] - first.within[i]
	}
	return t
}

// quantile is in seconds. It interpolates within a bucket, and stops at the
// last bound, as Prometheus's histogram_quantile does.
func (t *tally) quantile(q float64) float64 {
	var lower, below float64
	for i, within := range t.within {
		if rank := q * t.count; within >= rank && within > below {
			return lower + (metrics.Seconds[i]-lower)*(rank-below)/(within-below)
		}
		lower, below = metrics.Seconds[i], within
	}
	return lower
}

// traffic is a tally over some time. Rates are per second, and times in milliseconds.
type traffic struct {
	Rate   float64 `json:"rate,omitzero"`
	Errors float64 `json:"errors,omitzero"`
	Median float64 `json:"median,omitzero"`
	P99    float64 `json:"p99,omitzero"`
}

func (t *tally) over(span time.Duration) traffic {
	if t.count <= 0 || span <= 0 {
		return traffic{}
	}
	return traffic{perSecond(t.count, span), perSecond(t.errors, span), rounded(1000 * t.quantile(0.5)), rounded(1000 * t.quantile(0.99))}
}

func perSecond(count float64, span time.Duration) float64 {
	if span <= 0 {
		return 0
	}
	return rounded(count / span.Seconds())
}

func milliseconds(d time.Duration) float64 { return rounded(d.Seconds() * 1000) }

// rounded keeps the JSON short, and the rate of a rare error true.
func rounded(x float64) float64 {
	if x < 1 {
		return math.Round(x*1e6) / 1e6
	}
	return math.Round(x*1e3) / 1e3
}

// reading is what the metrics had counted at one moment.
type reading struct {
	at time.Time
	// nodes is keyed by URL.
	collections, nodes map[string]*tally
	plans              map[planKey]float64
	lookups            map[string]lookups
}

type planKey struct{ plan, reason, collection string }

type lookups struct{ hits, all float64 }

func newReading(at time.Time, families []*dto.MetricFamily) *reading {
	r := &reading{
		at: at, collections: map[string]*tally{}, nodes: map[string]*tally{},
		plans: map[planKey]float64{}, lookups: map[string]lookups{},
	}
	readers := map[string]func(*dto.Metric){
		"solrgate_request_duration_seconds": r.readRequests,
		"solrgate_shard_duration_seconds":   r.readCalls,
		"solrgate_cache_lookups_total":      r.readLookups,
	}
	for _, family := range families {
		if read := readers[family.GetName()]; read != nil {
			for _, series := range family.GetMetric() {
				read(series)
			}
		}
	}
	return r
}

func (r *reading) readRequests(series *dto.Metric) {
	status, _ := strconv.Atoi(label(series, "status"))
	isError := status >= 500 || status == 429
	h, collection := series.GetHistogram(), label(series, "collection")
	entry(r.collections, collection).read(h, isError)
	r.plans[planKey{label(series, "plan"), label(series, "reason"), collection}] += float64(h.GetSampleCount())
}

func (r *reading) readCalls(series *dto.Metric) {
	// The gateway's own scans and checks say nothing of what a search meets.
	if phase := label(series, "phase"); phase != "scan" && phase != "check" {
		outcome := label(series, "outcome")
		entry(r.nodes, label(series, "node")).read(series.GetHistogram(), outcome == "failed" || outcome == "busy")
	}
}

func (r *reading) readLookups(series *dto.Metric) {
	cache, n := label(series, "cache"), series.GetCounter().GetValue()
	counts := r.lookups[cache]
	if counts.all += n; label(series, "outcome") == "hit" {
		counts.hits += n
	}
	r.lookups[cache] = counts
}

func entry(tallies map[string]*tally, key string) *tally {
	if tallies[key] == nil {
		tallies[key] = newTally()
	}
	return tallies[key]
}

func label(series *dto.Metric, name string) string {
	for _, pair := range series.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
