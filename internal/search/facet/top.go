package facet

import (
	"cmp"
	"math"
	"strings"
)

// The budget of a proof, for one facet on one shard.
const (
	// deeperValues is how much longer than the first a deeper list may be.
	deeperValues = 5000
	// spareRefinements is how many values beyond the wanted ones may be counted
	// by name in one round.
	spareRefinements = 1000
	refinementRounds = 3
)

// minDepth costs a shard far less than a second request, which a list of that length often spares.
const minDepth = 100

// CostByName is about how many values a shard lists in the time that it counts one by name.
const CostByName = 20

// Unlimited is the length of a list that holds every value.
const Unlimited = math.MaxInt32

// Term is a value of a field. The index orders terms by Rank, which is 0 for
// text, and then by their bytes.
type Term struct {
	Rank int64
	Text string
}

func (t Term) compare(other Term) int {
	if t.Rank != other.Rank {
		return cmp.Compare(t.Rank, other.Rank)
	}
	return strings.Compare(t.Text, other.Text)
}

// Bucket is a term and how many documents have it.
type Bucket struct {
	Term
	Count int64
}

// Ranking describes the list that one index would give. It works out what to
// ask of shards until their answers prove that list, and knows nothing of how
// they are asked.
type Ranking struct {
	// ByCount puts higher counts first. Ties, or else all, are in index order.
	ByCount bool
	// Wanted is the length of the list, with any offset.
	Wanted   int
	MinCount int64
	// Depth is how many terms each shard lists at first: at least Wanted.
	Depth int
	// Exists caps each count at 1.
	Exists bool
	// ListsOnly means that a shard cannot count a term by name.
	ListsOnly bool
}

// List asks a shard for its first Limit terms that have at least MinCount.
type List struct {
	Limit    int
	MinCount int64
}

// Ask is what one shard is asked next: a deeper list, the counts of some
// terms, or nothing.
type Ask struct {
	Deeper *List
	Terms  []Term
}

// Tally is what one shard has said of one facet.
type Tally struct {
	// Most, unless 0, is how many terms with documents the shard can have.
	Most int64

	counts map[Term]int64
	// asked is the latest list. It was cut if there may be more after last.
	asked       List
	cut         bool
	last        Bucket
	refinements int
}

// Listed records a shard's answer to a List.
func (t *Tally) Listed(asked List, buckets []Bucket) {
	if t.counts == nil {
		t.counts = make(map[Term]int64, len(buckets))
	}
	for _, bucket := range buckets {
		t.counts[bucket.Term] = bucket.Count
	}
	t.asked, t.cut = asked, len(buckets) > 0 && len(buckets) >= asked.Limit
	if t.cut {
		t.last = buckets[len(buckets)-1]
	}
}

// Counted records a shard's answer to the Terms of an Ask.
func (t *Tally) Counted(buckets []Bucket) {
	t.refinements++
	for _, bucket := range buckets {
		t.counts[bucket.Term] = bucket.Count
	}
}

// Close takes the shard to have nothing but what it has said.
func (t *Tally) Close() { t.asked, t.cut = List{}, false }

// floor is the highest count that the latest list skipped.
func (t *Tally) floor() int64 { return max(t.asked.MinCount-1, 0) }

// tiesAreOrdered reports whether a term with the count of the last was left out
// only if it sorts after it. Some of Solr's methods break ties as UTF-16, which
// differs from the index from U+E000 on.
func (t *Tally) tiesAreOrdered() bool {
	return !strings.ContainsFunc(t.last.Text, func(c rune) bool { return c >= 0xe000 })
}

// First is the list that each of so many shards is asked for first.
func (r Ranking) First(shards int) List {
	switch {
	case r.MinCount <= 0:
		return List{Limit: r.firstLimit()}
	case r.ByCount || r.ListsOnly || r.Wanted == Unlimited:
		return List{Limit: r.firstLimit(), MinCount: 1}
	}
	// A term that reaches MinCount has its share of it on some shard. Without
	// this, rare terms would fill the list.
	return List{Limit: r.firstLimit(), MinCount: divideUp(r.MinCount, shards)}
}

func (r Ranking) firstLimit() int {
	if r.needsNoProof() {
		return r.Wanted
	}
	return r.Depth
}

// needsNoProof holds when whatever is ahead of a term on a shard that counts
// it is ahead of it overall, so that each shard's first Wanted are enough.
func (r Ranking) needsNoProof() bool {
	return r.Wanted == 0 || r.Wanted == Unlimited || r.Exists || !r.ByCount && r.MinCount <= 1
}

func divideUp(n int64, by int) int64 { return (n + int64(by) - 1) / int64(by) }

func (r Ranking) compare(a, b Bucket) int {
	if r.ByCount && a.Count != b.Count {
		return cmp.Compare(b.Count, a.Count)
	}
	return a.compare(b.Term)
}

// Standing is where a proof stands.
type Standing struct {
	// Top is the list by what is known so far.
	Top    []Bucket
	Proved bool
	// Asks has one for each tally. It is nil once Top is proved or the budget spent.
	Asks []Ask
}

// Merge sums the shards' tallies. Top is proved when its counts are whole and
// no other term, whether or not any shard has named it, could enter it.
func (r Ranking) Merge(tallies []*Tally) Standing {
	p := newProof(r, tallies)
	standing := Standing{Top: p.top}
	if r.needsNoProof() || p.open == 0 {
		standing.Proved = true
		return standing
	}
	candidates, unseenCouldWin := p.seen, p.unseenCouldWin()
	if unseenCouldWin {
		if standing.Asks = p.goDeeper(); standing.Asks != nil {
			return standing
		}
		candidates = p.top // No proof is to be had, but the counts shown can be right.
	}
	var settled bool
	standing.Asks, settled = p.refine(candidates)
	p.preferLists(standing.Asks)
	standing.Proved = settled && !unseenCouldWin
	return standing
}
