package reindex

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	maxRounds  = 500
	roundPause = 5 * time.Millisecond
)

// watched is a document that writers may be sending to both collections.
type watched struct {
	// committed is the source's block as a search gave it.
	committed *block
	// differed is the version in the new collection that it differed from.
	differed int64
	// streak counts the looks in a row that agreed, or below zero that did not.
	streak int
	// copied is the source's version that was copied last, and copies how often.
	copied int64
	copies int
}

// converge is for a new collection that gets dual writes. A copy can undo one of
// those, or precede one that it contains, and atomic updates would then build on
// the wrong document for ever. So it copies by real-time get until both sides are
// seen to agree. It returns the ids for which that never happened.
func (p *pass) converge(ctx context.Context, pairs []pair) (unsettled []string, err error) {
	open, changes := map[string]*watched{}, []change(nil)
	for _, differing := range pairs {
		// Real-time get does not give whole blocks.
		if differing.from.hasChildren() || differing.to.hasChildren() {
			changes = append(changes, replacing(differing.id, differing.from))
		} else {
			open[differing.id] = &watched{committed: differing.from, differed: cmp.Or(differing.to, &block{}).version}
		}
	}
	for round := 0; ; round++ {
		if err := p.write(ctx, changes); err != nil {
			return nil, err
		}
		ids := slices.Sorted(maps.Keys(open))
		if len(ids) == 0 || round == maxRounds {
			return ids, nil
		}
		if err := pipeline.Sleep(ctx, roundPause); err != nil {
			return nil, err
		}
		if changes, err = p.look(ctx, ids, open); err != nil {
			return nil, err
		}
	}
}

// look closes the ids that have settled, and returns the copies to make.
func (p *pass) look(ctx context.Context, ids []string, open map[string]*watched) (changes []change, err error) {
	// One look can fall between the two halves of a dual write, so it takes two.
	const enough = 2
	to, err := p.to.latest(ctx, ids)
	if err != nil {
		return nil, err
	}
	from, err := p.from.latest(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		w := open[id]
		if len(from[id]) > 1 {
			// Only a search ranks duplicates.
			changes = append(changes, replacing(id, w.committed))
			delete(open, id)
			continue
		}
		source, version := (*block)(nil), int64(-1)
		if len(from[id]) == 1 {
			source, version = from[id][0], from[id][0].version
		}
		// Real-time get can hide a difference that the searches have shown.
		isCold := w.copies == 0 && w.committed != nil && w.committed.version == version && len(to[id]) == 1 && to[id][0].version == w.differed
		if !isCold && p.agree(source, to[id], w.copies > 0) {
			w.streak = max(w.streak, 0) + 1
		} else {
			w.streak = min(w.streak, 0) - 1
		}
		// What differs though its source stands still is changed by the new schema.
		if w.streak == enough || w.streak == -enough && w.copied == version && w.copies == enough {
			delete(open, id)
		} else if w.streak == -enough {
			if w.copied != version {
				w.copied, w.copies = version, 0
			}
			if w.streak, w.copies = 0, w.copies+1; w.committed != nil && w.committed.version == version {
				source = w.committed
			}
			changes = append(changes, replacing(id, source))
		}
	}
	return changes, nil
}

// agree leaves out, once a document has been copied, the fields that the new
// collection cannot show.
func (p *pass) agree(from *block, to []*block, wasCopied bool) bool {
	if from == nil || len(to) != 1 {
		return from == nil && len(to) == 0
	}
	if !wasCopied {
		return !p.hasMoved(from, to[0]) && bytes.Equal(jsonOf(from.doc), jsonOf(to[0].doc))
	}
	return !slices.ContainsFunc(from.doc, func(entry solr.Entry) bool {
		field, _ := p.to.config.Schema.Field(entry.Name)
		return (field.Stored || field.DocValues) && !slices.EqualFunc(solr.ListOf(entry.Value), solr.ListOf(to[0].doc.Get(entry.Name)),
			func(a, b any) bool { return solr.Text(a) == solr.Text(b) })
	})
}

func (b *block) hasChildren() bool { return b != nil && len(b.ids) > 1 }

// latest returns each shard's copy of the ids, committed or not, without children.
func (b *blockReader) latest(ctx context.Context, ids []string) (map[string][]*block, error) {
	found := map[string][]*block{}
	for _, leader := range b.leaders {
		docs, err := b.calls.Get(ctx, leader, ids, b.fl...)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			made := b.blockOf([]solr.Object{doc}, leader.Shard.Name)
			found[made.ids[0]] = append(found[made.ids[0]], made)
		}
	}
	return found, nil
}
