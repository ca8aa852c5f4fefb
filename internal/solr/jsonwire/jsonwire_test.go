package jsonwire

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
)

func TestEveryNamedListStyle(t *testing.T) {
	reply := solr.Object{{Name: "l", Value: solr.NamedList{{Name: "a", Value: int32(1)}, {Name: "b", Value: math.Inf(1)}}}}
	for style, want := range map[string]string{
		"":       `["a",1,"b","Infinity"]`,
		"flat":   `["a",1,"b","Infinity"]`,
		"map":    `{"a":1,"b":"Infinity"}`,
		"arrarr": `[["a",1],["b","Infinity"]]`,
		"arrmap": `[{"a":1},{"b":"Infinity"}]`,
		"arrntv": `[{"name":"a","type":"int","value":1},{"name":"b","type":"double","value":"Infinity"}]`,
	} {
		if got := string(Append(nil, reply, Style{NamedList: style})); got != `{"l":`+want+"}\n" {
			t.Errorf("json.nl=%s: got %s", style, got)
		}
	}
}

func TestDecodeIsLenient(t *testing.T) {
	got, err := Decode(`# comment
		{ bare: a-b.c, 'single' : 'it\'s', /* inline */ nested { "n": [1, -2.5e1,, true, null,] }, } // end`)
	want := solr.Object{
		{Name: "bare", Value: "a-b.c"},
		{Name: "single", Value: "it's"},
		{Name: "nested", Value: solr.Object{{Name: "n", Value: []any{int64(1), -25.0, true, nil}}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	for _, bad := range []string{"{", "[1 2]", "{a 1}", "{a:1,a:2}", "{} x", "01", "99999999999999999999", `"a`, strings.Repeat("[", 1<<20)} {
		if _, err := Decode(bad); err == nil {
			t.Errorf("%.20q was accepted", bad)
		}
	}
}

// Whatever both parsers take must mean the same to both.
func FuzzDecode(f *testing.F) {
	f.Add(`{"a":[1,2.5e-3,"\u00e9\ud83d\ude00\/",null,true],"b":{}}`)
	f.Add(`{a:b, /* c */ d {'e':[,]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Decode(text)
		if err != nil {
			return
		}
		var got struct{ V any }
		if err := json.Unmarshal(Append(nil, solr.Object{{Name: "v", Value: value}}, Style{Indent: true}), &got); err != nil {
			t.Fatalf("%#v was not written as JSON: %v", value, err)
		}
		var want any
		if json.Unmarshal([]byte(text), &want) == nil && !reflect.DeepEqual(got.V, want) {
			t.Errorf("got %#v, want %#v", got.V, want)
		}
	})
}
