package facet

import (
	"cmp"
	"math"
	"slices"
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
	standing.Proved = settled && !unseenCouldWin
	return standing
}

// proof is one look at the tallies.
type proof struct {
	Ranking
	tallies []*Tally
	// open counts the shards that may have documents for terms they have not named.
	open int
	// seen has each named term with the sum of its known counts, in order.
	seen, top []Bucket
}

func newProof(r Ranking, tallies []*Tally) *proof {
	p := &proof{Ranking: r, tallies: tallies}
	longest := 0
	for _, t := range tallies {
		longest = max(longest, len(t.counts))
	}
	places := make(map[Term]int, longest)
	p.seen = make([]Bucket, 0, longest)
	for _, t := range tallies {
		if p.ceiling(t) > 0 {
			p.open++
		}
		for term, count := range t.counts {
			place, known := places[term]
			if !known {
				place = len(p.seen)
				places[term], p.seen = place, append(p.seen, Bucket{Term: term})
			}
			if p.seen[place].Count += count; r.Exists {
				p.seen[place].Count = min(p.seen[place].Count, 1)
			}
		}
	}
	slices.SortFunc(p.seen, r.compare)
	for _, bucket := range p.seen {
		if len(p.top) < r.Wanted && bucket.Count >= r.MinCount {
			p.top = append(p.top, bucket)
		}
	}
	return p
}

// unbounded is above any count, since a core has fewer than 2^31 documents.
const unbounded = 1 << 31

// ceiling is the highest count that a shard may have for a term it has not named.
func (p *proof) ceiling(t *Tally) int64 {
	switch {
	case !t.cut:
		return t.floor()
	case p.ByCount:
		return t.last.Count
	}
	return unbounded
}

// hidden is how many documents a shard may have for a term beyond what it has said.
func (p *proof) hidden(t *Tally, term Term) int64 {
	ceiling := p.ceiling(t)
	if ceiling == 0 {
		return 0
	}
	switch _, named := t.counts[term]; {
	case named:
		return 0
	case !t.cut || term.compare(t.last.Term) > 0 || p.ByCount && !t.tiesAreOrdered():
		return ceiling
	case p.ByCount:
		return ceiling - 1 // With as many as the last, it would have come before it.
	}
	return t.floor()
}

// bar returns the bucket that a newcomer would have to push out.
func (p *proof) bar() (last Bucket, isFull bool) {
	if len(p.top) < p.Wanted {
		return Bucket{}, false
	}
	return p.top[len(p.top)-1], true
}

func (p *proof) wouldEnter(bucket Bucket) bool {
	bar, isFull := p.bar()
	return bucket.Count >= p.MinCount && (!isFull || p.compare(bucket, bar) <= 0)
}

// endsEarly reports whether a list in index order was cut before the bar.
func (p *proof) endsEarly(t *Tally) bool {
	bar, isFull := p.bar()
	return t.cut && (!isFull || t.last.compare(bar.Term) < 0)
}

func (p *proof) unseenCouldWin() bool {
	if !p.ByCount {
		return slices.ContainsFunc(p.tallies, p.endsEarly)
	}
	var best int64
	winsTies := true
	for _, t := range p.tallies {
		best += p.ceiling(t)
		// To reach the ceiling of a list that was cut, it must sort after its last.
		winsTies = winsTies && (!t.cut || t.last.Count == 0 || p.endsEarly(t) || !t.tiesAreOrdered())
	}
	bar, isFull := p.bar()
	return best >= p.MinCount && (!isFull || best > bar.Count || best == bar.Count && winsTies)
}

// goDeeper asks for lists after which no unseen term can win, unless the
// budget cuts them short. It returns nil if no shard can tell more.
func (p *proof) goDeeper() (asks []Ask) {
	// Ceilings that add up to less than the bar would do. Half of that leaves
	// far fewer terms in doubt afterwards.
	bar, _ := p.bar()
	threshold := divideUp(max(bar.Count, p.MinCount, 1), 2*p.open)
	if p.ListsOnly {
		threshold = 1
	}
	for i, t := range p.tallies {
		switch {
		case p.ByCount && p.ceiling(t) >= threshold:
			p.askDeeper(&asks, i, threshold)
		case !p.ByCount && p.endsEarly(t):
			p.askDeeper(&asks, i, t.asked.MinCount)
		}
	}
	return asks
}

func (p *proof) askDeeper(asks *[]Ask, shard int, minCount int64) {
	limit := min(p.Depth+deeperValues, Unlimited)
	if t := p.tallies[shard]; !t.cut || t.asked.Limit < limit {
		p.ask(asks, shard).Deeper = &List{Limit: limit, MinCount: minCount}
	}
}

func (p *proof) ask(asks *[]Ask, shard int) *Ask {
	if *asks == nil {
		*asks = make([]Ask, len(p.tallies))
	}
	return &(*asks)[shard]
}

// refine asks for the missing counts of the candidates that could be in the
// top, the likeliest first. They are settled if none is missing.
func (p *proof) refine(candidates []Bucket) (asks []Ask, settled bool) {
	ceilings, named := int64(0), make(map[Term]int64, len(candidates))
	for _, t := range p.tallies {
		if ceiling := p.ceiling(t); ceiling > 0 {
			ceilings += ceiling
			for term := range t.counts {
				named[term] += ceiling
			}
		}
	}
	doubtful := 0
	for _, bucket := range candidates {
		// Ruling most out here keeps the work from growing with terms times shards.
		slack := ceilings - named[bucket.Term]
		if slack == 0 || !p.wouldEnter(Bucket{bucket.Term, bucket.Count + slack}) || !p.isInDoubt(bucket) {
			continue
		}
		if doubtful++; doubtful > p.Wanted+spareRefinements {
			break
		}
		for i, t := range p.tallies {
			switch {
			case p.hidden(t, bucket.Term) == 0:
			case p.ListsOnly:
				p.askDeeper(&asks, i, 1)
			case t.refinements < refinementRounds:
				ask := p.ask(&asks, i)
				ask.Terms = append(ask.Terms, bucket.Term)
			}
		}
	}
	return asks, doubtful == 0
}

func (p *proof) isInDoubt(bucket Bucket) bool {
	best := bucket
	for _, t := range p.tallies {
		best.Count += p.hidden(t, bucket.Term)
	}
	return best.Count > bucket.Count && p.wouldEnter(best)
}
