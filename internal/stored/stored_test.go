package stored

import (
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
)

func textOf(doc solr.Object) string {
	return strings.TrimSpace(string(jsonwire.Append(nil, doc, jsonwire.Style{})))
}

func blockOf(paths ...string) (block []solr.Object) {
	for i, path := range paths {
		block = append(block, solr.Object{{Name: "id", Value: int64(i)}, {Name: solr.VersionField, Value: int64(7)}, {Name: solr.NestPathField, Value: path}})
	}
	return block
}

func TestNestGivesEachChildToItsParent(t *testing.T) {
	got := textOf(Nest(blockOf("", "/a#1/b#", "/a#1", "/a#10/b#0", "/a#10", "")))
	if want := `{"id":5,"_childDocuments_":[{"id":0}],"a":[{"id":2,"b":{"id":1}},{"id":4,"b":[{"id":3}]}]}`; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzNestLosesNoDocument(f *testing.F) {
	f.Add("/a#/b#0 /a# /a#  /id#")
	f.Fuzz(func(t *testing.T, paths string) {
		block := blockOf(strings.Split(paths, " ")...)
		var count func(value any) int
		count = func(value any) (n int) {
			if _, isID := value.(int64); isID {
				return 1
			}
			for _, field := range solr.Entries(value) {
				for _, item := range solr.ListOf(field.Value) {
					n += count(item)
				}
			}
			return n
		}
		if got := count(Nest(block)); got != len(block) {
			t.Errorf("%d documents of %d", got, len(block))
		}
	})
}

func TestUndoDropsOnlyTheValuesThatSolrCopiesAgain(t *testing.T) {
	doc, err := jsonwire.Decode(`{"a_t":["x","y"],"all":["own","x","y","x"],"a_s":["x","y"],"long":"😀llo","short":"😀","alone":"z","n":5,"x":5.0}`)
	if err != nil {
		t.Fatal(err)
	}
	got := textOf(CopyFields{{"*_t", "all", 0}, {"*_t", "*_s", 0}, {"long", "short", 2}, {"unstored", "alone", 0}, {"n", "x", 0}}.Undo(solr.Entries(doc)))
	if want := `{"a_t":["x","y"],"all":["own","x"],"long":"😀llo","alone":"z","n":5}`; got != want {
		t.Errorf("got %s", got)
	}
}
