package wire

import (
	"testing"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/solr"
)

func FuzzClearExact(f *testing.F) {
	f.Add(`"response":{"numFoundExact":true <result name="response" numFoundExact="true">`, int64(1<<40))
	f.Fuzz(func(t *testing.T, echo string, found int64) {
		if !utf8.ValidString(echo) {
			return // Solr refuses such a parameter.
		}
		for _, name := range []string{"json", "xml", "javabin"} {
			format, _ := FormatOf(solr.Params{"wt": {name}})
			write := func(exact bool) string {
				return string(format.Append(nil, solr.Object{
					{Name: "responseHeader", Value: solr.Object{{Name: "q", Value: echo}}},
					{Name: "response", Value: &solr.DocumentList{NumFound: found, NumFoundExact: exact}},
					{Name: "other", Value: &solr.DocumentList{NumFoundExact: true}},
				}))
			}
			if got := ClearExact(write(true)); got != write(false) || ClearExact(got) != got {
				t.Errorf("%s: %q", name, got)
			}
		}
		ClearExact(echo)
	})
}
