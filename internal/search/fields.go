package search

import (
	"context"
	"net/url"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// fetchFields is the second phase: the caller's fields for those hits of the
// page that lack them. The page is complete unless a shard failed, or is among
// the changed: it no longer has a hit at the version that was ranked.
func (p *plan) fetchFields(ctx context.Context, page []*hit, shards []*shardResult) (changed []*shardResult, complete bool) {
	asked, wanted := p.missingFields(page, shards)
	if len(asked) == 0 {
		return nil, true
	}
	keys := p.keys(true)
	keys.score = keyField{} // A shard that is given ids computes no scores.
	params := p.fieldsParams(keys).Encode()
	round := router.Round[map[string]hit]{
		Phase:   "fields",
		Handler: p.request.Handler,
		Read:    func(reply solr.Object) (map[string]hit, error) { return p.readFields(reply, keys) },
	}
	for _, shard := range asked {
		ids := make([]string, len(wanted[shard.position]))
		for i, h := range wanted[shard.position] {
			ids[i] = h.id
		}
		call := router.Call{Target: shard.target.StartingWith(shard.replica), Params: params + "&ids=" + url.QueryEscape(solr.JoinList(ids))}
		if p.fieldsNeedStatistics() {
			call.Params += shard.statistics.Params
		}
		round.Calls = append(round.Calls, call)
	}

	ctx, cancel := p.roundContext(ctx)
	defer cancel()
	complete = true
	for i, result := range router.Scatter(ctx, p.view, round) {
		switch shard := asked[i]; {
		case result.Err != nil:
			shard.topHits, shard.replica, shard.err = topHits{}, result.Replica, result.Err
			complete = false
		case !p.attach(wanted[shard.position], result.Value):
			changed = append(changed, shard)
			complete = false
		}
	}
	return changed, complete
}

// missingFields returns the shards to ask and, by position, the hits to ask for.
func (p *plan) missingFields(page []*hit, shards []*shardResult) (asked []*shardResult, wanted [][]*hit) {
	wanted = make([][]*hit, len(shards))
	for _, h := range page {
		if h.doc != nil {
			continue
		}
		if wanted[h.shard.position] == nil {
			asked = append(asked, h.shard)
		}
		wanted[h.shard.position] = append(wanted[h.shard.position], h)
	}
	if len(page) == 0 && !p.singlePass && !p.fields.plain && shards[0].err == nil {
		// No shard has seen fl yet, and a mistake in it is an error without hits too.
		asked = shards[:1]
	}
	return asked, wanted
}

func (p *plan) readFields(reply solr.Object, keys keyFields) (map[string]hit, error) {
	list, err := documentsOf(reply)
	if err != nil {
		return nil, err
	}
	byID := make(map[string]hit, len(list.Docs))
	for _, doc := range list.Docs {
		fetched, err := readHit(doc, keys)
		if err != nil {
			return nil, err
		}
		p.fields.finish(doc, keys)
		fetched.doc = doc
		byID[fetched.id] = fetched
	}
	return byID, nil
}

// attach gives hits their documents, unless one has changed or gone.
func (p *plan) attach(hits []*hit, fetched map[string]hit) bool {
	for _, h := range hits {
		now, exists := fetched[h.id]
		if !exists || now.version != h.version {
			return false
		}
		h.doc = now.doc
		for _, name := range p.fields.scoreNames {
			h.doc.Fields.Set(name, h.score)
		}
	}
	return true
}
