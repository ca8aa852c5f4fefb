package jsonfacet

import (
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// options reads a facet's options, and keeps the first failure for the end.
type options struct {
	given solr.Object
	read  []string
	err   error
}

func (o *options) get[T any](name string, absent T) T {
	o.read = append(o.read, name)
	value := o.given.Get(name)
	if value == nil {
		return absent
	}
	typed, isRight := value.(T)
	o.require(isRight)
	return typed
}

// pick returns those of the named options that are given, for shards to check.
func (o *options) pick(names ...string) (picked solr.Object) {
	for _, name := range names {
		if value := o.get[any](name, nil); value != nil {
			picked = append(picked, solr.Entry{Name: name, Value: value})
		}
	}
	return picked
}

func (o *options) field() string { return o.get("field", o.get("f", "")) }

func (o *options) require(holds bool) {
	if !holds {
		o.err = ErrUnsupported
	}
}

// finish refuses an option that nobody has read, since it may mean something to Solr.
func (o *options) finish() error {
	for _, entry := range o.given {
		o.require(slices.Contains(o.read, entry.Name))
	}
	return o.err
}
