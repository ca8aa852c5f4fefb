package dedup

import (
	"slices"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
)

func FuzzTermsQuery(f *testing.F) {
	f.Add("a,", `~${x}\"`, ",~,")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		ids := []string{a, b, c}
		query := TermsQuery("id", ids)
		local, rest, err := solr.LocalParams(query, nil)
		if err != nil || rest != "" || strings.Contains(query, "${") || !slices.Equal(strings.Split(local.Get("v"), local.Get("separator")), ids) {
			t.Errorf("%q gave %s: %v", ids, query, err)
		}
	})
}
