package audit

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	nestPathField  = "_nest_path_"
	anonymousLabel = "_childDocuments_"
	usualBlockSize = 100
)

// readBlock returns all that a delete of the id would remove, as one document
// that Solr takes back; or else why the copy must stay. It searches, because
// real-time get and [child] leave out anonymous children.
func (r *repairer) readBlock(ctx context.Context, leader *replica, id string, version int64) (block solr.Object, kept string, err error) {
	schema := r.config.Schema
	deletedBy, fields := schema.UniqueKey, "*,"+schema.UniqueKey+","+versionField
	if root, _ := schema.Field(rootField); root.Indexed {
		deletedBy = rootField
	}
	if _, nests := schema.Field(nestPathField); nests {
		fields += "," + nestPathField
	}
	params := export.PlainParams(export.Selection{dedup.TermsQuery(deletedBy, []string{id})})
	params.Set("fl", fields)
	params.Set("sort", "_docid_ asc")
	var docs []solr.Object
	for rows, total := int64(0), int64(usualBlockSize); total > rows; {
		rows = total
		params.Set("rows", strconv.FormatInt(rows, 10))
		if docs, total, err = r.documents(ctx, leader, r.handler, params); err != nil {
			return nil, "", err
		}
	}
	root := slices.IndexFunc(docs, func(doc solr.Object) bool { return solr.Text(doc.Get(schema.UniqueKey)) == id })
	switch {
	case root < 0 && deletedBy == rootField:
		return nil, keptRootless, nil
	case root >= 0 && root < len(docs)-1:
		return nil, keptRepeated, nil
	case root < 0 || docs[root].Get(versionField) != version:
		return nil, keptChanged, nil
	}
	for i := range docs {
		docs[i] = withoutCopiedValues(docs[i], r.copyFields)
	}
	return nest(docs), "", nil
}

// nest rebuilds a document from its block, in which children come before their
// parent. Those without a path become anonymous children of the root, in an
// order that indexes to the same block.
func nest(block []solr.Object) solr.Object {
	type child struct {
		path string
		doc  solr.Object
	}
	var waiting []child
	for i, doc := range block {
		path, _ := doc.Get(nestPathField).(string)
		// Solr makes these anew, and would take a version for a condition.
		for _, name := range []string{versionField, rootField, nestPathField, "_nest_parent_"} {
			doc.Delete(name)
		}
		first := len(waiting)
		for first > 0 && (i == len(block)-1 || path != "" && strings.HasPrefix(waiting[first-1].path, path+"/")) {
			first--
		}
		for _, c := range waiting[first:] {
			adopt(&doc, c.path, c.doc)
		}
		waiting = append(waiting[:first], child{path, doc})
	}
	return waiting[0].doc
}

// adopt reads the end of a path: "/parts#2" is one of a list, and "/lid#" is
// the only one.
func adopt(parent *solr.Object, path string, child solr.Object) {
	label, isListed := anonymousLabel, true
	step := path[strings.LastIndexByte(path, '/')+1:]
	if mark := strings.LastIndexByte(step, '#'); mark >= 0 {
		label = step[:mark]
		isListed = mark < len(step)-1 || label == anonymousLabel
	}
	if !isListed && parent.Get(label) == nil {
		parent.Set(label, child)
		return
	}
	parent.Set(label, append(listOf(parent.Get(label)), child))
}

// listOf returns the values of a field that has none, one or many.
func listOf(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}
