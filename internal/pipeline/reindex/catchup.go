package reindex

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/spool"
)

const (
	// grace is how long a write may take between getting its version and being
	// in the index, where a commit finds it.
	grace      = time.Second
	idsPerRead = 500
)

// reach is what a pass looks at.
type reach int

const (
	// baseline only notes how the source stands.
	baseline reach = iota
	// recent is quick, and finds the writes that left a version behind.
	recent
	// everything also compares all ids, which finds deletes.
	everything
)

// follower is what passes remember beyond the progress. A run without it looks
// at some documents again, and at all of them if the duplicates have changed.
type follower struct {
	// seen are the source's versions before the last pass. They count as copied
	// once a pass has begun a grace later.
	seen   marks
	seenAt time.Time
	// known has the signatures of the ids that were copied though above the marks,
	// and of duplicates, whose newest copy can change without a new version.
	known map[string]uint64
}

// pass is one round of catching up.
type pass struct {
	*site
	from, to *blockReader
	// ids may differ. Some are children's.
	ids []string
	// missing are among them only because the new collection lacks them.
	missing       []string
	isSourceEmpty bool
	// copied is where the marks stand once the ids have been dealt with.
	copied marks
	// duplicates is the same for the progress's Duplicates.
	duplicates uint64
}

// startPass commits both collections, and finds the ids that may differ.
func (s *site) startPass(ctx context.Context, how reach) (p *pass, err error) {
	f := &s.follower
	p = &pass{site: s, copied: s.progress.Copied, duplicates: s.progress.Duplicates}
	if f.known == nil {
		f.known = map[string]uint64{}
	}
	if f.seen == nil || time.Since(f.seenAt) >= grace {
		if f.seen != nil {
			p.copied = f.seen
		}
		if f.seen, err = s.lastVersions(ctx, s.progress.Source); err != nil {
			return nil, err
		}
		f.seenAt = time.Now()
	}
	// In this order, a write to both that the source shows is in the other too.
	if err := cmp.Or(s.commit(ctx, s.progress.Source), s.commit(ctx, s.progress.Next)); err != nil {
		return nil, err
	}
	s.Router.Changed(ctx) // Writes may have added fields.
	if p.from, err = s.newBlockReader(ctx, s.progress.Source, s.progress.NewestBy); err != nil {
		return nil, err
	}
	if p.to, err = s.newBlockReader(ctx, s.progress.Next, ""); err != nil {
		return nil, err
	}
	return p, p.compare(ctx, how)
}

func (p *pass) compare(ctx context.Context, how reach) error {
	selection := export.AllDocuments
	if how == recent {
		selection = p.progress.Copied.above()
	}
	source, err := p.from.walk(ctx, selection)
	if err != nil {
		return err
	}
	defer source.rows.Close()
	if how != everything {
		for source.next() {
			if p.hasChanged(source, how) {
				p.ids = append(p.ids, source.id)
			}
		}
		return source.rows.Err()
	}
	return p.compareAll(ctx, source)
}

// compareAll walks both collections' ids side by side.
func (p *pass) compareAll(ctx context.Context, source *idWalk) error {
	target, err := p.to.walk(ctx, export.AllDocuments)
	if err != nil {
		return err
	}
	defer target.rows.Close()
	isLive := p.live == p.progress.Next
	p.isSourceEmpty, p.duplicates = !source.hasNext && target.hasNext, 0
	for inSource, inTarget := source.next(), target.next(); inSource || inTarget; {
		if err := cmp.Or(source.rows.Err(), target.rows.Err()); err != nil {
			return err
		}
		if !inSource || inTarget && export.Compare(target.key, source.key) < 0 {
			// Once it is live, the new collection has documents of its own.
			if !isLive || !target.isAbove(p.progress.Own) || p.follower.known[target.id] != 0 {
				p.ids = append(p.ids, target.id)
			}
			inTarget = target.next()
			continue
		}
		if len(source.copies) > 1 {
			p.duplicates += source.signature()
		}
		isInBoth := inTarget && target.id == source.id
		if p.hasChanged(source, everything) {
			p.ids = append(p.ids, source.id)
		} else if !isInBoth && !isLive {
			p.ids, p.missing = append(p.ids, source.id), append(p.missing, source.id)
		}
		if inSource = source.next(); isInBoth {
			inTarget = target.next()
		}
	}
	return cmp.Or(source.rows.Err(), target.rows.Err())
}

// hasChanged also notes the id as dealt with.
func (p *pass) hasChanged(w *idWalk, how reach) bool {
	known := p.follower.known
	before, isKnown := known[w.id]
	isNew := w.isAbove(p.progress.Copied)
	if !isKnown && !isNew && len(w.copies) == 1 || how == recent && !isNew {
		return false
	}
	// A recent pass does not see all of an id's copies.
	signature := w.signature()
	if known[w.id] = signature; len(w.copies) == 1 && !w.isAbove(p.copied) && how != recent && p.live != p.progress.Next {
		delete(known, w.id)
	}
	return how != baseline && (isKnown && before != signature || !isKnown && isNew)
}

// pair is what the two collections have of a root. One of them may be nil.
type pair struct {
	id       string
	from, to *block
}

// reconcile calls apply with the roots whose content differs. It returns the ids
// that are in no root's block.
func (p *pass) reconcile(ctx context.Context, apply func([]pair) error) (isStray func(id string) bool, err error) {
	covered := map[string]bool{}
	visit := func(ids []string) error {
		for chunk := range slices.Chunk(ids, idsPerRead) {
			pairs, err := p.differing(ctx, chunk, covered)
			if err == nil {
				err = apply(pairs)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := visit(p.ids); err != nil {
		return nil, err
	}
	// A child can be updated in place, or deleted, and leave its root as it was.
	isStray = func(id string) bool { return !covered[id] }
	roots := map[string]bool{}
	for chunk := range slices.Chunk(slices.DeleteFunc(slices.Clone(p.ids), func(id string) bool { return covered[id] }), idsPerRead) {
		for _, side := range []*blockReader{p.from, p.to} {
			found, err := side.rootsOf(ctx, chunk)
			if err != nil {
				return nil, err
			}
			for _, id := range found {
				roots[id] = true
			}
		}
	}
	return isStray, visit(slices.Sorted(maps.Keys(roots)))
}

// reconcileAll calls apply with every root of the source whose content differs.
func (p *pass) reconcileAll(ctx context.Context, apply func([]pair) error) error {
	var ids spool.Spool[string]
	defer ids.Discard()
	if err := p.spoolIDs(ctx, p.progress.Source, &ids); err != nil {
		return err
	}
	// What has just been written must not pass for a difference.
	if err := p.commit(ctx, p.progress.Next); err != nil {
		return err
	}
	return ids.Drain(idsPerRead, func(batch []string) error {
		pairs, err := p.differing(ctx, batch, map[string]bool{})
		if err != nil {
			return err
		}
		return apply(pairs)
	})
}

func (p *pass) differing(ctx context.Context, ids []string, covered map[string]bool) (pairs []pair, err error) {
	from, err := p.from.read(ctx, ids)
	if err != nil {
		return nil, err
	}
	to, err := p.to.read(ctx, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		a, b := from[id], to[id]
		for _, side := range []*block{a, b} {
			if side != nil {
				for _, member := range side.ids {
					covered[member] = true
				}
			}
		}
		if (a == nil) != (b == nil) || a != nil && (!bytes.Equal(jsonOf(a.doc), jsonOf(b.doc)) || p.hasMoved(a, b)) {
			pairs = append(pairs, pair{id, a, b})
		}
	}
	return pairs, nil
}

// hasMoved is for an implicit collection, where only the writer says where a
// document belongs.
func (p *pass) hasMoved(from, to *block) bool {
	return from.shard != to.shard && p.to.Router == "implicit" && p.to.RouterField == "" && p.to.Shard(from.shard) != nil
}

// catchUp makes a collection that is not yet live equal to its source, and
// fails if the live one has changed where it must not.
func (r *run) catchUp(ctx context.Context, s *site, how reach) error {
	if s.progress.Source == "" {
		return s.checkUnchanged(ctx)
	}
	isResumed := s.follower.known == nil
	p, err := s.startPass(ctx, how)
	if err != nil {
		return err
	}
	if p.isSourceEmpty && s.progress.Source != s.progress.Previous && r.MinDocuments > 0 {
		return fmt.Errorf("%w: the source %s has been emptied since the load", errLiveChanged, s.progress.Source)
	}
	if err := p.from.checkReadable(); err != nil {
		return err
	}
	written := 0
	apply := func(pairs []pair) error {
		if written += len(pairs); s.shadow == s.progress.Next {
			unsettled, err := p.converge(ctx, pairs)
			if len(unsettled) > 0 {
				r.warn(s, "these are written too often to be seen alike in both collections, and may lack an atomic update: %s", some(unsettled))
			}
			return err
		}
		changes := make([]change, len(pairs))
		for i, differing := range pairs {
			changes[i] = replacing(differing.id, differing.from)
		}
		return s.write(ctx, changes)
	}
	isStray, err := p.reconcile(ctx, apply)
	// The delete of a newest copy leaves no trace, and only the earlier run knew which ids had several.
	if err == nil && isResumed && s.progress.Duplicates != 0 && s.progress.Duplicates != p.duplicates {
		r.tell(s, "the duplicates in %s have changed since the last run, so every document is compared", s.progress.Source)
		err = p.reconcileAll(ctx, apply)
	}
	if err != nil {
		return err
	}
	s.progress.Copied, s.progress.Duplicates = p.copied, p.duplicates
	if orphans := slices.DeleteFunc(p.missing, func(id string) bool { return !isStray(id) }); len(orphans) > 0 && s.progress.Phase == phaseLoading {
		r.tell(s, "left out the children whose parent is gone or stale: %s", some(orphans))
	}
	if written > 0 {
		r.tell(s, "caught up with %d documents", written)
		if err := s.commit(ctx, s.progress.Next); err != nil {
			return err
		}
	}
	return s.checkUnchanged(ctx)
}
