package direct

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stored"
)

const idsPerGet = 1000

// SearchAll returns all that a search of one core finds, in the order of the index
// and from one request. It asks again if there are more than expected.
func (c Client) SearchAll(ctx context.Context, replica *cluster.Replica, handler string, params solr.Params, expected int) ([]solr.Object, error) {
	params = params.Clone()
	params.Set("sort", "_docid_ asc")
	for rows := int64(expected); ; {
		params.Set("rows", strconv.FormatInt(rows, 10))
		docs, total, err := c.documents(ctx, replica, handler, params)
		if err != nil || total == int64(len(docs)) {
			return docs, err
		}
		if total <= rows {
			return nil, fmt.Errorf("%s gave %d documents of %d", replica.URL, len(docs), total)
		}
		rows = 2 * total
	}
}

// Get returns one core's copies of the ids by real-time get, which sees writes
// that no commit has followed, and leaves out anonymous children.
func (c Client) Get(ctx context.Context, replica *cluster.Replica, ids []string, fields ...string) (found []solr.Object, err error) {
	for chunk := range slices.Chunk(ids, idsPerGet) {
		docs, _, err := c.documents(ctx, replica, "/get", solr.Params{
			"ids": {solr.JoinList(chunk)}, "fl": fields, "fq": {""}, "distrib": {"false"}, "expandMacros": {"false"}, "indent": {"off"},
		})
		if err != nil {
			return nil, err
		}
		found = append(found, docs...)
	}
	return found, nil
}

// documents returns those of one reply, and its numFound.
func (c Client) documents(ctx context.Context, replica *cluster.Replica, handler string, params solr.Params) (docs []solr.Object, total int64, err error) {
	reply, err := c.Call(ctx, replica, Form(handler, params))
	if err != nil {
		return nil, 0, err
	}
	response := solr.Entries(reply.Get("response"))
	total, hasTotal := response.Get("numFound").(int64)
	list, hasList := response.Get("docs").([]any)
	if !hasTotal || !hasList || solr.Entries(reply.Get("responseHeader")).Get("partialResults") == true {
		return nil, 0, fmt.Errorf("%s%s: the reply has no whole list of documents", replica.URL, handler)
	}
	for _, doc := range list {
		docs = append(docs, solr.Entries(doc))
	}
	return docs, total, nil
}

// CopyFields returns the rules of a core's schema.
func (c Client) CopyFields(ctx context.Context, replica *cluster.Replica) (stored.CopyFields, error) {
	reply, err := c.Ask(ctx, replica, "/schema/copyfields", "")
	if err != nil {
		return nil, fmt.Errorf("reading the schema's copyFields: %w", err)
	}
	return stored.ParseCopyFields(reply), nil
}
