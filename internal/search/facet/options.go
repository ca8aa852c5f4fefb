package facet

import (
	"errors"
	"strconv"

	"github.com/solrgate/solrgate/internal/solr"
)

// options reads the options of one facet, and gathers their errors.
type options struct {
	local, request solr.Params
	// prefix starts the options of the facet's field.
	prefix string
	err    error
}

func perFieldPrefix(field string) string { return "f." + field + "." }

// find returns where Solr would read an option. The field's own form counts
// most, even in the request against a plain local parameter.
func (o *options) find(option string) (solr.Params, string) {
	for _, name := range []string{o.prefix + option, option} {
		for _, params := range []solr.Params{o.local, o.request} {
			if params.Has(name) {
				return params, name
			}
		}
	}
	return nil, option
}

func (o *options) has(option string) bool {
	params, _ := o.find(option)
	return params != nil
}

func (o *options) text(option string) string {
	params, name := o.find(option)
	return params.Get(name)
}

func (o *options) int(option string, absent int) int {
	params, name := o.find(option)
	n, err := params.Int(name, absent)
	o.err = errors.Join(o.err, err)
	return n
}

func (o *options) bool(option string, absent bool) bool {
	params, name := o.find(option)
	on, err := params.Bool(name, absent)
	o.err = errors.Join(o.err, err)
	return on
}

func (o *options) float(option string, absent float64) float64 {
	if !o.has(option) {
		return absent
	}
	f, err := strconv.ParseFloat(o.text(option), 64)
	o.err = errors.Join(o.err, err)
	return f
}
