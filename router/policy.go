package router

import (
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Policy is what the operator has chosen for a collection. The zero Policy has
// every feature on.
type Policy struct {
	// DelegatedShare of the sessions is left to Solr.
	DelegatedShare                             float64
	NoStatistics, NoDedup, NoCaches, NoHedging bool
	// PartialFirst prefers a partial answer from here to a whole one from afar.
	PartialFirst bool
	// RoutedTogether are fields of which each value is on one shard only.
	RoutedTogether []string
}

// Policies has the policy of each collection or alias that has its own.
type Policies struct {
	Default Policy
	Named   map[string]Policy
}

// of lets whichever policy holds a feature back have its way.
func (p Policies) of(names string, collections []*cluster.Collection) Policy {
	if len(p.Named) == 0 {
		return p.Default
	}
	base, isNamed := p.Named[names]
	if !isNamed {
		base = p.Default
	}
	if len(collections) == 0 {
		return base
	}
	var all Policy
	if isNamed {
		all = base
	}
	for _, collection := range collections {
		own, found := p.Named[collection.Name]
		if !found {
			own = base
		}
		all = Policy{
			DelegatedShare: max(all.DelegatedShare, own.DelegatedShare),
			NoStatistics:   all.NoStatistics || own.NoStatistics,
			NoDedup:        all.NoDedup || own.NoDedup,
			NoCaches:       all.NoCaches || own.NoCaches,
			NoHedging:      all.NoHedging || own.NoHedging,
			PartialFirst:   all.PartialFirst || own.PartialFirst,
		}
		if all.RoutedTogether = base.RoutedTogether; len(collections) == 1 {
			all.RoutedTogether = slices.Concat(base.RoutedTogether, own.RoutedTogether)
		}
	}
	return all
}

// IsLeftToSolr reports whether the request's session is outside the share that
// is served natively.
func (v *View) IsLeftToSolr(params solr.Params) bool {
	return v.Policy.DelegatedShare > 0 && lot(v.session(params), lotForRollout) < v.Policy.DelegatedShare
}

// IsAllLeftToSolr is for requests that belong to no session, and must all be served alike.
func (v *View) IsAllLeftToSolr() bool { return v.Policy.DelegatedShare >= 1 }
