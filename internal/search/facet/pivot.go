package facet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

const (
	pivotMinCount = "facet.pivot.mincount"
	maxLevels     = 16
)

// pivot is a tree in which the values below each branch are ranked as a field's are.
type pivot struct {
	steering
	levels []level
	// inJSON means that it is asked for as JSON facets, which it can be if it fitsJSON.
	fitsJSON, inJSON bool
}

type level struct {
	field
	// shown is the least count of a value that is shown. Solr reads it from the
	// request alone, and applies it after it has ranked by MinCount.
	shown int64
}

func (r *Request) addPivot(s steering, o *options, schema Schema) error {
	p := pivot{steering: s, fitsJSON: true}
	names := solr.SplitList(s.name, ',')
	if len(names) == 0 || len(names) > maxLevels || slices.ContainsFunc([]string{"stats", "query", "range", "fpt"}, o.local.Has) {
		return Unsupported(pivotParam)
	}
	for _, name := range names {
		described, _ := schema.Field(name)
		o.prefix = perFieldPrefix(name)
		fromRequest := options{request: o.request, prefix: o.prefix}
		l := level{
			name: name, perField: []string{"facet.limit", "facet.offset", "facet.sort", pivotMinCount},
			shown: int64(fromRequest.int(pivotMinCount, 1)),
		}
		if err := cmp.Or(l.readOptions(o, described, int64(o.int(pivotMinCount, 1))), fromRequest.err); err != nil {
			return err
		}
		if l.rank == nil || l.ListsOnly || l.Exists || described.Class == "UUIDField" || !fitsLocalParams(name) {
			return Unsupported(pivotParam)
		}
		p.fitsJSON = p.fitsJSON && l.fitsJSON(o)
		p.levels, r.Replaced = append(p.levels, l), append(r.Replaced, o.prefix+pivotMinCount)
	}
	r.pivots = append(r.pivots, p)
	return nil
}

// step leads from a branch to the one below: by a value, or by having none.
type step struct {
	Term
	isMissing bool
}

// branch is what one shard has said of the values below one path.
type branch struct {
	// isListed is false while only counts by name have been asked for, or nothing.
	isListed bool
	tally    Tally
	missing  int64
	// values are as Solr types them. Strings may be left out.
	values map[Term]any
	below  map[step]*branch
}

func (b *branch) child(s step) *branch {
	if b.below[s] == nil {
		if b.below == nil {
			b.below = map[step]*branch{}
		}
		b.below[s] = &branch{}
	}
	return b.below[s]
}

// pivotQuestion is one facet.pivot of a shard request. It asks for the counts at
// the ends of some paths, and for the lists below them down to so many levels.
type pivotQuestion struct {
	pivot, levels int
	// paths are all of one length. Without any, the question starts at the root.
	paths [][]step
	// deeper, if set, is the list wanted at the last level.
	deeper List
}

func (q *pivotQuestion) depth() int {
	if q.paths == nil {
		return 0
	}
	return len(q.paths[0])
}

// starts returns the paths, or else the empty one.
func (q *pivotQuestion) starts() [][]step {
	if q.paths == nil {
		return [][]step{nil}
	}
	return q.paths
}

func (r *Request) listAt(q *pivotQuestion, depth int) List {
	if depth == q.levels-1 && q.deeper != (List{}) {
		return q.deeper
	}
	return r.pivots[q.pivot].levels[depth].First(r.shards)
}

func pivotKey(i int) string { return "_pivot" + strconv.Itoa(i) }

func (r *Request) writePivots(questions []pivotQuestion, params solr.Params) {
	delete(params, pivotParam)
	for i := range questions {
		q, key := &questions[i], pivotKey(i)
		if r.isJSON(q) {
			continue
		}
		p := &r.pivots[q.pivot]
		local := []string{"{!key=" + key + " v=$" + key}
		names := make([]string, q.levels)
		// A field can be at two levels, and then the last has its way.
		for depth, l := range slices.Backward(p.levels[:q.levels]) {
			names[depth] = l.name
			local = append(local, l.listOptions(r.listAt(q, depth), l.ByCount, pivotMinCount))
			params.Set(perFieldPrefix(l.name)+pivotMinCount, "0") // Or a path with few documents would get no answer.
		}
		params.Set(key, joinTexts(names))
		if q.paths != nil {
			local = append(local, " fpt="+key)
			params.Set("fpt"+key, encodePaths(q.paths)...)
		}
		params.Add(pivotParam, strings.Join(local, "")+p.tail)
	}
}

func encodePaths(paths [][]step) []string {
	encoded := make([]string, len(paths))
	for i, path := range paths {
		texts := make([]string, len(path))
		for depth, s := range path {
			if texts[depth] = "~" + s.Text; s.isMissing {
				texts[depth] = "^"
			}
		}
		encoded[i] = joinTexts(texts)
	}
	return encoded
}

func (r *Request) readPivots(questions []pivotQuestion, reply solr.Object, counts *Counts) error {
	// There is an answer for each path, and those that a handler appends follow.
	answers := solr.Entries(solr.Entries(reply.Get(Section)).Get("facet_pivot"))
	for i := range questions {
		q := &questions[i]
		if r.isJSON(q) {
			continue
		}
		for range q.starts() {
			if len(answers) == 0 || answers[0].Name != pivotKey(i) {
				return errMismatch
			}
			if err := r.readBranch(q, 0, answers[0].Value, counts.pivots[q.pivot]); err != nil {
				return err
			}
			answers = answers[1:]
		}
	}
	return nil
}

func (r *Request) readBranch(q *pivotQuestion, depth int, answer any, b *branch) error {
	entries, _ := answer.([]any)
	buckets := make([]Bucket, 0, len(entries))
	if b.values == nil {
		b.values = make(map[Term]any, len(entries))
	}
	for _, item := range entries {
		entry := solr.Entries(item)
		count, err := countOf(solr.Entry{Value: entry.Get("count")})
		if err != nil {
			return err
		}
		value := entry.Get("value")
		s := step{isMissing: value == nil}
		if s.isMissing {
			b.missing = count
		} else {
			s.Text = solr.Text(value)
			if s.Rank, err = r.pivots[q.pivot].levels[depth].rank(s.Text); err != nil {
				return Unsupported(pivotParam)
			}
			buckets, b.values[s.Term] = append(buckets, Bucket{s.Term, count}), value
		}
		if depth+1 < q.levels {
			if err := r.readBranch(q, depth+1, entry.Get("pivot"), b.child(s)); err != nil {
				return err
			}
		}
	}
	r.record(q, depth, buckets, b)
	return nil
}

// record takes a list, or on the way to one the count of a step.
func (r *Request) record(q *pivotQuestion, depth int, buckets []Bucket, b *branch) {
	if depth >= q.depth() {
		b.isListed = true
		b.tally.Listed(r.listAt(q, depth), buckets)
	} else if b.isListed {
		for _, bucket := range buckets {
			b.tally.counts[bucket.Term] = bucket.Count
		}
	}
}
