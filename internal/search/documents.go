package search

import (
	"context"
	"slices"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
)

// A document's plain fields are remembered by core, start time, id and _version_.
// The first phase gives the version, so they need no probe.

// keptDocument is encoded: small, and with nothing for the collector to follow.
type keptDocument struct {
	javabin string
	// quoted has a bit for each field whose text is already in JSON, and so of no use to
	// another format. Quoting long texts would be most of the work of a reply.
	quoted uint64
}

const minQuotedBytes = 1000

// remembersDocuments is false without SolrCloud, where nothing makes _version_ change.
func (p *plan) remembersDocuments() bool {
	fl := solr.Params{"fl": p.params["fl"]}
	return p.recall.config != 0 && p.fields.plain && !p.fetchesMore && p.expansion == nil && !p.view.Map.Standalone &&
		!slices.ContainsFunc(p.configs, func(c *cluster.Config) bool { return !cache.IsRepeatable(fl, c) })
}

// documentsKey is what the keys of a search's documents start with.
func (p *plan) documentsKey(buffer []byte) cache.Key {
	return p.keyIn(buffer).Text("document").Texts(p.params["fl"]).Text(p.view.Region)
}

// origin is a replica, and when it was loaded, as known before it was asked.
type origin struct {
	replica *cluster.Replica
	started string
}

func originOf(replica *cluster.Replica) origin { return origin{replica, replica.Started()} }

// documentKey is nil for a document that cannot be remembered.
func (p *plan) documentKey(buffer []byte, from origin, h *hit) cache.Key {
	if from.started == "" || h.version == 0 {
		return nil
	}
	return p.documentsKey(buffer).Text(from.replica.URL).Text(from.started).Number(uint64(h.version)).Text(h.id)
}

// recall gives the hits those of their documents that are remembered.
func (f *fetch) recall(ctx context.Context) {
	memory := f.plan.recall
	given, wanted := f.giveKept(func(key []byte) (keptDocument, bool) {
		kept, found := memory.shelf.Get(key)
		return kept.document, found
	})
	memory.documentLookups.Count(ctx, given, wanted)
}

// giveKept gives the hits that lack their documents those that find has.
func (f *fetch) giveKept(find func(key []byte) (keptDocument, bool)) (given, wanted int) {
	p := f.plan
	for _, h := range f.hits {
		if h.doc != nil {
			continue
		}
		wanted++
		key := p.documentKey(p.recall.buffer, originOf(h.shard.replica), h)
		if key == nil {
			continue
		}
		if kept, found := find(key); found && (kept.quoted == 0 || p.repliesInJSON()) {
			f.give(h, kept.decode())
			given++
		}
	}
	return given, wanted
}

func (p *plan) repliesInJSON() bool { return p.format.Name == "json" }

func (k keptDocument) decode() *solr.Document {
	decoded, _ := javabin.Decode(k.javabin) // The gateway wrote it.
	doc, _ := decoded.(*solr.Document)
	for i := range doc.Fields {
		if k.quoted&(1<<i) != 0 {
			doc.Fields[i].Value = asRaw(doc.Fields[i].Value)
		}
	}
	return doc
}

// rememberDocument returns a nil key for one that cannot be, such as one with children.
func (p *plan) rememberDocument(keyBuffer []byte, from origin, fetched *hit) (key cache.Key, kept keptDocument) {
	if key = p.documentKey(keyBuffer, from, fetched); key == nil || fetched.doc.Children != nil {
		return nil, kept
	}
	buffer := borrowBuffer()
	defer buffer.release()
	fields := slices.Clone(fetched.doc.Fields)
	for i, field := range fields[:min(len(fields), 64)] {
		if text, _ := field.Value.(string); len(text) >= minQuotedBytes && p.repliesInJSON() {
			buffer.bytes = jsonwire.AppendValue(buffer.bytes[:0], text)
			fields[i].Value, kept.quoted = string(buffer.bytes), kept.quoted|1<<i
		}
	}
	buffer.bytes = javabin.Append(buffer.bytes[:0], &solr.Document{Fields: fields})
	kept.javabin = string(buffer.bytes)
	p.recall.shelf.Put(key, shelved{document: kept}, len(kept.javabin))
	return key, kept
}
