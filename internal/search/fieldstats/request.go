// Package fieldstats merges the work of Solr's stats component into what one core
// would answer. Shards get the caller's parameters, and with isShard answer with
// what each statistic is made from. It does no I/O.
package fieldstats

import (
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
)

// Section is the name of the statistics in a reply.
const Section = "stats"

const (
	fieldParam = "stats.field"
	facetParam = "stats.facet"
	maxFields  = 500

	errField = facet.Unsupported(fieldParam)
)

// Each type of value has its statistics, in the order of a reply.
var (
	ofAny     = []string{"min", "max", "count", "missing", "distinctValues", "countDistinct"}
	ofNumbers = slices.Concat(ofAny, []string{"sum", "sumOfSquares", "mean", "stddev"})
	ofDates   = slices.Concat(ofAny, []string{"sum", "mean", "sumOfSquares", "stddev"})
)

// Request is the parsed stats.field parameters.
type Request struct {
	// Functions are all that shards will evaluate for it.
	Functions []string

	fields []field
}

type field struct {
	key    string
	wanted []string
	isDate bool
}

// Parse reads a request's effective parameters. An error other than
// facet.Unsupported means that Solr will refuse them.
func Parse(params solr.Params, schema facet.Schema) (*Request, error) {
	for name := range params {
		if name == facetParam || strings.HasPrefix(name, "f.") && strings.HasSuffix(name, "."+facetParam) {
			return nil, facet.Unsupported(facetParam)
		}
	}
	if len(params[fieldParam]) > maxFields {
		return nil, errField
	}
	r, texts := &Request{}, map[string]string{}
	for _, text := range params[fieldParam] {
		f, err := r.parseField(text, params, schema)
		if err != nil {
			return nil, err
		}
		if earlier, isTaken := texts[f.key]; !isTaken {
			r.fields, texts[f.key] = append(r.fields, f), text
		} else if earlier != text {
			return nil, errField
		}
	}
	return r, nil
}

var (
	// fieldCall matches the functions that Solr takes for the field itself.
	fieldCall = regexp.MustCompile(`^\s*(?:field\(\s*['"]?([^\s'"(),$]+)['"]?\s*\)|([^\s'"(),$]+))\s*$`)
	otherCall = regexp.MustCompile(`^\s*(\w+)\(`)
)

func (r *Request) parseField(text string, params solr.Params, schema facet.Schema) (f field, err error) {
	local, name, err := solr.LocalParams(text, params)
	if err != nil {
		return f, err
	}
	if local.Has("v") {
		name = local.Get("v")
	}
	if f.key = name; local.Has("key") {
		f.key = local.Get("key")
	}
	// Sketches differ with the order of their input, and other parsers give scores.
	parser := local.Get("type")
	if local.Has("percentiles") || local.Has("cardinality") || parser != "" && parser != "func" {
		return f, errField
	}
	available := ofNumbers
	if call := otherCall.FindStringSubmatch(name); parser == "func" && call != nil && call[1] != "field" {
		r.Functions, name = append(r.Functions, name), ""
	} else {
		if match := fieldCall.FindStringSubmatch(name); parser == "func" && match != nil {
			name = match[1] + match[2]
		}
		declared, _ := schema.Field(name)
		if available, f.isDate = availableFor(declared); available == nil {
			return f, errField
		}
	}
	f.wanted, err = wanted(available, local, params, name)
	return f, err
}

func availableFor(f cluster.Field) (names []string, isDate bool) {
	switch f.Class {
	case "IntPointField", "LongPointField", "FloatPointField", "DoublePointField",
		"TrieIntField", "TrieLongField", "TrieFloatField", "TrieDoubleField":
		return ofNumbers, false
	case "DatePointField", "TrieDateField":
		return ofDates, true
	case "StrField", "EnumFieldType":
		return ofAny, false
	}
	return nil, false
}

// wanted returns the statistics that local parameters name, or else Solr's defaults.
func wanted(available []string, local, params solr.Params, fieldName string) (names []string, err error) {
	flag := func(from solr.Params, name string, absent bool) bool {
		on, flagErr := from.Bool(name, absent)
		if flagErr != nil {
			err = flagErr
		}
		return on
	}
	distinct := flag(params, "stats.calcdistinct", false)
	if fieldName != "" {
		distinct = flag(params, "f."+fieldName+".stats.calcdistinct", distinct)
	}
	distinct = flag(local, "calcdistinct", distinct)
	defaults := !slices.ContainsFunc(ofNumbers, local.Has) && !flag(local, "calcdistinct", false)
	for _, name := range available {
		absent := defaults
		if name == "distinctValues" || name == "countDistinct" {
			absent = distinct
		}
		if flag(local, name, absent) {
			names = append(names, name)
		}
	}
	return names, err
}
