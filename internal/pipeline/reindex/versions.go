package reindex

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/spool"
)

var errLiveChanged = errors.New("stopped before the swap, which would lose writes")

// marks are a _version_ for each shard, which counts on its own.
type marks map[string]int64

// of gives a shard that has been split off since the lowest of them.
func (m marks) of(shard string) int64 {
	if version, isKnown := m[shard]; isKnown || len(m) == 0 {
		return version
	}
	return slices.Min(slices.Collect(maps.Values(m)))
}

// above selects all that any shard has above its mark, and some more.
func (m marks) above() export.Selection {
	return export.Selection{fmt.Sprintf(`{!lucene}%s:{"%d" TO *]`, solr.VersionField, m.of(""))}
}

// idWalk goes through a collection's ids in order, its children's too.
type idWalk struct {
	rows    *export.Merged
	hasNext bool
	// The rest describes the current id, over all its copies.
	id     string
	key    export.Value
	copies []version
}

type version struct {
	shard  string
	number int64
}

func (c *opened) walk(ctx context.Context, selection export.Selection) (*idWalk, error) {
	source, err := export.NewSource(c.view, c.config, solr.VersionField)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	rows := source.Merge(ctx, c.leaders, selection)
	return &idWalk{rows: rows, hasNext: rows.Next()}, nil
}

func (w *idWalk) next() bool {
	for w.copies = w.copies[:0]; w.hasNext; w.hasNext = w.rows.Next() {
		row, replica := w.rows.Row()
		if len(w.copies) > 0 && row[0] != w.key {
			break
		}
		w.id, w.key, w.copies = row[0].String(), row[0], append(w.copies, version{replica.Shard.Name, row[1].Int()})
	}
	return len(w.copies) > 0
}

func (w *idWalk) isAbove(m marks) bool {
	return slices.ContainsFunc(w.copies, func(v version) bool { return v.number > m.of(v.shard) })
}

// signature changes with any write to the id.
func (w *idWalk) signature() (sum uint64) {
	for _, v := range w.copies {
		sum += xxhash.Sum64(fmt.Appendln(nil, w.id, v.number))
	}
	return sum
}

// walkCommitted visits the ids after a commit.
func (s *site) walkCommitted(ctx context.Context, name string, selection export.Selection, visit func(*idWalk)) error {
	if err := s.commit(ctx, name); err != nil {
		return err
	}
	c, err := s.open(ctx, name)
	if err != nil {
		return err
	}
	w, err := c.walk(ctx, selection)
	if err != nil {
		return err
	}
	defer w.rows.Close()
	for w.next() {
		visit(w)
	}
	return w.rows.Err()
}

// spoolIDs lists the ids after a commit, children's too.
func (s *site) spoolIDs(ctx context.Context, name string, into *spool.Spool[string]) error {
	var addErr error
	err := s.walkCommitted(ctx, name, export.AllDocuments, func(w *idWalk) {
		if addErr == nil {
			addErr = into.Add(w.id)
		}
	})
	return errors.Join(err, addErr)
}

func (s *site) fingerprint(ctx context.Context, name string) (string, error) {
	var count, sum uint64
	err := s.walkCommitted(ctx, name, export.AllDocuments, func(w *idWalk) { count, sum = count+1, sum+w.signature() })
	return fmt.Sprintf("%d:%016x", count, sum), err
}

// guard makes any change to the live collection from now on stop the swap.
func (r *run) guard(ctx context.Context, s *site) (err error) {
	if s.live != "" && !r.DiscardWrites {
		s.progress.Fingerprint, err = s.fingerprint(ctx, s.live)
	}
	return err
}

func (s *site) checkUnchanged(ctx context.Context) error {
	if s.progress.Fingerprint == "" {
		return nil
	}
	now, err := s.fingerprint(ctx, s.progress.Previous)
	if err == nil && now != s.progress.Fingerprint {
		err = fmt.Errorf("%w: the live collection %s has changed since the load began; stop its writers and run this again, or give --discard-writes", errLiveChanged, s.progress.Previous)
	}
	return err
}

// lastVersions returns the version of each shard's last write, be it a delete or
// not yet committed.
func (s *site) lastVersions(ctx context.Context, name string) (marks, error) {
	c, err := s.open(ctx, name)
	if err != nil {
		return nil, err
	}
	source, err := export.NewSource(c.view, c.config, solr.VersionField)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	last := marks{}
	for _, leader := range c.leaders {
		reply, err := s.calls.Ask(ctx, leader, "/get", "getVersions=1")
		if err != nil {
			return nil, err
		}
		// A restored or split shard has an empty log.
		rows, _, err := source.Top(ctx, leader, export.AllDocuments, solr.VersionField+" desc", 1)
		if err != nil {
			return nil, err
		}
		var highest int64
		for _, row := range rows {
			highest = row[1].Int()
		}
		logged, _ := reply.Get("versions").([]any)
		for _, item := range logged {
			number, _ := item.(int64)
			highest = max(highest, number, -number)
		}
		last[leader.Shard.Name] = highest
	}
	return last, nil
}
