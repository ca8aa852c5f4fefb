package dedup

import (
	"context"
	"fmt"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const idsPerLookup = 2000

// Reader finds the copies that cores hold, as their searches see them. It needs
// only Solr's read permission, and is safe for concurrent use.
type Reader struct {
	// rootedSource is source with _root_ as its last field, if that has docValues.
	source, rootedSource *export.Source

	key   string
	roots rootTest
	// These are positions in a row, or 0 for a field that is not read.
	rankAt, routeAt int
}

// NewReader returns a reader for cores with that config. newestBy is the field
// that ranks copies before _version_ does, or "".
func NewReader(view *router.View, config *cluster.Config, newestBy string) (*Reader, error) {
	return NewRouteReader(view, config, newestBy, "")
}

// NewRouteReader is NewReader for copies whose Route is read from routeField.
func NewRouteReader(view *router.View, config *cluster.Config, newestBy, routeField string) (*Reader, error) {
	r := &Reader{key: config.Schema.UniqueKey, roots: rootTestFor(config.Schema)}
	fields := []string{solr.VersionField}
	if newestBy != "" && newestBy != solr.VersionField {
		fields = append(fields, newestBy)
		r.rankAt = len(fields)
	}
	if routeField != "" {
		fields = append(fields, routeField)
		r.routeAt = len(fields)
	}
	var err error
	r.source, err = export.NewSource(view, config, fields...)
	if err == nil && r.roots == byDocValues {
		r.rootedSource, err = export.NewSource(view, config, append(fields, solr.RootField)...)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell copies apart: %w", err)
	}
	return r, nil
}

// Scan calls visit for each id in order, with one copy from each replica that
// has it. The slice is reused, and visit may reorder it. After an error the ids
// visited so far are right, but are not all.
func (r *Reader) Scan(ctx context.Context, replicas []*cluster.Replica, visit func(copies []Copy) error) error {
	rows, hasRoots := r.openScan(ctx, replicas)
	defer rows.Close()
	var copies []Copy
	for rows.Next() {
		row, replica := rows.Row()
		if hasRoots && isChild(row) {
			continue
		}
		next := r.copyOf(row, replica)
		if len(copies) > 0 && copies[0].ID != next.ID {
			if err := visit(copies); err != nil {
				return err
			}
			copies = copies[:0]
		}
		if i := slices.IndexFunc(copies, func(c Copy) bool { return c.Replica == next.Replica }); i >= 0 {
			copies[i] = repeated(copies[i], next)
		} else {
			copies = append(copies, next)
		}
	}
	if err := rows.Err(); err != nil || len(copies) == 0 {
		return err
	}
	return visit(copies)
}

// Lookup returns the replica's copy of each of the ids that it has.
func (r *Reader) Lookup(ctx context.Context, replica *cluster.Replica, ids []string) ([]Copy, error) {
	var copies []Copy
	for chunk := range slices.Chunk(ids, idsPerLookup) {
		found, err := r.every(ctx, replica, r.narrowed(TermsQuery(r.key, chunk)), len(chunk))
		if err != nil {
			return nil, err
		}
		copies = append(copies, found...)
	}
	return r.withoutChildren(ctx, replica, onePerID(copies), true)
}

// Newest returns the replica's copies with a version above the given one,
// highest first. They are all there if total is at most limit.
//
// Where _root_ or the uniqueKey lacks docValues, children count towards both
// limit and total, and documents from before the schema had _root_ are left out.
func (r *Reader) Newest(ctx context.Context, replica *cluster.Replica, above int64, limit int) (copies []Copy, total int64, err error) {
	order := solr.VersionField + " desc"
	if r.roots == byTerms && r.source.CanSortByPosition() {
		// A root has the version of its children, and follows them in the index.
		order += ",_docid_ desc"
	}
	copies, total, err = r.top(ctx, replica, r.narrowed(versionsAbove(above)), order, limit)
	if err != nil {
		return nil, 0, err
	}
	copies, err = r.withoutChildren(ctx, replica, onePerID(copies), false)
	return copies, total, err
}

// countAbove counts the documents with a higher version, children too.
func (r *Reader) countAbove(ctx context.Context, replica *cluster.Replica, version int64) (int64, error) {
	_, total, err := r.top(ctx, replica, export.Selection{versionsAbove(version)}, solr.VersionField+" desc", 0)
	return total, err
}

func versionsAbove(version int64) string {
	return fmt.Sprintf(`{!lucene}%s:{"%d" TO *]`, solr.VersionField, version)
}

// every returns all that is selected, in one request if that is at most expected.
func (r *Reader) every(ctx context.Context, replica *cluster.Replica, selection export.Selection, expected int) ([]Copy, error) {
	for {
		copies, total, err := r.top(ctx, replica, selection, solr.VersionField+" desc", expected)
		if err != nil || total <= int64(expected) {
			return copies, err
		}
		expected = 2 * int(total)
	}
}

func (r *Reader) top(ctx context.Context, replica *cluster.Replica, selection export.Selection, order string, limit int) ([]Copy, int64, error) {
	rows, total, err := r.source.Top(ctx, replica, selection, order, limit)
	copies := make([]Copy, len(rows))
	for i, row := range rows {
		copies[i] = r.copyOf(row, replica)
	}
	return copies, total, err
}

func (r *Reader) copyOf(row export.Row, replica *cluster.Replica) Copy {
	c := Copy{ID: row[0].String(), Replica: replica, Version: row[1].Int()}
	if r.rankAt > 0 {
		c.Rank = row[r.rankAt]
	}
	if r.routeAt > 0 {
		c.Route = row[r.routeAt]
	}
	return c
}

// onePerID folds one replica's repeats, and keeps the order.
func onePerID(copies []Copy) []Copy {
	positions := make(map[string]int, len(copies))
	kept := copies[:0]
	for _, c := range copies {
		if i, seen := positions[c.ID]; !seen {
			positions[c.ID] = len(kept)
			kept = append(kept, c)
		} else if kept[i] != c { // An id may have been asked for twice.
			kept[i] = repeated(kept[i], c)
		}
	}
	return kept
}

// repeated returns the one that stands for two documents of one core.
func repeated(a, b Copy) Copy {
	if Compare(b, a) > 0 {
		a = b
	}
	a.Repeated = true
	return a
}
