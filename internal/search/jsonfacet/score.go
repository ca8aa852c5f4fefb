package jsonfacet

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
)

// The budget of a proof by score, for one facet on one shard.
const (
	deeperValues     = 5000
	spareRefinements = 1000
	refinementRounds = 4
)

// contender is a term with what is known of its sort value.
type contender struct {
	facet.Bucket
	value any
}

// sortValue is the metric, or else the count, over the given parts.
func (n *termsNode) sortValue(parts []solr.Object) (value any, isExact bool) {
	if n.sortMetric != nil {
		return n.sortMetric.over(parts)
	}
	var count int64
	for _, part := range parts {
		count += countOf(part)
	}
	return count, true
}

// score turns a sort value into a number that is higher for the earlier bucket.
func (n *termsNode) score(value any, unknown float64) float64 {
	var score float64
	switch v := value.(type) {
	case float64, int64:
		score = double(v)
	case time.Time:
		score = float64(v.UnixMilli())
	default:
		return unknown
	}
	switch {
	case math.IsNaN(score):
		return unknown
	case n.descending:
		return score
	}
	return -score
}

func (n *termsNode) reach() reach {
	if n.sortMetric == nil {
		return withinTheirSum
	}
	return n.sortMetric.reach
}

// raise returns the best score that a term can have if, beside what gave it
// known, it is on a shard where it scores at most ceiling.
func (n *termsNode) raise(known, ceiling float64) float64 {
	switch n.reach() {
	case withinTheirSum:
		return known + max(ceiling, 0)
	case amongThem:
		return max(known, ceiling)
	case anywhere:
	}
	return math.Inf(1)
}

func (n *termsNode) contenders() ([]contender, error) {
	parts := make(map[facet.Term][]solr.Object, len(n.values))
	for _, l := range n.shards {
		for term, known := range l.parts {
			parts[term] = append(parts[term], known.Object)
		}
	}
	all := make([]contender, 0, len(parts))
	for term, known := range parts {
		c := contender{Term: term}
		for _, part := range known {
			c.Count += countOf(part)
		}
		var isExact bool
		if c.value, isExact = n.sortValue(known); !isExact {
			return nil, ErrUnsupported
		}
		all = append(all, c)
	}
	slices.SortFunc(all, func(a, b contender) int {
		order := compareValues(a.value, b.value)
		if n.descending {
			order = -order
		}
		return cmp.Or(order, cmp.Compare(a.Rank, b.Rank), strings.Compare(a.Text, b.Text))
	})
	return all, nil
}

// mergeByScore is Ranking.Merge for the order of a metric or of ascending counts.
// The last bucket of a list that was cut bounds what that shard has left out.
func (n *termsNode) mergeByScore() (standing facet.Standing, err error) {
	if n.Wanted == 0 {
		return facet.Standing{Proved: true}, nil
	}
	all, err := n.contenders()
	if err != nil {
		return standing, err
	}
	// Only a term that may reach bar can enter the top.
	bar, inTop := math.Inf(-1), map[facet.Term]bool{}
	for _, c := range all {
		if c.Count < n.MinCount {
			continue
		}
		if standing.Top, inTop[c.Term] = append(standing.Top, c.Bucket), true; len(standing.Top) == n.Wanted {
			bar = n.score(c.value, bar)
			break
		}
	}
	ceilings, unseenCouldWin := n.ceilings(bar)
	asks, isAsking := make([]facet.Ask, len(n.shards)), false
	limit := min(n.Depth, facet.Unlimited-deeperValues) + deeperValues
	for shard, l := range n.shards {
		if unseenCouldWin && l.cut && l.limit < limit {
			asks[shard].Deeper, standing.Asks = &facet.List{Limit: limit}, asks
		}
	}
	if standing.Asks != nil {
		return standing, nil
	}
	if slices.ContainsFunc(n.shards, func(l *listing) bool { return l.refinements > 0 }) {
		bar = n.firmBar(all, ceilings)
	}
	doubtful := 0
	for _, c := range all {
		best, silent := n.bestCase(c, ceilings)
		// If no proof is to be had, the buckets shown can still be right.
		if len(silent) == 0 || !inTop[c.Term] && (unseenCouldWin || best < bar) {
			continue
		}
		if doubtful++; doubtful-spareRefinements > n.Wanted {
			break
		}
		for _, shard := range silent {
			if n.shards[shard].refinements < refinementRounds {
				asks[shard].Terms, isAsking = append(asks[shard].Terms, c.Term), true
			}
		}
	}
	if isAsking {
		standing.Asks = asks
	}
	standing.Proved = doubtful == 0 && !unseenCouldWin
	return standing, nil
}

// firmBar goes by complete terms alone. The top's own bar can sink as its terms
// are completed, which would bring others into doubt round after round.
func (n *termsNode) firmBar(all []contender, ceilings []float64) float64 {
	complete := 0
	for _, c := range all {
		if _, silent := n.bestCase(c, ceilings); silent != nil || c.Count < n.MinCount {
			continue
		}
		if complete++; complete == n.Wanted {
			return n.score(c.value, math.Inf(-1))
		}
	}
	return math.Inf(-1)
}

// ceilings returns the score of the last bucket of each list that was cut.
func (n *termsNode) ceilings(bar float64) (ceilings []float64, unseenCouldWin bool) {
	best, isAnyCut := math.Inf(-1), false
	if n.reach() == withinTheirSum {
		best = 0
	}
	ceilings = make([]float64, len(n.shards))
	highest := math.Inf(-1)
	for shard, l := range n.shards {
		if l.cut {
			value, _ := n.sortValue([]solr.Object{l.last})
			ceilings[shard], isAnyCut = n.score(value, math.Inf(1)), true
			best, highest = n.raise(best, ceilings[shard]), max(highest, ceilings[shard])
		}
	}
	if n.reach() == withinTheirSum && highest < 0 {
		best = highest // It is on one shard at least.
	}
	return ceilings, isAnyCut && best >= bar
}

// bestCase returns a term's highest possible score, and the shards that may hide some of it.
func (n *termsNode) bestCase(c contender, ceilings []float64) (best float64, silent []int) {
	best = n.score(c.value, math.Inf(1))
	for shard, l := range n.shards {
		if !l.cut {
			continue
		}
		if _, isNamed := l.parts[c.Term]; !isNamed {
			best, silent = n.raise(best, ceilings[shard]), append(silent, shard)
		}
	}
	return best, silent
}
