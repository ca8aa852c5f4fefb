package jsonfacet

import (
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// ranges is a range facet. Shards work its bounds out, all alike, and list every
// bucket whatever the mincount.
type ranges struct {
	options  solr.Object
	minCount int64
}

var otherRanges = []string{"before", "after", "between"}

func readRange(o *options) *ranges {
	r := &ranges{minCount: o.get[int64]("mincount", 0)}
	r.options = append(solr.Object{{Name: "type", Value: "range"}, {Name: "field", Value: o.field()}},
		o.pick("start", "end", "gap", "hardend", "include", "other", "ranges")...)
	o.pick("refine")
	hasGap := r.options.Get("start") != nil && r.options.Get("end") != nil && r.options.Get("gap") != nil
	o.require(o.field() != "" && (hasGap || r.options.Get("ranges") != nil))
	return r
}

func (r *ranges) first() solr.Object { return r.options }

type rangeNode struct {
	*ranges
	domain solr.Object
	labels []any
	// buckets has nil for one below the mincount, and others for one not asked for.
	buckets, others []*bucket
}

func nth(i int) finder {
	return func(answer solr.Object) solr.Object {
		if list := bucketsOf(answer); i < len(list) {
			return solr.Entries(list[i])
		}
		return nil
	}
}

func (r *ranges) start(d *definition, in *bucket, parts []solr.Object) (node, error) {
	n := &rangeNode{ranges: r, domain: d.domain, others: make([]*bucket, len(otherRanges))}
	var model solr.Object
	for _, part := range parts {
		if model == nil {
			model = part
		} else if part != nil && len(bucketsOf(part)) != len(bucketsOf(model)) {
			return nil, errMismatch
		}
	}
	for i, item := range bucketsOf(model) {
		b, err := in.merge.newBucket(d.body, each(parts, nth(i)))
		if err != nil {
			return nil, err
		}
		if b.count < r.minCount {
			b = nil
		}
		n.labels, n.buckets = append(n.labels, solr.Entries(item).Get("val")), append(n.buckets, b)
	}
	for i, name := range otherRanges {
		if model.Get(name) == nil {
			continue
		}
		var err error
		if n.others[i], err = in.merge.newBucket(d.body, each(parts, named(name))); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (n *rangeNode) ask(at *place) error {
	at = at.changedTo(n.domain)
	for i, b := range slices.Concat(n.buckets, n.others) {
		if b == nil {
			continue
		}
		if err := b.ask(at.below(func() (solr.Object, finder) { return n.wayTo(i) })); err != nil {
			return err
		}
	}
	return nil
}

// wayTo narrows the facet to as few buckets as keep the bounds of one. The
// other ranges are numbered after the buckets.
func (n *rangeNode) wayTo(i int) (solr.Object, finder) {
	narrow := slices.Clone(n.options)
	if i >= len(n.buckets) {
		name := otherRanges[i-len(n.buckets)]
		narrow.Set("other", name)
		return narrow, named(name)
	}
	narrow.Delete("other")
	if listed, _ := narrow.Get("ranges").([]any); i < len(listed) {
		narrow.Set("ranges", listed[i:i+1])
		return narrow, nth(0)
	}
	from, to := i, i+1
	if narrow.Get("include") != nil {
		from, to = max(i-1, 0), i+2 // Its neighbours keep it from becoming an edge.
	}
	narrow.Set("start", solr.Text(n.labels[from]))
	if to < len(n.labels) {
		narrow.Set("end", solr.Text(n.labels[to]))
	}
	return narrow, nth(i - from)
}

func (n *rangeNode) value(proved *bool) solr.Object {
	list := make([]any, 0, len(n.buckets))
	for i, b := range n.buckets {
		if b != nil {
			list = append(list, b.appendTo(solr.Object{{Name: "val", Value: n.labels[i]}}, proved))
		}
	}
	out := solr.Object{{Name: "buckets", Value: list}}
	for i, b := range n.others {
		if b != nil {
			out.Set(otherRanges[i], b.appendTo(nil, proved))
		}
	}
	return out
}
