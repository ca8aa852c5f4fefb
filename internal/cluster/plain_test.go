package cluster

import (
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
)

func TestPlainHandlerAvoidsWhatARequestCannotUndo(t *testing.T) {
	query := []string{"QueryComponent"}
	for name, meddling := range map[string]*Handler{
		"appended fq":    {Components: query, Layers: Layers{Appends: solr.Params{"fq": {"a:b"}}}},
		"invariant fq":   {Components: query, Layers: Layers{Invariants: solr.Params{"fq": {"a:b"}}}},
		"invariant rows": {Components: query, Layers: Layers{Invariants: solr.Params{"rows": {"2"}}}},
		"invariant wt":   {Components: query, Layers: Layers{Invariants: solr.Params{"wt": {"xml"}}}},
		"default rq":     {Components: query, Layers: Layers{Defaults: solr.Params{"rq": {"{!rerank}"}}}},
		"plugin":         {Components: []string{"com.example.Acl", "QueryComponent"}},
		"no query":       {Components: []string{"TermsComponent"}},
	} {
		config := &Config{Handlers: map[string]*Handler{"/select": meddling, "/z": {Components: query}}}
		if got := config.PlainHandler(); got != "/z" {
			t.Errorf("%s: chose %q", name, got)
		}
	}
}
