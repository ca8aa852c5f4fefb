package admin

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search"
)

// report is all that the page shows. Only the page reads it, so its form may change.
type report struct {
	Version    string `json:"version"`
	HasMetrics bool   `json:"metrics"`
	// Started and Now are Unix times in milliseconds.
	Started     int64              `json:"started"`
	Now         int64              `json:"now"`
	Recent      point              `json:"recent"`
	Points      []point            `json:"points"`
	Plans       map[string]float64 `json:"plans"`
	Delegations []delegation       `json:"delegations"`
	Caches      []cacheReport      `json:"caches"`
	Regions     []regionReport     `json:"regions"`
}

type delegation struct {
	Reason string `json:"reason"`
	Cause  string `json:"cause"`
	// Recent counts within the window, and Total for as long as the metrics remember.
	Recent float64 `json:"recent"`
	Total  float64 `json:"total"`
	// Collections has those with the most first.
	Collections []string `json:"collections"`
}

// delegations has the commonest reason first.
func (w window) delegations() []delegation {
	totals := w.last.plans
	keys := slices.SortedFunc(maps.Keys(totals), func(a, b planKey) int {
		return cmp.Or(strings.Compare(a.reason, b.reason), cmp.Compare(totals[b], totals[a]), strings.Compare(a.collection, b.collection))
	})
	keys = slices.DeleteFunc(keys, func(key planKey) bool { return key.plan != delegatedPlan })
	var all []delegation
	for i, key := range keys {
		if i == 0 || key.reason != keys[i-1].reason {
			all = append(all, delegation{Reason: key.reason, Cause: search.Reason(key.reason).Cause()})
		}
		d := &all[len(all)-1]
		d.Total += totals[key]
		d.Recent += w.planned(key)
		if key.collection != "" {
			d.Collections = append(d.Collections, key.collection)
		}
	}
	slices.SortStableFunc(all, func(a, b delegation) int {
		return cmp.Or(cmp.Compare(b.Recent, a.Recent), cmp.Compare(b.Total, a.Total))
	})
	return all
}

type cacheReport struct {
	Name string `json:"name"`
	// Hits and Lookups count within the window, and the totals since the gateway started.
	Hits         float64 `json:"hits"`
	Lookups      float64 `json:"lookups"`
	TotalHits    float64 `json:"totalHits"`
	TotalLookups float64 `json:"totalLookups"`
}

func (w window) caches() (all []cacheReport) {
	for _, name := range slices.Sorted(maps.Keys(w.last.lookups)) {
		first, last := w.first.lookups[name], w.last.lookups[name]
		all = append(all, cacheReport{name, last.hits - first.hits, last.all - first.all, last.hits, last.all})
	}
	return all
}
