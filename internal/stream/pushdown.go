package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// maxExact is where a double, in which facets add up, starts to skip integers.
const maxExact = 1 << 53

// bucketLimits has, by the number of fields, how many values of each a shard may
// list. With more, facets take more memory than the stream and save little time.
var bucketLimits = map[int]int{1: 10_000, 2: 100}

var (
	integerClasses = []string{"IntPointField", "LongPointField"}
	bucketClasses  = append([]string{"StrField", "BoolField", "DatePointField"}, integerClasses...)
	listedClasses  = append([]string{"FloatPointField", "DoublePointField"}, bucketClasses...)

	errNotTheSame = errors.New("facets would not give the same tuples")
)

// pushDown has the shards work out a rollup over a search as a JSON facet.
type pushDown struct {
	*source
	rollup  *rollup
	handler string
	request string
	// isSummed is false for each of the rollup's fields that is only counted.
	isSummed []bool
}

// group is one run of the rollup.
type group struct {
	// first has the fields that the rollup is over.
	first   export.Tuple
	tuples  int64
	tallies []tally
}

// planPushDown returns nil unless facets can give the very same tuples. Floats
// cannot: their sum depends on the order.
func (p *planner) planPushDown(from *node, r *rollup) *pushDown {
	s := from.plain
	if s == nil || !from.isSortedBy(r.over) || bucketLimits[len(r.over)] == 0 || slices.Contains(r.over, s.configs[0].Schema.UniqueKey) {
		return nil
	}
	d := &pushDown{source: s, rollup: r, handler: s.configs[0].PlainHandler()}
	listed := splitFields(s.params.Get("fl"))
	if len(listed) > maxListed {
		return nil
	}
	isOf := func(name string, classes []string) bool {
		f, agree := s.field(name)
		return agree && f.DocValues && !f.MultiValued && slices.Contains(classes, f.Class) && slices.Contains(listed, name)
	}
	for _, name := range listed {
		// The export itself must be one that would have worked.
		if !isOf(name, listedClasses) || slices.Contains(r.over, name) && !isOf(name, bucketClasses) {
			return nil
		}
	}
	for _, name := range r.fields {
		isSummed := slices.ContainsFunc(r.metrics, func(m metric) bool { return m.field == name && m.function != "count" })
		if !isOf(name, listedClasses) || isSummed && !isOf(name, integerClasses) || strings.ContainsFunc(name, isOddInFunction) {
			return nil
		}
		d.isSummed = append(d.isSummed, isSummed)
	}
	params := d.searchParams()
	if params == nil {
		return nil
	}
	params.Set("json.facet", "{"+d.facet(0)+"}")
	d.request = params.Encode()
	return d
}

func isOddInFunction(r rune) bool { return !solr.IsNameChar(r) || r == '$' }

// noField takes the place of a default df that /export lacks, since an empty one is an error.
const noField = "solrgate.none"

var (
	// shaping are what Solr's own parser reads, with the values that it assumes.
	shaping = solr.Params{"defType": {"lucene"}, "df": {noField}, "q.op": {"OR"}, "sow": {"false"}, "TZ": {"UTC"}}
	// carried are the other parameters of a plain search.
	carried = []string{"q", "fq", "NOW", "qf", "mm"}
	ignored = []string{"fl", "sort", "rows", "rq", "distrib", "wt", "indent", "echoParams", "partitionKeys", "shards.preference"}
)

// searchParams make a search handler match what /export would, whatever the
// defaults of either. They are nil if that is not certain.
func (d *pushDown) searchParams() solr.Params {
	params := cluster.NeutralParams()
	maps.Copy(params, shaping)
	maps.Copy(params, solr.Params{"wt": {"javabin"}, "rows": {"0"}, "sort": {""}, "fl": d.rollup.over[:1], "NOW": d.params["NOW"]})
	for name, values := range d.effective {
		if shaping.Has(name) || slices.Contains(carried, name) {
			params[name] = values
		} else if !slices.Contains(ignored, name) {
			return nil
		}
	}
	if _, isCaught := d.configs[0].Schema.Field(noField); isCaught && params.Get("df") == noField {
		delete(params, "df") // A dynamic field takes any name.
	}
	// Any other parser could read any parameter.
	isLucene := params.Get("defType") == "lucene" && !params.Mention("{!") && !params.Mention("_val_") && !params.Mention("_query_")
	for _, config := range d.configs {
		if d.handler == "" || config.PlainHandler() != d.handler || !config.IsExportPlain() || d.params.Has("rq") ||
			!maps.EqualFunc(config.Export.Apply(nil), d.configs[0].Export.Apply(nil), slices.Equal) {
			return nil
		}
		for name, values := range config.Handlers[d.handler].Apply(params) {
			isOurs := params.Has(name)
			if isOurs && !slices.Equal(values, params[name]) || !isOurs && (!isLucene || name == "df" || strings.HasPrefix(name, "json") && name != "json.nl" || strings.HasSuffix(name, "Allowed")) {
				return nil
			}
		}
	}
	return params
}

// facet returns the members of a bucket at that depth.
func (d *pushDown) facet(depth int) string {
	over := d.rollup.over
	if depth < len(over) {
		return fmt.Sprintf(`by:{type:terms,field:%q,limit:%d,sort:"index asc",missing:true,facet:{%s}}`, over[depth], bucketLimits[len(over)]+1, d.facet(depth+1))
	}
	var members []string
	for i, field := range d.rollup.fields {
		var functions []string
		if slices.ContainsFunc(d.rollup.metrics, func(m metric) bool { return m.field == field && m.function == "count" }) {
			functions = append(functions, "countvals")
		}
		if d.isSummed[i] {
			functions = append(functions, "sum", "min", "max")
		}
		for _, function := range functions {
			members = append(members, fmt.Sprintf(`%s%d:"%[1]s(%[3]s)"`, function, i, field))
		}
	}
	return strings.Join(members, ",")
}

// open returns false after any trouble, which the export then meets and reports.
func (d *pushDown) open() (tuples export.Tuples, isSame bool) {
	var groups map[string]*group
	if d.withoutStaleCopies(func(targets []router.Target, filter func(int) string) (err error) {
		groups, err = d.ask(targets, filter)
		return err
	}) != nil {
		return nil, false
	}
	found := &replay{run: d.run}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		g := groups[key]
		d.rollup.begin(&g.first)
		h, err := d.hold("rollup", d.rollup.finish(g.tallies, g.tuples), nil)
		if err != nil {
			d.drop(found.tuples...)
			return nil, false
		}
		found.tuples = append(found.tuples, h)
	}
	d.answer.IsPushedDown = true
	return found, true
}

// ask returns the groups by their keys in the order of /export.
func (d *pushDown) ask(targets []router.Target, filter func(int) string) (map[string]*group, error) {
	round := router.Round[solr.Object]{Phase: "rollup", Handler: d.handler, Read: func(reply solr.Object) (solr.Object, error) {
		facets := solr.Entries(reply.Get("facets"))
		if facets.Get("count") == nil || solr.Entries(reply.Get("responseHeader")).Get("partialResults") != nil {
			return nil, errors.New("the reply's facets are missing or partial")
		}
		return facets, nil
	}}
	for i, target := range targets {
		round.Calls = append(round.Calls, router.Call{Target: target, Params: d.request + filter(i)})
	}
	ctx, cancel := context.WithTimeout(d.ctx, d.Timeout)
	defer cancel()
	keyer, _ := export.IndexOrder(d.configs[0].Schema, d.sort[:len(d.rollup.over)])
	groups := map[string]*group{}
	for i, result := range d.view.Scatter(ctx, round) {
		if result.Err != nil {
			return nil, result.Err
		}
		targets[i] = targets[i].StartingWith(result.Replica)
		if err := d.gather(groups, keyer, result.Value, nil); err != nil {
			return nil, err
		}
	}
	return groups, nil
}

// gather adds a bucket that has those values of the first fields.
func (d *pushDown) gather(groups map[string]*group, keyer export.Keyer, bucket solr.Object, values []any) error {
	over, count := d.rollup.over, numberOf(bucket.Get("count"))
	if count == 0 {
		return nil
	}
	if len(values) == len(over) {
		return d.add(groups, keyer, bucket, values)
	}
	facet := solr.Entries(bucket.Get("by"))
	buckets, _ := facet.Get("buckets").([]any)
	if len(buckets) > bucketLimits[len(over)] {
		return errNotTheSame
	}
	for _, item := range append(buckets, facet.Get("missing")) {
		inner := solr.Entries(item)
		count -= numberOf(inner.Get("count"))
		if err := d.gather(groups, keyer, inner, append(values, inner.Get("val"))); err != nil {
			return err
		}
	}
	if count != 0 {
		return errNotTheSame
	}
	return nil
}

func (d *pushDown) add(groups map[string]*group, keyer export.Keyer, bucket solr.Object, values []any) error {
	var first export.Tuple
	first.Reset()
	for i, value := range values {
		if value == "NULL" {
			return errNotTheSame // It is one run with the missing ones, if they are its neighbours.
		}
		if value != nil {
			m := memberOf(d.rollup.over[i], value)
			first.Add(export.Member{Name: m.Name, Value: m.Value})
		}
	}
	key, err := keyer(nil, &first)
	g := groups[string(key)]
	if g == nil {
		g = &group{first: first, tallies: slices.Repeat([]tally{emptyTally}, len(d.isSummed))}
		groups[string(key)] = g
	}
	// In an export, missing numbers and zeros are mixed, and cut each other's runs.
	if err != nil || !bytes.Equal(g.first.JSON(), first.JSON()) {
		return errNotTheSame
	}
	count := numberOf(bucket.Get("count"))
	g.tuples += int64(count)
	for i, isSummed := range d.isSummed {
		of := func(function string) float64 { return numberOf(bucket.Get(function + strconv.Itoa(i))) }
		t := &g.tallies[i]
		if t.values += int64(of("countvals")); !isSummed || bucket.Get("min"+strconv.Itoa(i)) == nil {
			continue
		}
		if isExact := count*max(math.Abs(of("min")), math.Abs(of("max"))) < maxExact; !isExact {
			return errNotTheSame
		}
		t.longSum, t.longMin, t.longMax = t.longSum+int64(of("sum")), min(t.longMin, int64(of("min"))), max(t.longMax, int64(of("max")))
	}
	return nil
}

func numberOf(value any) float64 {
	f, _ := strconv.ParseFloat(solr.Text(value), 64) // What a facet leaves out is 0.
	return f
}
