package search

import (
	"encoding/base64"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
)

const cursorParam = "cursorMark"

// cursor passes a mark to the shards, which check it and start after it. A mark
// is the last hit's sort values as Solr writes them, so either can go on from the other's.
type cursor struct{ plan *plan }

func hasCursor(p *plan) (bool, error) { return p.params.Has(cursorParam), nil }

func muteCursor(_ *plan, params solr.Params) bool {
	delete(params, cursorParam)
	return true
}

func planCursor(p *plan) (component, error) {
	if p.start != 0 || p.handlerSets(cursorParam) {
		return nil, Reason(cursorParam)
	}
	return cursor{p}, nil
}

func (cursor) ask(_ solr.Params, doing purpose) bool { return doing&ranking != 0 }

func (c cursor) merge(merged *page, _ []*shardResult) (section, error) {
	next := c.plan.params.Get(cursorParam)
	if len(merged.hits) > 0 {
		last := merged.hits[len(merged.hits)-1]
		columns := solr.Entries(last.shard.reply.Get("sort_values"))
		values := make([]any, len(c.plan.order))
		for i, clause := range c.plan.order {
			if values[i] = last.score; clause.hasValues() {
				column, _ := columns[0].Value.([]any)
				values[i], columns = column[last.rank], columns[1:]
			}
		}
		next = base64.StdEncoding.EncodeToString(javabin.Append(nil, values))
	}
	return whole(func(body *solr.Object, _ *inexact) { body.Set("nextCursorMark", next) }), nil
}
