package facet

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// suffixSchema gives a field its type by the end of its name.
type suffixSchema map[string]string

func (s suffixSchema) Field(name string) (cluster.Field, bool) {
	class, found := s[name[strings.LastIndexByte(name, '_')+1:]]
	return cluster.Field{Class: class}, found
}

var testSchema = suffixSchema{"s": "StrField", "i": "IntPointField", "de": "CollationField"}

// paramsOf reads plain text between &s.
func paramsOf(text string) solr.Params {
	params := solr.Params{}
	for pair := range strings.SplitSeq(text, "&") {
		name, value, _ := strings.Cut(pair, "=")
		params[name] = append(params[name], value)
	}
	return params
}

func TestTheFirstRequest(t *testing.T) {
	for given, want := range map[string]string{
		"facet.field=k_s&facet.field=k_s":                               "{!key=_facet0 facet.limit=160 facet.mincount=0 facet.sort=count}k_s",
		"facet.field=n_i&facet.limit=-1":                                "{!key=_facet0 facet.limit=-1 facet.mincount=1 facet.sort=index}n_i",
		"facet.field=k_s&facet.sort=index&facet.offset=5":               "{!key=_facet0 facet.limit=105 facet.mincount=0 facet.sort=index facet.offset=0}k_s",
		"facet.field=k_s&facet.sort=false&facet.mincount=9":             "{!key=_facet0 facet.limit=160 facet.mincount=3 facet.sort=index}k_s",
		"facet.field=k_s&facet.zeros=false&facet.overrequest.ratio=NaN": "{!key=_facet0 facet.limit=100 facet.mincount=1 facet.sort=count}k_s",
		"facet.field={!facet.limit=8}k_s&f.k_s.facet.limit=2":           "{!key=_facet0 f.k_s.facet.limit=100 facet.mincount=0 facet.sort=count facet.limit=8}k_s",
	} {
		params := paramsOf(given)
		request, err := Parse(params, testSchema, 4)
		if err != nil {
			t.Fatalf("%s: %v", given, err)
		}
		if request.First(params); !reflect.DeepEqual(params[fieldParam], []string{want}) {
			t.Errorf("%s:\n got %q\nwant %q", given, params[fieldParam], want)
		}
	}
}

func TestWhatIsLeftToSolr(t *testing.T) {
	many := func(prefix string, n int) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(prefix + strconv.Itoa(i) + "_s&")
		}
		return text.String()
	}
	for given, want := range map[string]Unsupported{
		"facet.heatmap=where":                                      "facet.heatmap",
		"facet.field=k_de":                                         fieldParam,
		"facet.field=unknown":                                      fieldParam,
		"facet.field=k_s&f.k_s.group.facet=on":                     groupParam,
		"facet.query={!group.facet=true}x":                         groupParam,
		"facet.field=" + strings.Repeat("k", maxNameLength) + "_s": fieldParam,
		many("facet.field=", maxFields+1):                          fieldParam,
		many("facet.query=", maxQueries+1):                         queryParam,
		// Mistakes have no name.
		"facet.field=k_s&facet.offset=-1":    "",
		"facet.field=k_s&facet.missing=some": "",
		"facet.field={!key='k_s":             "",
	} {
		_, err := Parse(paramsOf(given), testSchema, 2)
		if got, _ := errors.AsType[Unsupported](err); err == nil || got != want {
			t.Errorf("%.80s: %v, want %q", given, err, string(want))
		}
	}
}

func TestAReplyThatDoesNotMatchIsAnError(t *testing.T) {
	request, err := Parse(paramsOf("facet.field=n_i"), testSchema, 2)
	if err != nil {
		t.Fatal(err)
	}
	reply := func(key, term string, count any) solr.Object {
		fields := solr.Object{{Name: key, Value: solr.NamedList{{Name: term, Value: count}}}}
		return solr.Object{{Name: Section, Value: solr.Object{{Name: "facet_fields", Value: fields}}}}
	}
	if _, err := request.ReadFirst(reply("_facet0", "7", int32(1))); err != nil {
		t.Fatal(err)
	}
	for _, bad := range []solr.Object{nil, reply("n_i", "7", int32(1)), reply("_facet0", "seven", int32(1)), reply("_facet0", "7", "1")} {
		if _, err := request.ReadFirst(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
