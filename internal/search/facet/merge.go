package facet

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// Result is the facets by what the shards have said so far.
type Result struct {
	Section any
	Proved  bool
	// Next has the questions for each shard, or is nil if there are none left.
	Next []Questions
}

// ask returns where to add a shard's questions.
func (r *Result) ask(shard, of int) *Questions {
	if r.Next == nil {
		r.Next = make([]Questions, of)
	}
	return &r.Next[shard]
}

// Merge sums the counts of the shards that have answered.
func (r *Request) Merge(shards []*Counts) (Result, error) {
	queries := make(solr.Object, len(r.queryKeys))
	for i, key := range r.queryKeys {
		var sum int64
		for _, shard := range shards {
			sum += shard.queries[i]
		}
		queries[i] = countEntry(key, sum)
	}

	result := Result{Proved: true}
	fields := make(solr.Object, len(r.fields))
	tallies := make([]*Tally, len(shards))
	for i := range r.fields {
		var missing int64
		for s, shard := range shards {
			tallies[s] = &shard.tallies[i]
			missing += shard.missing[i]
		}
		f := &r.fields[i]
		standing := f.standing(tallies)
		fields[i] = solr.Entry{Name: f.key, Value: f.page(standing.Top, missing)}
		result.Proved = result.Proved && standing.Proved
		for s, ask := range standing.Asks {
			result.ask(s, len(shards)).add(i, ask)
		}
	}
	ranges, rangesErr := r.mergeRanges(shards)
	intervals, intervalsErr := r.mergeIntervals(shards)
	section := solr.Object{
		{Name: "facet_queries", Value: queries},
		{Name: "facet_fields", Value: fields},
		{Name: "facet_ranges", Value: ranges},
		{Name: "facet_intervals", Value: intervals},
		{Name: "facet_heatmaps", Value: solr.Object{}},
	}
	if r.pivots != nil {
		section.Set("facet_pivot", r.mergePivots(shards, &result))
	}
	result.Section = section
	return result, errors.Join(rangesErr, intervalsErr)
}

func (f *field) standing(tallies []*Tally) Standing {
	if f.listed == nil {
		return f.Merge(tallies)
	}
	buckets := make([]Bucket, len(f.listed))
	for i, text := range f.listed {
		buckets[i].Text = text
		for _, t := range tallies {
			buckets[i].Count += t.counts[buckets[i].Term]
		}
	}
	if f.ByCount {
		slices.SortStableFunc(buckets, func(a, b Bucket) int { return cmp.Compare(b.Count, a.Count) })
	}
	return Standing{Top: buckets, Proved: true}
}

func (f *field) page(top []Bucket, missing int64) solr.NamedList {
	top = top[min(f.offset, len(top)):]
	page := make(solr.NamedList, 0, len(top)+1)
	for _, bucket := range top {
		page = append(page, countEntry(bucket.Text, bucket.Count))
	}
	if f.missing {
		page = append(page, countEntry(solr.NoName, missing))
	}
	return page
}

// countEntry has a count as an int, like one core, unless it is beyond any core.
func countEntry(name string, count int64) solr.Entry {
	if count > math.MaxInt32 {
		return solr.Entry{Name: name, Value: count}
	}
	return solr.Entry{Name: name, Value: int32(count)}
}
