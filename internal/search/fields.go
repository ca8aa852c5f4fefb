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
	keys, remembers := p.fetchedKeys(), p.remembersDocuments()
	params := p.fieldsParams(keys).Encode()
	for _, shard := range asked {
		hits := wanted[shard.position]
		ids := make([]string, len(hits))
		for i, h := range hits {
			ids[i] = h.id
		}
		q := &question{shard: shard, phase: fieldsPhase, isPassing: remembers, params: withIDs(params, ids)}
		if p.fieldsNeedStatistics() {
			q.params += shard.statistics.Params
		}
		if p.expansion != nil && len(ids) > 0 {
			q.params = p.expansion.request(shard, ids)
		}
		replica, started := shard.replica, shard.replica.Started()
		q.readers = []reader{func(reply solr.Object) error {
			fetched, err := readFields(reply, keys)
			if err != nil {
				return err
			}
			for _, h := range hits {
				now, exists := fetched[h.id]
				if !exists || now.version != h.version {
					*changed = append(*changed, shard)
					break
				}
				if key := p.documentKey(p.recall.buffer, replica, started, h); key != nil && remembers && q.answeredBy == replica && now.doc.Children == nil {
					p.rememberDocument(key, now.doc)
				}
				h.reply = reply
				p.give(h, now.doc, keys)
			}
			return nil
		}}
		if p.expansion != nil {
			q.readers = append(q.readers, p.expansion.current.read)
		}
		next.questions = append(next.questions, q)
	}
}

func withIDs(params string, ids []string) string {
	return params + "&ids=" + url.QueryEscape(solr.JoinList(ids))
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

func readFields(reply solr.Object, keys keyFields) (map[string]hit, error) {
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
		fetched.doc = doc
		byID[fetched.id] = fetched
	}
	return byID, nil
}

// give makes a fetched document the hit's, with the fields that the caller wants.
func (p *plan) give(h *hit, doc *solr.Document, keys keyFields) {
	p.fields.finish(doc, keys)
	for _, name := range p.fields.scoreNames {
		doc.Fields.Set(name, h.score)
	}
	h.doc = doc
}
