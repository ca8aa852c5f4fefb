package reindex

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stored"
)

// block is a document with its children, as /update takes it.
type block struct {
	doc   solr.Object
	shard string
	// version is the root's. An in-place update of a child raises only newest.
	version, newest int64
	// ids include the children's.
	ids []string
}

// blockReader reads a collection's committed documents back.
type blockReader struct {
	*opened
	calls   direct.Client
	copies  *dedup.Reader
	handler string
	rules   stored.CopyFields
	// fl names the fields that * leaves out, and dropped those to leave out.
	fl, dropped []string
	// unreadable fields are in the index and would be lost.
	unreadable []string
	// remade fields cannot be read either, but are filled by a copyField.
	remade []string
}

func (s *site) newBlockReader(ctx context.Context, name, newestBy string) (b *blockReader, err error) {
	b = &blockReader{calls: s.calls, dropped: slices.Clone(s.progress.DropFields)}
	if b.opened, err = s.open(ctx, name); err != nil {
		return nil, err
	}
	if b.handler = b.config.PlainHandler(); b.handler == "" {
		return nil, fmt.Errorf("%s: %w", name, export.ErrNoPlainHandler)
	}
	if b.copies, err = dedup.NewReader(b.view, b.config, newestBy); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if b.rules, err = s.calls.CopyFields(ctx, b.leaders[0]); err != nil {
		return nil, err
	}
	inUse := map[string]bool{}
	for _, leader := range b.leaders {
		reply, err := s.calls.Ask(ctx, leader, "/admin/luke", "numTerms=0")
		if err != nil {
			return nil, err
		}
		for _, field := range solr.Entries(reply.Get("fields")) {
			inUse[field.Name] = true
		}
	}
	b.sortFields(slices.Sorted(maps.Keys(inUse)))
	return b, nil
}

// subfields are, for the types that index a value in further fields, what follows
// the field's name in theirs.
var subfields = map[string][]string{
	"CurrencyFieldType":           {"___"},
	"BBoxField":                   {"__"},
	"SpatialPointVectorFieldType": {"__"},
	"PointType":                   {"_0_", "_1_", "_2_", "_3_"},
}

func (b *blockReader) sortFields(inUse []string) {
	schema := b.config.Schema
	var prefixes []string
	isCopy := map[string]bool{}
	for _, name := range inUse {
		for _, dest := range b.rules.Dests(name) {
			isCopy[dest] = true
		}
		field, _ := schema.Field(name)
		for _, infix := range subfields[field.Class] {
			prefixes = append(prefixes, name+infix)
		}
	}
	b.fl = []string{"*", schema.UniqueKey, solr.VersionField}
	for _, name := range []string{solr.RootField, solr.NestPathField} {
		if field, _ := schema.Field(name); field.Stored || field.DocValues || field.Class == "NestPathField" {
			b.fl = append(b.fl, name)
		}
	}
	for _, name := range inUse {
		switch field, isDeclared := schema.Field(name); {
		case !isDeclared || stored.IsInternal(name) || slices.Contains(b.dropped, name):
		case slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) && !field.Stored:
			b.dropped = append(b.dropped, name)
		case field.Stored:
		case field.DocValues && hasWholeDocValues(field.Class):
			b.fl = append(b.fl, name)
		case isCopy[name]:
			b.dropped, b.remade = append(b.dropped, name), append(b.remade, name)
		default:
			b.unreadable = append(b.unreadable, name)
		}
	}
}

// hasWholeDocValues is false for types that keep a sort key or a cut text there.
func hasWholeDocValues(class string) bool {
	return cluster.IsPrimitive(class) || class == "LatLonPointSpatialField" || class == "BinaryField"
}

func (b *blockReader) checkReadable() error {
	if len(b.unreadable) == 0 {
		return nil
	}
	return fmt.Errorf("%s has fields that cannot be read back, being neither stored nor whole in docValues nor filled by a copyField: %s; "+
		"reindex from a file or the snapshot, or give them up with --drop-field", b.Name, some(b.unreadable))
}

// read returns the newest copy of those of the ids that are roots.
func (b *blockReader) read(ctx context.Context, ids []string) (map[string]*block, error) {
	newest := map[string]dedup.Copy{}
	for _, leader := range b.leaders {
		copies, err := b.copies.Lookup(ctx, leader, ids)
		if err != nil {
			return nil, err
		}
		for _, c := range copies {
			if other, isRival := newest[c.ID]; !isRival || dedup.Compare(c, other) > 0 {
				newest[c.ID] = c
			}
		}
	}
	byShard := map[string][]string{}
	for id, c := range newest {
		byShard[c.Replica.Shard.Name] = append(byShard[c.Replica.Shard.Name], id)
	}
	return b.fetchAll(ctx, byShard)
}

func (b *blockReader) fetchAll(ctx context.Context, byShard map[string][]string) (map[string]*block, error) {
	blocks := map[string]*block{}
	for name, ids := range byShard {
		shard := b.Shard(name)
		if shard == nil || !shard.Active {
			return nil, fmt.Errorf("shard %s of %s has gone; run this again", name, b.Name)
		}
		found, err := b.fetch(ctx, shard.Leader(), ids)
		if err != nil {
			return nil, err
		}
		maps.Copy(blocks, found)
	}
	return blocks, nil
}

func (b *blockReader) canNest() bool {
	root, _ := b.config.Schema.Field(solr.RootField)
	return root.Indexed
}

// fetch searches, because real-time get and [child] leave out anonymous children.
func (b *blockReader) fetch(ctx context.Context, leader *cluster.Replica, roots []string) (map[string]*block, error) {
	key := b.config.Schema.UniqueKey
	params := export.PlainParams(export.Selection{"{!bool should=$roots should=$blocks}"})
	params.Set("roots", dedup.TermsQuery(key, roots))
	params.Set("blocks", params.Get("roots"))
	if b.canNest() {
		params.Set("blocks", dedup.TermsQuery(solr.RootField, roots))
	}
	params.Set("fl", b.fl...)
	docs, err := b.calls.SearchAll(ctx, leader, b.handler, params, 16*len(roots))
	if err != nil {
		return nil, err
	}
	blocks, isWanted := map[string]*block{}, map[string]bool{}
	for _, id := range roots {
		isWanted[id] = true
	}
	start := 0
	for i, doc := range docs {
		id := solr.Text(doc.Get(key))
		isForeign := func(d solr.Object) bool { return cmp.Or(solr.Text(d.Get(solr.RootField)), id) != id }
		if !isWanted[id] || isForeign(doc) || doc.Get(solr.NestPathField) != nil {
			continue
		}
		// overwrite=false can leave an id twice in one core.
		next := b.blockOf(slices.DeleteFunc(slices.Clone(docs[start:i+1]), isForeign), leader.Shard.Name)
		if start = i + 1; blocks[id] == nil || blocks[id].version <= next.version {
			blocks[id] = next
		}
	}
	// The children of a root that has just been deleted by query would pass for the next one's.
	if len(blocks) < len(roots) && len(blocks) > 0 && !slices.Contains(b.fl, solr.RootField) {
		return b.fetch(ctx, leader, slices.Collect(maps.Keys(blocks)))
	}
	return blocks, nil
}

func (b *blockReader) blockOf(docs []solr.Object, shard string) *block {
	made := &block{shard: shard}
	for i, doc := range docs {
		made.version, _ = doc.Get(solr.VersionField).(int64)
		made.newest = max(made.newest, made.version)
		made.ids = append(made.ids, solr.Text(doc.Get(b.config.Schema.UniqueKey)))
		docs[i] = slices.DeleteFunc(b.rules.Undo(doc), func(field solr.Entry) bool { return slices.Contains(b.dropped, field.Name) })
		// Two reads of the same content then give the same text.
		slices.SortStableFunc(docs[i], func(x, y solr.Entry) int { return strings.Compare(x.Name, y.Name) })
	}
	made.doc = stored.Nest(docs)
	return made
}

// rootsOf returns the roots of the blocks that hold the ids.
func (b *blockReader) rootsOf(ctx context.Context, ids []string) (roots []string, err error) {
	if !b.canNest() {
		return nil, nil
	}
	key := b.config.Schema.UniqueKey
	params := export.PlainParams(export.Selection{"{!join from=" + solr.RootField + " to=$key v=$children}"})
	params.Set("key", key)
	params.Set("children", dedup.TermsQuery(key, ids))
	params.Set("fl", key)
	for _, leader := range b.leaders {
		docs, err := b.calls.SearchAll(ctx, leader, b.handler, params, len(ids))
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			roots = append(roots, solr.Text(doc.Get(key)))
		}
	}
	return roots, nil
}
