package jsonfacet

import (
	"github.com/solrgate/solrgate/internal/search/facet"
	"github.com/solrgate/solrgate/internal/solr"
)

// query is a query facet. Without q it is its whole domain.
type query struct{ q any }

func (p *parser) query(o *options) query {
	q := o.get("q", o.get[any]("query", nil))
	_, isText := q.(string)
	o.require(isText || q == nil)
	p.noteQueries(q)
	return query{q}
}

func (q query) first() solr.Object { return facet.QueryFacet(q.q) }

type queryNode struct {
	*definition
	bucket *bucket
}

func (query) start(d *definition, in *bucket, parts []solr.Object) (node, error) {
	b, err := in.merge.newBucket(d.body, parts)
	return queryNode{d, b}, err
}

func (n queryNode) ask(at *place) error {
	return n.bucket.ask(at.below(func() (solr.Object, finder) { return with(n.first(), n.domain, nil), itself }))
}

func (n queryNode) value(proved *bool) solr.Object { return n.bucket.appendTo(nil, proved) }
