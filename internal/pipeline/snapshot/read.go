package snapshot

import (
	"context"
	"errors"
)

// Document is a document as it now stands.
type Document struct {
	ID string
	// Position is that of its last change, or its children's.
	Position Position
	// Body is the whole of it as Solr takes it in JSON, with its children
	// nested. It is nil if the document is deleted.
	Body []byte
}

// ErrPruned means that a reader is so far behind that it would miss deletes.
var ErrPruned = errors.New("the snapshot store no longer has all the deletes since that position")

// pageBytes ends a page early.
const pageBytes = 8 << 20

// Reader gives documents in the order of their last changes. One that changes
// after it was read comes again, so whoever reads to the end while the feed is
// paused has all that the store has.
type Reader struct {
	feed *Feed
	at   Position
	// Deletes up to began are of documents that this reader never gave.
	began Position
}

// All reads every document, and then the changes since the call.
func (f *Feed) All(ctx context.Context) (*Reader, error) {
	began, err := f.Position(ctx)
	return &Reader{feed: f, began: began}, err
}

// Since reads the documents that were changed or deleted after the position.
func (f *Feed) Since(position Position) *Reader { return &Reader{feed: f, at: position} }

// Position returns that of the last document given.
func (r *Reader) Position() Position { return r.at }

// Next returns at most limit documents, no id twice. None means that there are
// no more for now.
func (r *Reader) Next(ctx context.Context, limit int) ([]Document, error) {
	db := r.feed.read(ctx)
	page, err := r.feed.page(db, r.at, r.began, limit)
	if err != nil {
		return nil, err
	}
	var pruned Position
	if err := db.row(`SELECT COALESCE(MAX(pruned), 0) FROM solrgate_feeds WHERE feed = ?`, r.feed.alias).Scan(&pruned); err != nil {
		return nil, err
	}
	if pruned > max(r.at, r.began) {
		return nil, ErrPruned
	}
	if len(page) > 0 {
		r.at = page[len(page)-1].Position
	}
	return page, nil
}

// page is one statement, so it sees parents and children at one moment. Each
// document's row is followed by its children's, field by field.
func (f *Feed) page(db session, after, deletesAfter Position, limit int) (page []Document, err error) {
	var row Document
	var field, openField, childID string
	size := 0
	if fitting := f.fitting.Load(); fitting > 0 {
		limit = int(min(int64(limit), fitting))
	}
	err = db.each(`WITH page AS (
			SELECT seq, id, body FROM solrgate_documents WHERE feed = ? AND seq > ? AND (deleted_at IS NULL OR seq > ?) ORDER BY seq LIMIT ?)
		SELECT seq, '' AS field, '' AS child, id, body FROM page
		UNION ALL
		SELECT page.seq, c.field, c.id, page.id, c.body FROM page CROSS JOIN solrgate_children c
			WHERE c.feed = ? AND c.parent = page.id AND page.body IS NOT NULL
		ORDER BY 1, 2, 3`,
		[]any{f.alias, after, deletesAfter, limit, f.alias}, []any{&row.Position, &field, &childID, &row.ID, &row.Body}, func() bool {
			if field == "" && size >= pageBytes {
				return false
			}
			if field == "" {
				page = append(page, row)
			} else {
				parent := &page[len(page)-1]
				parent.Body = nest(parent.Body, field, field == openField, row.Body)
			}
			openField = field
			size += len(row.Body)
			return true
		})
	// The database sorts all that is asked for, however soon the page is full.
	if size > 0 {
		f.fitting.Store(1 + 2*int64(len(page))*pageBytes/int64(size))
	}
	return page, err
}

// nest adds a child to the array that ends the parent, or in a new one.
func nest(parent []byte, field string, isLastField bool, child []byte) []byte {
	if isLastField {
		parent = append(parent[:len(parent)-len("]}")], ',')
	} else {
		parent = append(appendName(parent[:len(parent)-len("}")], field), '[')
	}
	return append(append(parent, child...), "]}"...)
}

// EachChanged visits the ids that were changed after the position, and those
// deleted whose tombstones are still kept. visit must not use the store.
func (f *Feed) EachChanged(ctx context.Context, after Position, visit func(id string)) error {
	var id string
	return f.read(ctx).each(`SELECT id FROM solrgate_documents WHERE feed = ? AND seq > ?`, []any{f.alias, after}, []any{&id}, func() bool {
		visit(id)
		return true
	})
}
