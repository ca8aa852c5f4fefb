package jsonfacet

import (
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
)

// wideList is how many values make a field wide, and how many more than the page a
// first list of such a field has.
const wideList = 300

// terms is a terms facet.
type terms struct {
	// Ranking proves the orders by descending count and by index.
	facet.Ranking
	field string
	rank  func(text string) (int64, error)
	// passed are the options that go to shards as they are.
	passed solr.Object
	offset int

	// sortKey is count, index or the key of sortMetric.
	sortKey    string
	sortMetric *metric
	descending bool

	missing, allBuckets, numBuckets bool

	schema        Schema
	isMultiValued bool
	// startsLean means that the first list is long, and has no more of the body than its order needs.
	startsLean bool
	// atRisk are the fields whose zeros a shard may lose.
	atRisk []string
}

// isListable leaves out UUIDs, which javabin spells in a way of its own here.
func isListable(field cluster.Field) bool {
	return facet.RankerOf(field) != nil && field.Class != "UUIDField"
}

func isText(field cluster.Field) bool { return strings.HasSuffix(field.Class, "TextField") }

func (p *parser) terms(o *options, b *body, nesting int) *terms {
	t := &terms{
		field: o.field(), missing: o.get("missing", false), allBuckets: o.get("allBuckets", false),
		numBuckets: o.get("numBuckets", false), passed: o.pick("prefix", "perSeg"),
	}
	// Streaming changes the shape of a shard's answer, and not what is in it.
	if method := o.get("method", "enum"); method != "enum" && method != "stream" {
		t.passed.Set("method", method)
	}
	o.pick("refine", "overrefine", "cacheDf")
	t.readSort(o, b)

	field, exists := p.schema.Field(t.field)
	t.rank, t.ListsOnly = facet.RankerOf(field), isText(field)
	t.schema, t.isMultiValued = p.schema, field.MultiValued || isText(field)
	o.require(exists && isListable(field))
	// Solr finds a bucket's documents by analysing its value again, which may find others.
	o.require(!t.ListsOnly || b.isBare() && !t.isByScore())
	// Solr lists the negative values of these backwards.
	o.require(!field.MultiValued || field.Class != "FloatPointField" && field.Class != "DoublePointField")

	limit, offset := o.get[int64]("limit", 10), o.get[int64]("offset", 0)
	t.MinCount = o.get[int64]("mincount", 1)
	o.require(offset >= 0 && offset < facet.Unlimited && t.MinCount >= 0 && t.MinCount < facet.Unlimited)
	switch t.offset = int(offset); {
	case limit < 0 || limit >= facet.Unlimited-offset:
		t.Wanted = facet.Unlimited
	case limit > 0:
		t.Wanted = int(offset + limit)
	}
	spare := int64(t.Wanted/2 + 10)
	if nesting == 0 && t.leanIsAll(b) {
		spare = int64(t.Wanted + 50) // Such buckets cost little beside the round that they may save.
		if t.numBuckets {
			spare = maxDistinct + 1
		}
	}
	// A short list of many values seldom proves the page, and most of its bodies,
	// which cost a query each, are wasted.
	if nesting == 0 && t.ByCount && t.Wanted != facet.Unlimited && !t.missing && !t.allBuckets && p.schema.IsWide(t.field) {
		t.startsLean, spare = true, max(spare, int64(t.Wanted/2+wideList))
		// Without a limit, a shard takes the metrics of all buckets in one pass.
		if p.schema.HasFewHits() && len(b.facets) == 0 && !t.isMultiValued && t.MinCount > 0 {
			t.startsLean, spare = false, facet.Unlimited
		}
	}
	spare = max(spare, min(o.get[int64]("overrequest", 0), facet.Unlimited))
	t.Depth = int(min(int64(t.Wanted)+spare, facet.Unlimited))
	t.atRisk = t.fieldsAtRisk(field, b)
	return t
}

func (t *terms) readSort(o *options, b *body) {
	name, direction := "count", ""
	switch sort := o.get[any]("sort", name).(type) {
	case string:
		name = sort
		for _, word := range []string{"asc", "desc"} {
			if before, found := strings.CutSuffix(sort, " "+word); found {
				name, direction = before, word
			}
		}
	case solr.Object:
		if o.require(len(sort) == 1); len(sort) == 1 {
			name, direction = sort[0].Name, solr.Text(sort[0].Value)
		}
		o.require(direction == "asc" || direction == "desc")
	default:
		o.require(false)
	}
	t.sortKey, t.descending = name, direction == "desc" || direction == "" && name != "index"
	t.ByCount = name == "count" && t.descending
	if name == "count" || name == "index" {
		return
	}
	i := slices.IndexFunc(b.metrics, func(m *metric) bool { return m.name == name })
	if o.require(i >= 0 && !b.metrics[i].sortsBadly); i >= 0 {
		t.sortMetric, t.sortKey = b.metrics[i], b.metrics[i].key
	}
}

// isByScore picks the orders that Ranking cannot prove.
func (t *terms) isByScore() bool { return !t.ByCount && t.sortKey != "index" }

// lean is the least of a body that puts buckets in order.
func (t *terms) lean() solr.Object {
	if t.sortMetric == nil {
		return nil
	}
	return solr.Object{{Name: t.sortKey, Value: t.sortMetric.text}}
}

func (t *terms) leanIsAll(b *body) bool { return len(b.metrics)+len(b.facets) == len(t.lean()) }

func (t *terms) firstLimit() int {
	if t.numBuckets || t.isByScore() && t.Wanted > 0 {
		return t.Depth
	}
	return t.First(1).Limit
}

func (t *terms) first() solr.Object {
	options := t.list(t.firstLimit())
	if t.missing {
		options.Set("missing", true)
	}
	if t.allBuckets {
		options.Set("allBuckets", true)
	}
	return options
}

// listedFrom is the mincount of any list. A shard heeds none above 1.
func (t *terms) listedFrom() int64 { return min(t.MinCount, 1) }

func (t *terms) list(limit int) solr.Object {
	direction := " asc"
	if t.descending {
		direction = " desc"
	}
	order := solr.Object{{Name: "mincount", Value: t.listedFrom()}, {Name: "sort", Value: t.sortKey + direction}}
	return slices.Concat(facet.TermsFacet(t.field, limit), order, t.passed)
}

func (t *terms) byName(value any) solr.Object { return facet.ValueFacet(t.field, solr.Text(value)) }

// termOf returns a term whose ascending order is the facet's among equals.
func (t *terms) termOf(value any) (facet.Term, error) {
	text := solr.Text(value)
	rank, err := t.rank(text)
	if err != nil {
		return facet.Term{}, ErrUnsupported
	}
	if t.sortKey != "index" || !t.descending {
		return facet.Term{Rank: rank, Text: text}, nil
	}
	// UTF-8 has no byte 0xff, which leaves that to put a prefix after what extends it.
	mirrored := []byte(text)
	for i, c := range mirrored {
		mirrored[i] = 0xfe - c
	}
	return facet.Term{Rank: ^rank, Text: string(mirrored) + "\xff"}, nil
}
