package audit

import (
	"context"
	"slices"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stored"
)

const usualBlockSize = 100

// readBlock returns all that a delete of the id would remove, as one document
// that Solr takes back; or else why the copy must stay. It searches, because
// real-time get and [child] leave out anonymous children.
func (r *repairer) readBlock(ctx context.Context, leader *replica, id string, version int64) (block solr.Object, kept string, err error) {
	schema := r.config.Schema
	deletedBy, fields := schema.UniqueKey, "*,"+schema.UniqueKey+","+solr.VersionField
	if root, _ := schema.Field(solr.RootField); root.Indexed {
		deletedBy = solr.RootField
	}
	if _, nests := schema.Field(solr.NestPathField); nests {
		fields += "," + solr.NestPathField
	}
	params := export.PlainParams(export.Selection{dedup.TermsQuery(deletedBy, []string{id})})
	params.Set("fl", fields)
	docs, err := r.calls.SearchAll(ctx, leader.Replica, r.handler, params, usualBlockSize)
	if err != nil {
		return nil, "", err
	}
	root := slices.IndexFunc(docs, func(doc solr.Object) bool { return solr.Text(doc.Get(schema.UniqueKey)) == id })
	switch {
	case root < 0 && deletedBy == solr.RootField:
		return nil, keptRootless, nil
	case root >= 0 && root < len(docs)-1:
		return nil, keptRepeated, nil
	case root < 0 || docs[root].Get(solr.VersionField) != version:
		return nil, keptChanged, nil
	}
	for i := range docs {
		docs[i] = r.copyFields.Undo(docs[i])
	}
	return stored.Nest(docs), "", nil
}
