package search

import (
	"testing"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// What these parsers should make of good input is learnt from real Solr, in
// e2e. These make sure that no input stalls them or breaks their promises.

func FuzzFieldList(f *testing.F) {
	f.Add(`id, k:sum(a, 'b)') *_s s:score,{!func key=x}$f [child fl='a,b'] j:[json]`)
	f.Fuzz(func(t *testing.T, fl string) {
		fields, err := parseFieldList(solr.Params{"fl": {fl}}, &cluster.Schema{UniqueKey: "id"}, "json")
		if err == nil && fields.onlyKeys && !fields.plain {
			t.Errorf("%q has only keys, yet is not plain", fl)
		}
	})
}

func FuzzSort(f *testing.F) {
	f.Add(`score desc, query({!v='a, b'}) ASC,$x top,_docid_ asc`)
	f.Fuzz(func(t *testing.T, text string) {
		if order, err := parseSort(text, &cluster.Schema{}); err == nil && len(order) == 0 {
			t.Errorf("%q gave no clause", text)
		}
	})
}

func FuzzJSONRequest(f *testing.F) {
	f.Add(`{query:{bool:{must:["${a}",{"#t":{frange:{l:1,query:{param:a}}}}]}},filter:x,limit:3,queries:{b:[c]},params:{a:[1]}}`)
	f.Fuzz(func(t *testing.T, body string) {
		request := solr.Params{"json": {body}, "fq": {"kept"}}
		params, err := effectiveParams(request, cluster.Layers{})
		if len(request) != 2 || len(request["fq"]) != 1 {
			t.Errorf("the caller's parameters became %v", request)
		}
		if err == nil && params.Get("fq") != "kept" {
			t.Errorf("the caller's filter was lost: %v", params)
		}
	})
}
