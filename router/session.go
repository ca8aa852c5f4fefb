package router

import (
	"cmp"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/solr"
)

// session hashes what keeps a request on one replica: its session or, without
// one, its query. That keeps caches warm and pages repeatable.
func (v *View) session(params solr.Params) uint64 {
	if session := cmp.Or(params.Get(v.options.SessionParam), v.caller.Session); session != "" {
		return xxhash.Sum64String(session)
	}
	var sum uint64 // A sum does not depend on the order of the map.
	for name, values := range params {
		if variesBetweenPages(name) {
			continue
		}
		for _, value := range values {
			sum += mix(xxhash.Sum64String(name), xxhash.Sum64String(value))
		}
	}
	return sum
}

func variesBetweenPages(name string) bool {
	switch name {
	case "start", "rows", "cursorMark", "json", "json.offset", "json.limit", "NOW", "rid", "_":
		return true // The rest of a JSON request is in the parameters too.
	}
	return false
}

// mix combines two hashes with the finalizer of SplitMix64.
func mix(a, b uint64) uint64 {
	x := a + 0x9e3779b97f4a7c15*b
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Each of these draws a session's lot independently of the others.
const (
	lotForRollout = iota + 1
	lotForReplica
	lotForRegion
)

// lot is a session's number in [0, 1). A share takes the sessions below it, so
// one that grows never gives a session back, and all gateways agree.
func lot(session, purpose uint64) float64 { return float64(mix(session, purpose)>>11) / (1 << 53) }
