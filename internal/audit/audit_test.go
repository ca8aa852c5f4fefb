package audit

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
)

func textOf(doc solr.Object) string {
	return strings.TrimSpace(string(jsonwire.Append(nil, doc, jsonwire.Style{})))
}

func blockOf(paths ...string) (block []solr.Object) {
	for i, path := range paths {
		block = append(block, solr.Object{{Name: "id", Value: int64(i)}, {Name: versionField, Value: int64(7)}, {Name: nestPathField, Value: path}})
	}
	return block
}

func TestNestGivesEachChildToItsParent(t *testing.T) {
	got := textOf(nest(blockOf("", "/a#1/b#", "/a#1", "/a#10/b#0", "/a#10", "")))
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
				for _, item := range listOf(field.Value) {
					n += count(item)
				}
			}
			return n
		}
		if got := count(nest(block)); got != len(block) {
			t.Errorf("%d documents of %d", got, len(block))
		}
	})
}

func TestABackupDropsOnlyTheValuesThatSolrCopiesAgain(t *testing.T) {
	doc, err := jsonwire.Decode(`{"a_t":["x","y"],"all":["own","x","y","x"],"a_s":["x","y"],"long":"héllo","short":"hé","alone":"z"}`)
	if err != nil {
		t.Fatal(err)
	}
	got := textOf(withoutCopiedValues(solr.Entries(doc), []copyField{{"*_t", "all", 0}, {"*_t", "*_s", 0}, {"long", "short", 2}, {"unstored", "alone", 0}}))
	if want := `{"a_t":["x","y"],"all":["own","x"],"long":"héllo","alone":"z"}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestASpoolGivesBackItsItemsInBatches(t *testing.T) {
	var items spool[suspect]
	defer items.discard()
	want := []suspect{{"a", "s1"}, {"", "s2"}, {"c\n", ""}}
	for _, item := range want {
		if err := items.add(item); err != nil {
			t.Fatal(err)
		}
	}
	var batches [][]suspect
	err := items.drain(2, func(batch []suspect) error {
		batches = append(batches, batch)
		return nil
	})
	if err != nil || len(batches) != 2 || !slices.Equal(slices.Concat(batches...), want) {
		t.Errorf("got %q, %v", batches, err)
	}
}

func FuzzAReportKeepsIdsAndIsSafeToPrint(f *testing.F) {
	f.Add("\x1b[2J\u009b\u202e\x7f\U000e0001\n")
	f.Fuzz(func(t *testing.T, id string) {
		for _, isJSON := range []bool{false, true} {
			var out strings.Builder
			report := NewReport(&out, ReportOptions{JSON: isJSON})
			if report.add(finding{Kind: kindDuplicate, ID: id, Copies: []place{{NewestBy: id}}}) != nil || report.End(nil) != nil {
				t.Fatal("the report failed")
			}
			line := strings.TrimSuffix(out.String(), "\n")
			if strings.ContainsFunc(line, func(char rune) bool { return !unicode.IsPrint(char) }) {
				t.Errorf("%q is not safe", line)
			}
			var read finding
			if isJSON && utf8.ValidString(id) && (json.Unmarshal([]byte(line), &read) != nil || read.ID != id) {
				t.Errorf("%s does not give %q", line, id)
			}
		}
	})
}
