// Package facet merges facet.field and facet.query over shards into what one
// index would count. It says what to ask and reads the answers, but does no I/O.
//
// Ranking proves the top of a list of terms, for any kind of facet. Request
// speaks the parameters and replies of Solr's classic facets.
package facet

import (
	"errors"
	"slices"
	"strings"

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
	fieldParam = "facet.field"
	queryParam = "facet.query"
	groupParam = "group.facet"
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
	// Overruling are per-field parameters that no local parameter can outrank,
	// so they must not reach a shard.
	Overruling []string
}

// field is one facet.field.
type field struct {
	Ranking
	name, key string
	// tail is the caller's text from within its local parameters on.
	tail string
	// perField are the options that the caller gave as f.NAME.OPTION.
	perField []string
	schema   cluster.Field
	rank     ranker
	offset   int
	missing  bool
}

// Parse reads the effective parameters of a search of so many shards. An error
// other than Unsupported means that Solr will refuse them.
func Parse(params solr.Params, schema Schema, shards int) (*Request, error) {
	for _, name := range []string{"facet.range", "facet.interval", "facet.pivot", "facet.heatmap"} {
		if params.Has(name) {
			return nil, Unsupported(name)
		}
	}
	r := &Request{shards: shards}
	queries, fields := distinct(params[queryParam]), distinct(params[fieldParam])
	if len(queries) > maxQueries {
		return nil, Unsupported(queryParam)
	}
	if len(fields) > maxFields {
		return nil, Unsupported(fieldParam)
	}
	for _, text := range queries {
		local, _, err := solr.LocalParams(text, params)
		if err != nil {
			return nil, err
		}
		o := options{local: local, request: params}
		if o.bool(groupParam, false) {
			return nil, Unsupported(groupParam)
		}
		r.queryKeys = append(r.queryKeys, valueOr(local, "key", text))
	}
	for _, text := range fields {
		if err := r.addField(text, params, schema); err != nil {
			return nil, err
		}
	}
	return r, nil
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

func (r *Request) addField(text string, params solr.Params, schema Schema) error {
	local, rest, err := solr.LocalParams(text, params)
	if err != nil {
		return err
	}
	f := field{name: valueOr(local, "v", rest), tail: "}" + text}
	if local != nil {
		f.tail = " " + strings.TrimPrefix(text, "{!")
	}
	f.key = valueOr(local, "key", f.name)
	f.schema, _ = schema.Field(f.name)
	if f.rank = rankerOf(f.schema); f.rank == nil || local.Has("terms") || len(f.name) > maxNameLength {
		return Unsupported(fieldParam)
	}
	o := &options{local: local, request: params, prefix: perFieldPrefix(f.name)}
	if err := f.readOptions(o); err != nil {
		return err
	}
	for _, option := range steered {
		switch name := o.prefix + option; {
		case !local.Has(name) && !params.Has(name):
		case strings.ContainsFunc(name, func(c rune) bool { return c != '.' && !solr.IsNameChar(c) }):
			r.Overruling = append(r.Overruling, name)
		default:
			f.perField = append(f.perField, option)
		}
	}
	r.fields = append(r.fields, f)
	return nil
}

func (f *field) readOptions(o *options) error {
	limit := o.int("facet.limit", 100)
	f.offset = o.int("facet.offset", 0)
	f.missing = o.bool("facet.missing", false)
	f.Exists = o.bool("facet.exists", false)
	if f.ByCount = limit > 0; o.has("facet.sort") {
		f.ByCount = o.text("facet.sort") == "count" || o.text("facet.sort") == "true"
	}
	if f.MinCount = int64(o.int("facet.mincount", 0)); !o.has("facet.mincount") && !o.bool("facet.zeros", true) {
		f.MinCount = 1
	}
	isPoint := strings.HasSuffix(f.schema.Class, "PointField")
	if isPoint {
		f.MinCount = max(f.MinCount, 1) // Solr cannot list their zeros, and logs a warning if asked to.
	}
	// It is listed by its whole values, but counted by name in its tokens.
	f.ListsOnly = f.schema.Class == "SortableTextField"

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
	case o.bool(groupParam, false):
		return Unsupported(groupParam)
	case o.text("facet.method") == "uif" && !isPoint &&
		(f.schema.Class != "StrField" && f.schema.Class != "TextField" || slices.ContainsFunc(termFilters, o.has)):
		// It ignores these filters and spells other types its own way, and whether
		// a shard uses it depends on the mincount that it is sent.
		return Unsupported("facet.method")
	case f.offset < 0, f.Exists && f.MinCount > 1:
		return errors.New("a facet's options are out of range")
	}
	return o.err
}

var termFilters = []string{"facet.contains", "facet.matches", "facet.excludeTerms"}
