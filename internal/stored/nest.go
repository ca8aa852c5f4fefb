// Package stored turns what a search returns of a document back into what
// /update takes.
package stored

import (
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

const anonymousLabel = "_childDocuments_"

// IsInternal reports whether Solr makes a field anew. It would take a version
// for a condition.
func IsInternal(name string) bool {
	return name == solr.VersionField || name == solr.RootField || name == solr.NestPathField || name == "_nest_parent_"
}

// Nest rebuilds a document from its block, in which children come before their
// parent. Those without a path become anonymous children of the root, in an
// order that indexes to the same block.
func Nest(block []solr.Object) solr.Object {
	type child struct {
		path string
		doc  solr.Object
	}
	var waiting []child
	for i, doc := range block {
		path, _ := doc.Get(solr.NestPathField).(string)
		doc = slices.DeleteFunc(doc, func(field solr.Entry) bool { return IsInternal(field.Name) })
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
	if name, place, found := strings.CutLast(step, "#"); found {
		label, isListed = name, place != "" || name == anonymousLabel
	}
	if !isListed && parent.Get(label) == nil {
		parent.Set(label, child)
		return
	}
	parent.Set(label, append(solr.ListOf(parent.Get(label)), child))
}
