// Package facet merges Solr's classic facets over shards into what one index
// would count. It says what to ask and reads the answers, but does no I/O.
//
// Ranking proves the top of a list of terms, for any kind of facet. Request
// speaks the parameters and replies of Solr's classic facets.
package facet

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Limits on a request, past which it is left to Solr.
const (
	maxFields     = 500
	maxQueries    = 5000
	maxNameLength = 1000
)

// Unsupported is the error for something that cannot be merged exactly. It is
// the name of a parameter of Solr's, never text from the request.
type Unsupported string

func (u Unsupported) Error() string { return string(u) + " cannot be merged" }

const (
	fieldParam    = "facet.field"
	queryParam    = "facet.query"
	rangeParam    = "facet.range"
	intervalParam = "facet.interval"
	pivotParam    = "facet.pivot"
	groupParam    = "group.facet"
)

// Schema looks up a collection's fields.
type Schema interface {
	Field(name string) (field cluster.Field, exists bool)
}

// Request is the facets of a search.
type Request struct {
	shards    int
	queryKeys []string
	fields    []field
	ranges    []rangeFacet
	intervals []string
	pivots    []pivot
	// Overruling are per-field parameters that no local parameter can outrank,
	// so they must not reach a shard.
	Overruling []string
	// Replaced are the parameters that shards get the gateway's own values of.
	Replaced []string
}

// steering is what it takes to put the gateway's options before the caller's in
// one facet's text. Of a repeated local parameter the first counts, and local
// parameters outrank a handler's invariants.
type steering struct {
	name, key string
	// tail is the caller's text from within its local parameters on.
	tail string
	// perField are the options that the caller gave as f.NAME.OPTION.
	perField []string
}

// field is one facet.field, or one level of a pivot.
type field struct {
	Ranking
	steering
	rank    ranker
	offset  int
	missing bool
	// isPlainString is for a string with docValues, and isMultiValued for text too.
	isPlainString, isMultiValued bool
	// isDepthGiven means that the caller has chosen the length of the first lists.
	isDepthGiven bool
	// excluded has the tags of the filters that do not apply.
	excluded string
	// listed are the caller's own terms, which are counted and not ranked.
	listed []string
}

// Parse reads the effective parameters of a search of several shards. An error
// other than Unsupported means that Solr will refuse them.
func Parse(params solr.Params, schema Schema, shards int) (*Request, error) {
	if params.Has("facet.heatmap") {
		return nil, Unsupported("facet.heatmap")
	}
	r := &Request{shards: shards, Replaced: []string{fieldParam, rangeParam, pivotParam}}
	for _, kind := range []struct {
		param string
		most  int
		add   func(steering, *options, Schema) error
	}{
		{queryParam, maxQueries, r.addQuery}, {fieldParam, maxFields, r.addField}, {rangeParam, maxFields, r.addRange},
		{intervalParam, maxFields, r.addInterval}, {pivotParam, maxFields, r.addPivot},
	} {
		texts := distinct(params[kind.param])
		if len(texts) > kind.most {
			return nil, Unsupported(kind.param)
		}
		for _, text := range texts {
			local, rest, err := solr.LocalParams(text, params)
			if err != nil {
				return nil, err
			}
			s := steering{name: valueOr(local, "v", rest), tail: "}" + text}
			if local != nil {
				s.tail = " " + strings.TrimPrefix(text, "{!")
			}
			o := &options{local: local, request: params}
			switch s.key = valueOr(local, "key", s.name); {
			case kind.param == queryParam:
				s.key = valueOr(local, "key", text)
			case len(s.name) > maxNameLength:
				return nil, Unsupported(kind.param)
			default:
				o.prefix = perFieldPrefix(s.name)
			}
			if o.bool(groupParam, false) {
				return nil, Unsupported(groupParam)
			}
			if err := cmp.Or(kind.add(s, o, schema), o.err); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func (r *Request) addQuery(s steering, _ *options, _ Schema) error {
	r.queryKeys = append(r.queryKeys, s.key)
	return nil
}

// distinct drops repeats, as Solr does.
func distinct(values []string) (kept []string) {
	seen := make(map[string]bool, len(values))
	for _, value := range values {
		if !seen[value] {
			seen[value], kept = true, append(kept, value)
		}
	}
	return kept
}

func valueOr(params solr.Params, name, absent string) string {
	if params.Has(name) {
		return params.Get(name)
	}
	return absent
}

func (r *Request) addField(s steering, o *options, schema Schema) error {
	f := field{steering: s}
	described, _ := schema.Field(f.name)
	minCount := int64(o.int("facet.mincount", 0))
	if !o.has("facet.mincount") && !o.bool("facet.zeros", true) {
		minCount = 1
	}
	if o.local.Has("terms") {
		f.listed, f.ByCount = solr.SplitList(o.local.Get("terms"), ','), o.text("facet.sort") == "count"
		if o.text("facet.sort") == "index" {
			slices.SortFunc(f.listed, func(a, b string) int { return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) })
		}
		if f.listed == nil {
			return Unsupported(fieldParam)
		}
	} else if err := f.readOptions(o, described, minCount); err != nil {
		return err
	} else if f.rank == nil {
		return Unsupported(fieldParam)
	} else if !f.isDepthGiven {
		f.Depth = max(f.Depth, minDepth)
	}
	r.steer(&f.steering, o, "facet.limit", "facet.offset", "facet.mincount", "facet.sort")
	r.fields = append(r.fields, f)
	return nil
}

// steer notes in which form the options must be given to outrank the caller's.
func (r *Request) steer(s *steering, o *options, options ...string) {
	for _, option := range options {
		switch name := o.prefix + option; {
		case !o.local.Has(name) && !o.request.Has(name):
		case !fitsLocalParams(name):
			r.Overruling = append(r.Overruling, name)
		default:
			s.perField = append(s.perField, option)
		}
	}
}

func fitsLocalParams(name string) bool {
	return !strings.ContainsFunc(name, func(c rune) bool { return c != '.' && !solr.IsNameChar(c) })
}

func (f *field) readOptions(o *options, schema cluster.Field, minCount int64) error {
	limit := o.int("facet.limit", 100)
	f.rank, f.MinCount = rankerOf(schema), minCount
	f.isPlainString, f.isMultiValued = schema.Class == "StrField" && schema.DocValues, schema.MultiValued || strings.HasSuffix(schema.Class, "TextField")
	f.isDepthGiven, f.excluded = o.has("facet.overrequest.ratio") || o.has("facet.overrequest.count"), o.local.Get("ex")
	f.offset = o.int("facet.offset", 0)
	f.missing = o.bool("facet.missing", false)
	f.Exists = o.bool("facet.exists", false)
	if f.ByCount = limit > 0; o.has("facet.sort") {
		f.ByCount = o.text("facet.sort") == "count" || o.text("facet.sort") == "true"
	}
	isPoint := strings.HasSuffix(schema.Class, "PointField")
	if isPoint {
		f.MinCount = max(f.MinCount, 1) // Solr cannot list their zeros, and logs a warning if asked to.
	}
	// It is listed by its whole values, but counted by name in its tokens.
	f.ListsOnly = schema.Class == "SortableTextField"

	if limit < 0 {
		f.Wanted = Unlimited
	} else if limit > 0 {
		f.Wanted = min(f.offset+limit, Unlimited)
	}
	depth := float64(f.Wanted)*o.float("facet.overrequest.ratio", 1.5) + float64(o.int("facet.overrequest.count", 10))
	if f.Depth = f.Wanted; depth > float64(f.Wanted) {
		f.Depth = int(min(depth, Unlimited))
	}

	switch {
	case o.text("facet.method") == "uif" && !isPoint &&
		(schema.Class != "StrField" && schema.Class != "TextField" || slices.ContainsFunc(termFilters, o.has)):
		// It ignores these filters and spells other types its own way, and whether
		// a shard uses it depends on the mincount that it is sent.
		return Unsupported("facet.method")
	case f.offset < 0, f.Exists && f.MinCount > 1:
		return errors.New("a facet's options are out of range")
	}
	return o.err
}

var termFilters = []string{"facet.contains", "facet.matches", "facet.excludeTerms"}
