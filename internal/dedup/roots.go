package dedup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
)

// _root_ alone tells a root from a child, since anonymous children have no _nest_path_.
// A document from before the schema had the field lacks it, and is a root.

// pairsPerQuery keeps a query under Solr's default of 1,024 clauses.
const pairsPerQuery = 250

// rootless walks every term of the field.
const rootless = "(*:* -" + solr.RootField + ":[* TO *])"

// rootTest is how a schema lets roots be picked out.
type rootTest int

const (
	// allAreRoots holds for a schema that cannot nest.
	allAreRoots rootTest = iota
	// byDocValues compares the two fields in each document.
	byDocValues
	// byTerms has only the inverted index to go by. Functions would work on some
	// such schemas, but by loading both fields into Solr's heap.
	byTerms
)

func rootTestFor(schema *cluster.Schema) rootTest {
	key, _ := schema.Field(schema.UniqueKey)
	root, _ := schema.Field(solr.RootField)
	switch {
	case root.DocValues && key.DocValues && !root.MultiValued && root.Class == key.Class && key.Class != "SortableTextField":
		return byDocValues
	case root.Indexed:
		return byTerms
	}
	return allAreRoots
}

// openScan selects every root, at a cost that follows the size of the index. If
// hasRoots it selects the children too, and each row ends in its _root_: a core
// exports that much faster than it compares it with the id.
func (r *Reader) openScan(ctx context.Context, replicas []*cluster.Replica) (rows *export.Merged, hasRoots bool) {
	all := export.AllDocuments
	switch r.roots {
	case allAreRoots:
		return r.source.Merge(ctx, replicas, all), false
	case byTerms:
		roots := fmt.Sprintf("{!lucene}({!join from=%s to=%s v='*:*'} OR %s)", solr.RootField, r.key, rootless)
		return r.source.Merge(ctx, replicas, export.Selection{roots}), false
	case byDocValues:
	}
	// Even so _root_ is a quarter of a core's work, and most have no children. The
	// second look is for a commit before the export began.
	if r.source.IsSnapshot() && r.areChildless(ctx, replicas) {
		if rows = r.source.Merge(ctx, replicas, all); r.areChildless(ctx, replicas) {
			return rows, false
		}
		rows.Close()
	}
	return r.rootedSource.Merge(ctx, replicas, all), true
}

func (r *Reader) areChildless(ctx context.Context, replicas []*cluster.Replica) bool {
	var asking sync.WaitGroup
	isChildless := make([]bool, len(replicas))
	for i, replica := range replicas {
		asking.Go(func() { isChildless[i] = r.source.IsUnique(ctx, replica, solr.RootField) })
	}
	asking.Wait()
	return !slices.Contains(isChildless, false)
}

func isChild(row export.Row) bool {
	root := row[len(row)-1]
	return !root.IsMissing() && root != row[0]
}

// narrowed selects what the query matches, less the children if that is cheap.
// withoutChildren does the rest.
func (r *Reader) narrowed(query string) export.Selection {
	if r.roots != byDocValues {
		return export.Selection{query}
	}
	return export.Selection{query, fmt.Sprintf("{!frange l=1}if(exists(%s),eq(field(%s),%[1]s),true)", solr.RootField, quoted(r.key))}
}

// withoutChildren drops the children that narrowed let through, and unless
// keepRootless the documents that lack _root_ too, which are slow to find.
func (r *Reader) withoutChildren(ctx context.Context, replica *cluster.Replica, copies []Copy, keepRootless bool) ([]Copy, error) {
	if r.roots != byTerms {
		return copies, nil
	}
	isRoot := make(map[string]bool, len(copies))
	confirm := func(limit int, selection ...string) error {
		roots, err := r.every(ctx, replica, selection, limit)
		for _, root := range roots {
			isRoot[root.ID] = true
		}
		return err
	}
	for chunk := range slices.Chunk(copies, pairsPerQuery) {
		var pairs, doubtful []string
		for _, c := range chunk {
			pairs = append(pairs, fmt.Sprintf("(+%s:%s +%s:%[2]s)", r.key, quoted(c.ID), solr.RootField))
		}
		if err := confirm(len(chunk), "{!lucene q.op=OR}"+strings.Join(pairs, " ")); err != nil {
			return nil, err
		}
		for _, c := range chunk {
			if keepRootless && !isRoot[c.ID] {
				doubtful = append(doubtful, c.ID)
			}
		}
		if doubtful != nil {
			if err := confirm(len(doubtful), TermsQuery(r.key, doubtful), "{!lucene}"+rootless); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(copies, func(c Copy) bool { return !isRoot[c.ID] }), nil
}
