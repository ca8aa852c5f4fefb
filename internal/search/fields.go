package search

import (
	"net/url"
	"strings"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
)

const fieldsPhase = "fields"

// askFields asks for the caller's fields of those hits of the page that lack them.
// A shard on which one has changed or gone is added to changed.
func (p *plan) askFields(next *followUp, page []*hit, shards []*shardResult, changed *[]*shardResult) {
	asked, wanted := p.missingFields(page, shards)
	if len(asked) == 0 {
		return
	}
	keys := p.fetchedKeys()
	params := p.fieldsParams(keys).Encode()
	for _, shard := range asked {
		hits := wanted[shard.position]
		ids := make([]string, len(hits))
		for i, h := range hits {
			ids[i] = h.id
		}
		q := &question{shard: shard, phase: fieldsPhase, params: params + "&ids=" + url.QueryEscape(solr.JoinList(ids))}
		if p.fieldsNeedStatistics() {
			q.params += shard.statistics.Params
		}
		if p.expansion != nil && len(ids) > 0 {
			q.params = p.expansion.request(shard, ids)
		}
		q.readers = []reader{func(reply solr.Object) error {
			fetched, err := p.readFields(reply, keys)
			if err == nil && !p.attach(hits, fetched, reply) {
				*changed = append(*changed, shard)
			}
			return err
		}}
		next.questions = append(next.questions, q)
	}
}

func (p *plan) fetchedKeys() keyFields {
	keys := p.keys(true)
	keys.score = keyField{} // A shard that is given ids computes no scores.
	return keys
}

// onlyIDs is a filter for one search, which would only crowd a shard's filterCache.
func (p *plan) onlyIDs(ids []string) string {
	return "{!cache=false " + strings.TrimPrefix(dedup.TermsQuery(p.config.Schema.UniqueKey, ids), "{!")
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
func (p *plan) attach(hits []*hit, fetched map[string]hit, reply solr.Object) bool {
	for _, h := range hits {
		now, exists := fetched[h.id]
		if !exists || now.version != h.version {
			return false
		}
		h.doc, h.reply = now.doc, reply
		for _, name := range p.fields.scoreNames {
			h.doc.Fields.Set(name, h.score)
		}
	}
	return true
}
