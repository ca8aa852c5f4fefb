package search

import (
	"net/url"
	"strings"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
)

const fieldsPhase = "fields"

// fetch gets the caller's fields for the hits of one page: from memory, with a convoy,
// or by asking.
type fetch struct {
	plan *plan
	hits []*hit
	keys keyFields
	// remembers means that documents may be taken from memory, and put there.
	remembers bool
	encoded   string
	// changed are the shards on which a hit has changed or gone.
	changed []*shardResult
}

func (p *plan) newFetch(hits []*hit) *fetch {
	return &fetch{plan: p, hits: hits, keys: p.fetchedKeys(), remembers: p.remembersDocuments()}
}

// params is the request less its ids, which a page that is all remembered never needs.
func (f *fetch) params() string {
	if f.encoded == "" {
		f.encoded = f.plan.fieldsParams(f.keys).Encode()
	}
	return f.encoded
}

// ask adds to a round the questions for the hits that still lack their documents.
func (f *fetch) ask(next *followUp, shards []*shardResult) {
	asked, wanted := f.missing(shards)
	for _, shard := range asked {
		next.questions = append(next.questions, f.question(shard, wanted[shard.position]))
	}
}

func (f *fetch) question(shard *shardResult, hits []*hit) *question {
	p := f.plan
	ids := make([]string, len(hits))
	for i, h := range hits {
		ids[i] = h.id
	}
	q := &question{shard: shard, phase: fieldsPhase, isPassing: f.remembers}
	switch {
	case p.expansion != nil && len(ids) > 0:
		q.params = p.expansion.request(shard, ids)
	case p.fieldsNeedStatistics():
		q.params = withIDs(f.params(), ids) + shard.statistics.Params
	default:
		q.params = withIDs(f.params(), ids)
	}
	from := originOf(shard.replica)
	q.readers = []reader{func(reply solr.Object) error {
		fetched, err := readFields(reply, f.keys)
		if err != nil {
			return err
		}
		for _, h := range hits {
			now, exists := fetched[h.id]
			if !exists || now.version != h.version {
				f.changed = append(f.changed, shard)
				break
			}
			if f.remembers && q.answeredBy == from.replica {
				p.rememberDocument(p.recall.buffer, from, &now)
			}
			h.reply = reply
			f.give(h, now.doc)
		}
		return nil
	}}
	if p.expansion != nil {
		q.readers = append(q.readers, p.expansion.current.read)
	}
	return q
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

// missing returns the shards to ask and, by position, the hits to ask for.
func (f *fetch) missing(shards []*shardResult) (asked []*shardResult, wanted [][]*hit) {
	wanted = make([][]*hit, len(shards))
	for _, h := range f.hits {
		if h.doc != nil {
			continue
		}
		if wanted[h.shard.position] == nil {
			asked = append(asked, h.shard)
		}
		wanted[h.shard.position] = append(wanted[h.shard.position], h)
	}
	if len(f.hits) == 0 && !f.plan.singlePass && !f.plan.fields.plain && shards[0].err == nil {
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
func (f *fetch) give(h *hit, doc *solr.Document) {
	f.plan.fields.finish(doc, f.keys)
	for _, name := range f.plan.fields.scoreNames {
		doc.Fields.Set(name, h.score)
	}
	h.doc = doc
}
