// Package metrics holds the series that are about a node or a collection.
// OpenTelemetry, which has all the others, never forgets a series, and both come and go.
package metrics

import (
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// forgetAfter is the least time for which an idle node or collection keeps its series.
const forgetAfter = time.Hour

// Seconds are the buckets of every duration.
var Seconds = []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}

var registry atomic.Pointer[prometheus.Registry]

// Use names the process's registry, as otel.SetMeterProvider does. Series that
// are made while there is none measure nothing.
func Use(r *prometheus.Registry) { registry.Store(r) }

// Family describes metrics that share the label which names their subject.
type Family[K comparable, V any] struct {
	// Subject gives the value of Label for a key.
	Label   string
	Subject func(K) string
	Vectors []*prometheus.MetricVec
	// Bind picks a key's instruments out of the vectors. It runs once for each key.
	Bind func(K) V
}

// Series finds the instruments for a key without allocating. It forgets all of a
// subject's series together, so a rare one, such as an error's, lasts while the
// others are in use. It is safe for concurrent use.
type Series[K comparable, V any] struct {
	family Family[K, V]

	mu    sync.RWMutex
	bound map[K]*entry[V]
	swept time.Time
}

type entry[V any] struct {
	instruments V
	// isUsed is cleared by each sweep.
	isUsed atomic.Bool
}

// Register returns the family's series, which all who register it share, or nil
// if metrics are off.
func Register[K comparable, V any](family Family[K, V]) (*Series[K, V], error) {
	r := registry.Load()
	if r == nil {
		return nil, nil //nolint:nilnil // A nil Series is valid.
	}
	s := &Series[K, V]{family: family, bound: map[K]*entry[V]{}, swept: time.Now()}
	err := r.Register(s)
	if again, isAgain := errors.AsType[prometheus.AlreadyRegisteredError](err); isAgain {
		if first, isSame := again.ExistingCollector.(*Series[K, V]); isSame {
			return first, nil
		}
	}
	return s, err
}

// Of returns a key's instruments, for use at once. isOn is false for a nil Series.
func (s *Series[K, V]) Of(key K) (instruments V, isOn bool) {
	if s == nil {
		return instruments, false
	}
	s.mu.RLock()
	e := s.bound[key]
	if e != nil && !e.isUsed.Load() {
		e.isUsed.Store(true)
	}
	s.mu.RUnlock()
	if e == nil {
		e = s.bind(key)
	}
	return e.instruments, true
}

func (s *Series[K, V]) bind(key K) *entry[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep() // Nobody may ever scrape.
	if s.bound[key] == nil {
		s.bound[key] = &entry[V]{instruments: s.family.Bind(key)}
	}
	s.bound[key].isUsed.Store(true)
	return s.bound[key]
}

func (s *Series[K, V]) sweep() {
	if time.Since(s.swept) < forgetAfter {
		return
	}
	s.swept = time.Now()
	isUsed := map[string]bool{}
	for key, e := range s.bound {
		subject := s.family.Subject(key)
		isUsed[subject] = e.isUsed.Swap(false) || isUsed[subject]
	}
	maps.DeleteFunc(s.bound, func(key K, _ *entry[V]) bool { return !isUsed[s.family.Subject(key)] })
	for subject, isKept := range isUsed {
		if isKept {
			continue
		}
		for _, vector := range s.family.Vectors {
			vector.DeletePartialMatch(prometheus.Labels{s.family.Label: subject})
		}
	}
}

// Describe is a part of prometheus.Collector.
func (s *Series[K, V]) Describe(to chan<- *prometheus.Desc) {
	for _, vector := range s.family.Vectors {
		vector.Describe(to)
	}
}

// Collect is a part of prometheus.Collector.
func (s *Series[K, V]) Collect(to chan<- prometheus.Metric) {
	s.mu.Lock()
	s.sweep()
	s.mu.Unlock()
	for _, vector := range s.family.Vectors {
		vector.Collect(to)
	}
}
