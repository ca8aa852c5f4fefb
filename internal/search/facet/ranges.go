package facet

import (
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// Every shard cuts a range or a set of intervals into the same buckets, so these
// are summed by their places and need no proof.

type rangeFacet struct {
	steering
	minCount int64
}

func (r *Request) addRange(s steering, o *options, schema Schema) error {
	schema.Field(s.name) // Collections must agree about it.
	r.steer(&s, o, "facet.mincount")
	r.ranges = append(r.ranges, rangeFacet{s, int64(o.int("facet.mincount", 0))})
	return nil
}

func (r *Request) addInterval(s steering, _ *options, schema Schema) error {
	schema.Field(s.name)
	r.intervals = append(r.intervals, s.key)
	return nil
}

func (r *Request) writeRanges(params solr.Params) {
	if r.ranges == nil {
		return
	}
	texts := make([]string, len(r.ranges))
	for i, f := range r.ranges {
		texts[i] = "{!" + f.option("facet.mincount", "0") + f.tail
	}
	params.Set(rangeParam, texts...)
}

func (r *Request) mergeRanges(shards []*Counts) (solr.Object, error) {
	merged := solr.Object{}
	if len(shards) == 0 {
		return merged, nil
	}
	for i, f := range r.ranges {
		of := func(shard *Counts) solr.Object { return solr.Entries(shard.ranges[i].Value) }
		counts, err := sumByPlace(shards, func(shard *Counts) solr.Object { return solr.Entries(of(shard).Get("counts")) })
		if err != nil {
			return nil, err
		}
		whole := slices.Clone(of(shards[0]))
		whole.Set("counts", solr.NamedList(slices.DeleteFunc(counts, func(bucket solr.Entry) bool {
			count, fits := bucket.Value.(int32)
			return fits && int64(count) < f.minCount
		})))
		others, err := sumByPlace(shards, func(shard *Counts) solr.Object {
			return slices.DeleteFunc(slices.Clone(of(shard)), func(e solr.Entry) bool { return e.Name != "before" && e.Name != "after" && e.Name != "between" })
		})
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			whole.Set(other.Name, other.Value)
		}
		merged = append(merged, solr.Entry{Name: f.key, Value: whole})
	}
	return merged, nil
}

func (r *Request) mergeIntervals(shards []*Counts) (solr.Object, error) {
	merged := solr.Object{}
	for i, key := range r.intervals {
		counts, err := sumByPlace(shards, func(shard *Counts) solr.Object { return solr.Entries(shard.intervals[i].Value) })
		if err != nil {
			return nil, err
		}
		merged = append(merged, solr.Entry{Name: key, Value: counts})
	}
	return merged, nil
}

func sumByPlace(shards []*Counts, bucketsOf func(*Counts) solr.Object) (solr.Object, error) {
	var first solr.Object
	var sums []int64
	for s, shard := range shards {
		buckets := bucketsOf(shard)
		if s == 0 {
			first, sums = buckets, make([]int64, len(buckets))
		}
		if len(buckets) != len(first) {
			return nil, errMismatch
		}
		for i, bucket := range buckets {
			count, err := countOf(bucket)
			if err != nil || bucket.Name != first[i].Name {
				return nil, errMismatch
			}
			sums[i] += count
		}
	}
	summed := make(solr.Object, len(first))
	for i := range first {
		summed[i] = countEntry(first[i].Name, sums[i])
	}
	return summed, nil
}
