package reindex

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/pipeline/snapshot"
	"github.com/solrgate/solrgate/internal/spool"
)

// snapshotSource loads while the feed runs, and pauses it for the replay and the
// swap. Once the shadow alias has moved, the feed keeps the new collection up to
// date, so a swap can be finished without the store.
type snapshotSource struct {
	*run
	store *snapshot.Store
	feed  *snapshot.Feed
	pause *snapshot.Pause
	// delivered is a position that every live collection had reached when
	// before was read from them.
	delivered snapshot.Position
	before    map[*site]*liveState
}

// liveState is a live collection as the load began.
type liveState struct {
	versions marks
	ids      spool.Spool[string]
	// checked are its versions when its ids were last compared with those.
	checked marks
}

func (r *run) openSnapshot(ctx context.Context) (source, error) {
	store, err := snapshot.Open(ctx, r.Snapshot)
	if err != nil {
		return nil, err
	}
	f := &snapshotSource{run: r, store: store, feed: store.Feed(r.Alias), before: map[*site]*liveState{}}
	if f.delivered, err = f.leastDelivered(ctx); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *snapshotSource) leastDelivered(ctx context.Context) (snapshot.Position, error) {
	head, err := f.feed.Position(ctx)
	if err != nil {
		return 0, err
	}
	if head == 0 {
		return 0, fmt.Errorf("the %s has nothing for %s", f.store, f.Alias)
	}
	targets, err := f.feed.Targets(ctx)
	least := head
	for _, s := range f.sites {
		i := slices.IndexFunc(targets, func(p snapshot.Progress) bool { return p.Target == snapshot.Target{Region: s.Name, Collection: s.live} })
		if i < 0 {
			return 0, err
		}
		least = min(least, head-snapshot.Position(targets[i].Behind))
	}
	return max(least, 0), err
}

func (f *snapshotSource) String() string {
	return fmt.Sprintf("load the %s, then pause the feed and replay its changes", f.store)
}

func (f *snapshotSource) begin(ctx context.Context, s *site) (err error) {
	if s.live == "" || f.DiscardWrites {
		return nil
	}
	before := &liveState{}
	f.before[s] = before
	if before.versions, err = s.lastVersions(ctx, s.live); err != nil {
		return err
	}
	return s.spoolIDs(ctx, s.live, &before.ids)
}

func (f *snapshotSource) close() {
	for _, before := range f.before {
		before.ids.Discard()
	}
	if f.pause != nil {
		if err := f.pause.Resume(); err != nil {
			f.say("The feed will resume by itself within a minute: %v", err)
		}
	}
	_ = f.store.Close() // Nothing but the pause was written.
}

func (f *snapshotSource) load(ctx context.Context) error {
	total, err := f.feed.Count(ctx)
	if err != nil {
		return err
	}
	began, err := f.feed.Position(ctx)
	if err != nil {
		return err
	}
	reader, err := f.feed.All(ctx)
	if err != nil {
		return err
	}
	f.say("Loading %d documents from the %s.", total, f.store)
	advance, end := f.bar("Loading", total)
	defer end()
	for done := int64(0); ; {
		// A busy feed would never be read to its end.
		if f.pause == nil && reader.Position() >= began {
			if f.pause, err = f.feed.Pause(ctx, "reindex, "+holder()); err != nil {
				return err
			}
		}
		page, err := reader.Next(ctx, f.Batch)
		switch {
		case err != nil:
			return err
		case len(page) == 0 && f.pause != nil:
			return f.count(ctx)
		case len(page) == 0:
			began = 0
		}
		changes := make([]change, len(page))
		for i, doc := range page {
			changes[i] = change{ID: doc.ID, Document: doc.Body, origin: fmt.Sprintf("document %q", doc.ID), replaces: doc.Position > began}
		}
		if err := f.writeEverywhere(ctx, changes); err != nil {
			return err
		}
		done += int64(len(page))
		advance(done)
	}
}

func (f *snapshotSource) count(ctx context.Context) error {
	total, err := f.feed.Count(ctx)
	for _, s := range f.sites {
		s.loaded = total
	}
	return err
}

func (f *snapshotSource) hold(ctx context.Context) error {
	if err := f.each(ctx, func(s *site, ctx context.Context) error { return f.checkOnlyFed(ctx, s) }); err != nil {
		return err
	}
	return f.pause.Check(ctx)
}

// checkOnlyFed fails if the live collection has taken a write that the feed
// had no reason to send.
func (f *snapshotSource) checkOnlyFed(ctx context.Context, s *site) error {
	before, isWatched := f.before[s]
	if !isWatched {
		return nil
	}
	written := map[string]bool{}
	err := s.walkCommitted(ctx, s.live, before.versions.above(), func(w *idWalk) {
		if w.isAbove(before.versions) {
			written[w.id] = true
		}
	})
	if err != nil {
		return err
	}
	if err := f.checkFed(ctx, s, written, s.live, "written to"); err != nil {
		return err
	}
	deleted, err := before.deleted(ctx, s)
	if err != nil {
		return err
	}
	// A delete is undone only if the new collection has the document.
	return f.checkFed(ctx, s, deleted, s.progress.Next, "deleted from")
}

// checkFed fails if the store has no change to one of the ids that are roots in
// the collection.
func (f *snapshotSource) checkFed(ctx context.Context, s *site, ids map[string]bool, collection, deed string) error {
	if len(ids) == 0 {
		return nil
	}
	if err := f.feed.EachChanged(ctx, f.delivered, func(id string) { delete(ids, id) }); err != nil {
		return err
	}
	roots, err := s.rootsAmong(ctx, collection, slices.Sorted(maps.Keys(ids)))
	if err == nil && len(roots) > 0 {
		err = fmt.Errorf("%w: something other than the feed has %s %s: %s", errLiveChanged, deed, s.live, some(roots))
	}
	return err
}

// deleted returns the ids that the live collection has lost. The feed waits
// meanwhile, so it gives none if nothing has been written since the last call.
func (l *liveState) deleted(ctx context.Context, s *site) (map[string]bool, error) {
	now, err := s.lastVersions(ctx, s.live)
	if err != nil || maps.Equal(now, l.checked) {
		return nil, err
	}
	l.checked = now
	var present []uint64
	if err := s.walkCommitted(ctx, s.live, export.AllDocuments, func(w *idWalk) { present = append(present, xxhash.Sum64String(w.id)) }); err != nil {
		return nil, err
	}
	slices.Sort(present)
	gone := map[string]bool{}
	return gone, l.ids.Drain(idsPerRead, func(batch []string) error {
		for _, id := range batch {
			if _, isPresent := slices.BinarySearch(present, xxhash.Sum64String(id)); !isPresent {
				gone[id] = true
			}
		}
		return nil
	})
}

func (s *site) rootsAmong(ctx context.Context, name string, ids []string) (roots []string, err error) {
	c, err := s.open(ctx, name)
	if err != nil {
		return nil, err
	}
	reader, err := dedup.NewReader(c.view, c.config, "")
	if err != nil {
		return nil, err
	}
	for _, leader := range c.leaders {
		copies, err := reader.Lookup(ctx, leader, ids)
		if err != nil {
			return nil, err
		}
		for _, root := range copies {
			roots = append(roots, root.ID)
		}
	}
	return roots, nil
}
