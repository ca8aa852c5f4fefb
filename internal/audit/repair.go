package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/spool"
	"github.com/solrgate/solrgate/internal/stored"
)

const (
	duplicatesPerBatch = 100
	blockReaders       = 4
)

// The reasons for which a stale copy is kept.
const (
	keptChanged   = "a copy has changed since the scan, or differs between replicas"
	keptDeleted   = "it is deleted already on a replica, as the next commit will show"
	keptRepeated  = "one core holds the id more than once; index it again"
	keptHome      = "the newest copy is outside its hash range, where Solr's updates miss it; index it again"
	keptUnguarded = "it has no _version_ to guard a delete"
	keptRootless  = "it has no _root_, so a delete by id would miss it"
)

// duplicate is an id with its copies as the scan saw them, the newest first.
type duplicate struct {
	ID     string
	Copies []place
}

// removal is one stale copy on its way out.
type removal struct {
	id            string
	winner, stale place
	// kept is why it stays, or "".
	kept string
	// backup is the file that holds it.
	backup string
	// isOrphaned means that the winner went while this copy was being removed.
	isRemoved, isOrphaned bool
}

// repairer removes stale copies. Each goes only if it and its winner are still
// as the scan saw them, on every replica that indexes, after it has been saved.
type repairer struct {
	*auditor
	handler    string
	copyFields stored.CopyFields
	backups    backups
	// routes has the _route_ of each shard that deletes have been sent to.
	routes map[*shard]string
}

func (a *auditor) repair(ctx context.Context, duplicates *spool.Spool[duplicate]) (err error) {
	a.summary.Repair = &repairSummary{}
	r := &repairer{auditor: a, handler: a.config.PlainHandler(), routes: map[*shard]string{}}
	switch {
	case duplicates.Len() == 0:
		return nil
	case r.handler == "":
		return fmt.Errorf("stale copies cannot be saved: %w", export.ErrNoPlainHandler)
	case a.NewestBy != solr.VersionField && !a.sawRank:
		// A slip of the hand can match a dynamic field.
		return fmt.Errorf("nothing was repaired, because no document has a value in %s", a.NewestBy)
	}
	if r.copyFields, err = a.calls.CopyFields(ctx, a.shards[a.collection.ActiveShards()[0].Name].leader.Replica); err != nil {
		return err
	}
	r.backups = backups{dir: a.BackupDir, collection: a.collection.Name}
	a.report.startPhase("Repairing", duplicates.Len())
	defer a.report.endPhase()
	err = duplicates.Drain(duplicatesPerBatch, func(batch []duplicate) error { return r.repairBatch(ctx, batch) })
	a.summary.Repair.Backups = r.backups.names()
	return errors.Join(err, r.backups.close(), r.commit(context.WithoutCancel(ctx)))
}

func (r *repairer) repairBatch(ctx context.Context, batch []duplicate) error {
	defer r.report.advance(len(batch))
	removals := make([][]*removal, len(batch))
	byShard := map[string][]*removal{}
	for i, d := range batch {
		removals[i] = removalsOf(d)
		for _, m := range removals[i] {
			byShard[m.stale.Shard] = append(byShard[m.stale.Shard], m)
		}
	}
	var err error
	for _, name := range slices.Sorted(maps.Keys(byShard)) {
		if err = r.removeFrom(ctx, r.shards[name], byShard[name]); err != nil {
			err = fmt.Errorf("repairing shard %s: %w", name, err)
			break
		}
	}
	for _, ofOneID := range removals {
		if tellErr := r.tellOutcome(ofOneID); tellErr != nil {
			return errors.Join(err, tellErr)
		}
	}
	return err
}

func removalsOf(d duplicate) (removals []*removal) {
	winner := d.Copies[0]
	for i, stale := range d.Copies {
		m := &removal{id: d.ID, winner: winner, stale: stale}
		switch {
		case stale.Repeated:
			m.kept = keptRepeated
		case i == 0:
			continue
		case stale.Version <= 2: // Solr gives 0 and 1 other meanings, and checkGuard counts down.
			m.kept = keptUnguarded
		case winner.Misplaced && !stale.Misplaced:
			m.kept = keptHome
		}
		removals = append(removals, m)
	}
	return removals
}

// pending returns those that nothing has stopped so far.
func pending(removals []*removal) []*removal {
	return slices.DeleteFunc(slices.Clone(removals), func(m *removal) bool { return m.kept != "" })
}

func idsOf(removals []*removal) []string {
	ids := make([]string, len(removals))
	for i, m := range removals {
		ids[i] = m.id
	}
	return ids
}

func (r *repairer) removeFrom(ctx context.Context, s *shard, removals []*removal) error {
	keep := func(m *removal, _ int64) { m.kept = keptChanged }
	keepStale := func(m *removal, version int64) {
		if m.kept = keptChanged; version == absent {
			m.kept = keptDeleted
		}
	}
	checkBoth := func() error {
		// The winner comes last, to leave it the least time to go unnoticed.
		if err := r.eachChanged(ctx, pending(removals), staleOf, keepStale); err != nil {
			return err
		}
		return r.eachChanged(ctx, pending(removals), winnerOf, keep)
	}
	// The first check keeps the backup free of copies that are sure to stay.
	if err := checkBoth(); err != nil {
		return err
	}
	if err := r.save(ctx, s, pending(removals)); err != nil {
		return err
	}
	if err := checkBoth(); err != nil {
		return err
	}
	if removals = pending(removals); len(removals) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	// Once deletes are sent, an interruption waits to learn what came of them.
	ctx = context.WithoutCancel(ctx)
	deleteErr := r.delete(ctx, s, removals)
	return errors.Join(deleteErr, r.confirm(ctx, s, removals, deleteErr == nil))
}

func staleOf(m *removal) place  { return m.stale }
func winnerOf(m *removal) place { return m.winner }

// written returns the replicas that a write reaches before it returns.
func (r *repairer) written(s *shard) []*replica {
	if r.view.Map.Standalone {
		return []*replica{s.leader}
	}
	return s.indexing()
}

// eachChanged calls changed for each replica on which a copy is no longer at
// the version that the scan saw.
func (r *repairer) eachChanged(ctx context.Context, removals []*removal, copyOf func(*removal) place, changed func(m *removal, version int64)) error {
	byShard := map[string][]*removal{}
	for _, m := range removals {
		byShard[copyOf(m).Shard] = append(byShard[copyOf(m).Shard], m)
	}
	for name, group := range byShard {
		latest, err := r.latestOn(ctx, r.written(r.shards[name]), idsOf(group))
		if err != nil {
			return err
		}
		for _, m := range group {
			for _, versions := range latest {
				if version := versions.of(m.id); version != copyOf(m).Version {
					changed(m, version)
				}
			}
		}
	}
	return nil
}

// save has the blocks on disk when it returns.
func (r *repairer) save(ctx context.Context, s *shard, removals []*removal) error {
	blocks := make([]solr.Object, len(removals))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(blockReaders)
	for i, m := range removals {
		reading.Go(func() (err error) {
			blocks[i], m.kept, err = r.readBlock(ctx, s.leader, m.id, m.stale.Version)
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return err
	}
	if blocks = slices.DeleteFunc(blocks, func(block solr.Object) bool { return block == nil }); len(blocks) == 0 {
		return nil
	}
	file, err := r.backups.save(s.Name, blocks)
	if err != nil {
		return fmt.Errorf("saving stale copies: %w", err)
	}
	for _, m := range pending(removals) {
		m.backup = file
	}
	return nil
}

// confirm learns from the replicas what the deletes did. wereAccepted means
// that Solr answered them all.
func (r *repairer) confirm(ctx context.Context, s *shard, removals []*removal, wereAccepted bool) error {
	latest, err := r.latestOn(ctx, r.written(s), idsOf(removals))
	if err != nil {
		return fmt.Errorf("deletes were sent, but their outcome is unknown: %w", err)
	}
	var missed error
	for _, m := range removals {
		switch version := latest[s.leader].of(m.id); {
		case version == absent:
			m.isRemoved = true
		case version != m.stale.Version:
			m.kept = keptChanged
		}
		for member, versions := range latest {
			if wereAccepted && versions.of(m.id) == m.stale.Version {
				missed = fmt.Errorf("the delete of %q had no effect on %s", m.id, member.URL)
			}
		}
	}
	// Two shards share no transaction, so the winner can go between the last
	// check and the delete. That ends as if it had gone just after the repair,
	// and to put the stale copy back could undo a deliberate delete.
	return errors.Join(missed, r.eachChanged(ctx, removals, winnerOf, func(m *removal, version int64) {
		m.isOrphaned = m.isOrphaned || m.isRemoved && version == absent
	}))
}

// tellOutcome reports on the stale copies of one id. Those that an error
// overtook go unmentioned.
func (r *repairer) tellOutcome(removals []*removal) error {
	for _, m := range removals {
		f := finding{ID: m.id, Copies: []place{m.stale}}
		switch {
		case m.isRemoved:
			f.Kind, f.Backup = kindRemoved, m.backup
			r.summary.Repair.Removed++
			if m.stale.Misplaced {
				r.summary.Remaining--
			}
			if m.isOrphaned {
				f.Kind = kindOrphaned
				r.summary.Repair.Orphaned++
			}
		case m.kept != "":
			f.Kind, f.Reason = kindKept, m.kept
			r.summary.Repair.Kept++
		default:
			continue
		}
		if err := r.tell(f); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(removals, func(m *removal) bool { return !m.isRemoved || m.isOrphaned }) {
		r.summary.Remaining--
	}
	return nil
}
