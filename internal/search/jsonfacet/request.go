// Package jsonfacet merges Solr's JSON facets into what one core would answer.
// It writes the shards' requests and reads their replies, and does no I/O.
//
// Shards are sent the facets under keys of the gateway's own. A later round is
// written in the same language, with query facets that narrow the domain to the
// bucket in question: Solr's own refinement protocol cannot ask for a longer list.
package jsonfacet

import (
	"errors"
	"slices"
	"strconv"

	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
)

// ErrUnsupported is for whatever Solr must answer, or refuse, itself.
var ErrUnsupported error = facet.Unsupported(facet.JSONParam)

var errMismatch = errors.New(facet.JSONSection + " does not match the request")

// The limits of a request.
const (
	maxItems   = 2000
	maxNesting = 10
)

// Request is a parsed json.facet.
type Request struct {
	// Queries and Functions are all that shards will evaluate for it.
	Queries, Functions []string

	root *body
}

// body is what each bucket of a facet holds beside its count.
type body struct {
	metrics []*metric
	facets  []*definition
	// processEmpty is the caller's wish to have it worked out for no documents too.
	processEmpty bool
	// needsEmpty means that a shard with no documents in a bucket may still add to it.
	needsEmpty bool
	// forShards is the body as shards are sent it.
	forShards solr.Object
}

func (b *body) isBare() bool { return len(b.metrics)+len(b.facets) == 0 }

// definition is one facet.
type definition struct {
	// name is the caller's, and key the shards'.
	name, key string
	domain    solr.Object
	// widens means that it, or a facet below it, can have documents that its parent lacks.
	widens bool
	*body
	kind
}

// kind is what sets query, range and terms facets apart.
type kind interface {
	// first returns the options of a shard's first request, less domain and body.
	first() solr.Object
	// start merges the shards' answers to that, within a bucket. A shard may have none.
	start(d *definition, in *bucket, parts []solr.Object) (node, error)
}

// with completes a facet's options for a shard.
func with(options, domain, body solr.Object) solr.Object {
	options = slices.Clip(options)
	if domain != nil {
		options = append(options, solr.Entry{Name: "domain", Value: domain})
	}
	if len(body) > 0 {
		options = append(options, solr.Entry{Name: "facet", Value: body})
	}
	return options
}

// Schema looks fields up, and remembers those that have many values.
type Schema interface {
	facet.Schema
	IsWide(field string) bool
	NoteWide(field string)
	// HasFewHits reports whether all the search's values cost less to list than a round.
	HasFewHits() bool
}

type parser struct {
	*Request
	params    solr.Params
	schema    Schema
	uniqueKey string
	items     int
}

// Parse reads the facets of a JSON request. Its only error is ErrUnsupported.
func Parse(facets solr.Object, params solr.Params, schema Schema, uniqueKey string) (*Request, error) {
	p := parser{Request: &Request{}, params: params, schema: schema, uniqueKey: uniqueKey}
	var err error
	if p.root, err = p.body(facets, 0); err != nil {
		return nil, err
	}
	return p.Request, nil
}

func (p *parser) body(entries solr.Object, nesting int) (*body, error) {
	if p.items += len(entries); p.items > maxItems || nesting > maxNesting {
		return nil, ErrUnsupported
	}
	b := &body{}
	for i, entry := range entries {
		key := "k" + strconv.Itoa(i)
		var err error
		switch typeName, arguments := typeOf(entry.Value); {
		case entry.Name == "processEmpty":
			o := options{given: entries}
			b.processEmpty, err = o.get(entry.Name, false), o.err
		case typeName == "func":
			err = p.addMetric(b, entry.Name, key, arguments)
		default:
			err = p.addFacet(b, &definition{name: entry.Name, key: key}, typeName, arguments, nesting)
		}
		if err != nil {
			return nil, err
		}
	}
	if b.needsEmpty = b.needsEmpty || b.processEmpty; b.needsEmpty {
		b.forShards = append(b.forShards, facet.ProcessEmpty)
	}
	return b, nil
}

// typeOf reads "FUNCTION", {TYPE: ARGUMENTS} and {type: TYPE, ...}.
func typeOf(value any) (name string, arguments any) {
	object, isObject := value.(solr.Object)
	switch {
	case !isObject:
		return "func", value
	case len(object) == 1:
		return object[0].Name, object[0].Value
	}
	name, _ = object.Get("type").(string)
	return name, object
}

func (p *parser) addFacet(parent *body, d *definition, typeName string, arguments any, nesting int) (err error) {
	o := &options{read: []string{"type"}}
	switch given := arguments.(type) {
	case solr.Object:
		o.given = given
	case string:
		o.given = solr.Object{{Name: "field", Value: given}}
		if typeName == "query" {
			o.given[0].Name = "q"
		}
	default:
		return ErrUnsupported
	}
	if d.body, err = p.body(o.get[solr.Object]("facet", nil), nesting+1); err != nil {
		return err
	}
	p.readDomain(d, o)
	switch typeName {
	case "query":
		d.kind = p.query(o)
	case "range":
		d.kind = readRange(o)
	case "terms", "field":
		t := p.terms(o, d.body, nesting)
		d.kind, parent.needsEmpty = t, parent.needsEmpty || t.MinCount == 0
	default:
		return ErrUnsupported
	}
	if err := o.finish(); err != nil {
		return err
	}
	first := d.forShards
	if t, isTerms := d.kind.(*terms); isTerms && t.startsLean {
		first = t.lean()
	}
	parent.facets = append(parent.facets, d)
	parent.needsEmpty = parent.needsEmpty || d.widens || d.needsEmpty
	parent.forShards = append(parent.forShards, solr.Entry{Name: d.key, Value: with(d.first(), d.domain, first)})
	return nil
}

// readDomain refuses query, join and graph. They reach past the filter for stale
// copies, and a join finds only what is on the same shard.
func (p *parser) readDomain(d *definition, o *options) {
	domain := options{given: o.get[solr.Object]("domain", nil)}
	d.domain = domain.pick("excludeTags", "blockParent", "blockChildren", "filter")
	if tags := o.pick("excludeTags"); d.domain.Get("excludeTags") == nil {
		d.domain = append(d.domain, tags...)
	}
	d.widens = d.domain.Get("excludeTags") != nil || slices.ContainsFunc(d.facets, func(sub *definition) bool { return sub.widens })
	o.require(domain.finish() == nil)
	for _, entry := range d.domain {
		p.noteQueries(entry.Value)
	}
}

// noteQueries takes a query, {param: NAME}, or a list of those.
func (p *parser) noteQueries(value any) {
	switch v := value.(type) {
	case string:
		p.Queries = append(p.Queries, v)
	case solr.Object:
		p.Queries = append(p.Queries, p.params[solr.Text(v.Get("param"))]...)
	case []any:
		for _, item := range v {
			p.noteQueries(item)
		}
	}
}
