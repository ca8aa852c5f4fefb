package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
)

var (
	shortSearch     = regexp.MustCompile(`\b([XS])\(([^;]*); ([^;)]*)(?:; ([^)]*))?\)`)
	shortCollection = regexp.MustCompile(`(search\("?)C\b`)
)

// expression writes out the short forms of testdata/streams.txt.
func expression(short, collection string) string {
	long := shortSearch.ReplaceAllStringFunc(short, func(search string) string {
		parts := shortSearch.FindStringSubmatch(search)
		if parts[4] == "" {
			parts[4] = "*:*"
		}
		how := map[string]string{"X": `qt="/export"`, "S": "rows=1000"}[parts[1]]
		return fmt.Sprintf(`search(C, q="%s", fl="%s", sort="%s", %s)`, parts[4], parts[2], parts[3], how)
	})
	return shortCollection.ReplaceAllString(long, "${1}"+collection)
}

func askStream(t *testing.T, solrURL, collection, short string) response {
	t.Helper()
	body := solr.Params{"expr": {expression(short, collection)}}.Encode()
	return post(t, solrURL+"/"+collection+"/stream", formType, body).is(http.StatusOK)
}

// tuples returns those of /stream or /export, with numbers as they were spelt, and
// the exception that they end in.
func (r response) tuples() (tuples []doc, exception string) {
	r.t.Helper()
	var reply struct {
		Stream   *struct{ Docs []doc } `json:"result-set"`
		Response struct{ Docs []doc }
	}
	decoder := json.NewDecoder(strings.NewReader(r.body))
	decoder.UseNumber()
	if err := decoder.Decode(&reply); err != nil {
		r.t.Fatalf("%s: %v\n%.600s", r.url, err, r.body)
	}
	if tuples = reply.Response.Docs; reply.Stream != nil {
		tuples = reply.Stream.Docs
	}
	var last doc
	if len(tuples) > 0 {
		last = tuples[len(tuples)-1]
	}
	if reply.Stream != nil && last["EOF"] != true {
		r.t.Fatalf("%s: the last tuple is %v", r.url, last)
	}
	if exception, _ = last["EXCEPTION"].(string); exception != "" || reply.Stream != nil {
		tuples = tuples[:len(tuples)-1]
	}
	return tuples, exception
}

func (r response) planned(plan string) response {
	r.t.Helper()
	if r.plan() != plan {
		r.t.Errorf("%.300s: plan %q, want %q\n%.300s", r.url, r.plan(), plan, r.body)
	}
	return r
}

func (r response) endsIn(text string) response {
	r.t.Helper()
	if _, exception := r.tuples(); exception == "" || !strings.Contains(exception, text) {
		r.t.Errorf("%.300s: the exception is %q, want %q", r.url, exception, text)
	}
	return r
}

func (r response) hasTuplesOf(oracle response) response {
	r.t.Helper()
	got, exception := r.tuples()
	want, wantedException := oracle.tuples()
	if exception != "" || wantedException != "" {
		r.t.Errorf("%s: the exception is %q, and the oracle's %q", r.url, exception, wantedException)
		return r
	}
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			r.t.Errorf("%s: tuple %d is\n%v, want\n%v", r.url, i, got[i], want[i])
			return r
		}
	}
	if len(got) != len(want) {
		r.t.Errorf("%s: %d tuples, want %d", r.url, len(got), len(want))
	}
	return r
}

func TestStreamsGiveSolrsTuples(t *testing.T) {
	script, err := os.ReadFile("testdata/streams.txt")
	must(t, err)
	for n, line := range strings.Split(string(script), "\n") {
		how, short, _ := strings.Cut(line, " ")
		if how == "" || how == "#" {
			continue
		}
		t.Run(fmt.Sprint("line ", n+1), func(t *testing.T) {
			oracle := askStream(t, cloud.Nodes[0].URL, "things_one", short)
			_, refusal := oracle.tuples()
			for _, collection := range []string{"things_one", "things", "halves"} {
				switch got := askStream(t, gate.URL+"/solr", collection, short); {
				case how == "pushed":
					got.planned("stream: pushed-down").marked("").hasTuplesOf(oracle)
				case how == "same", how == "ties" && collection == "things_one":
					if got.marked("").hasTuplesOf(oracle); !strings.Contains(short, "(rollup(") && !strings.Contains(short, " rollup(") {
						got.planned("stream")
					} else if !strings.HasPrefix(got.plan(), "stream") {
						t.Errorf("plan %q", got.plan())
					}
				case how == "fails":
					oracle.endsIn("")
					got.planned("stream").endsIn("")
				case how == "ties", collection != "things_one":
				case refusal != "":
					got.delegated(how).endsIn("")
				default:
					got.delegated(how).hasTuplesOf(oracle)
				}
			}
		})
	}
}

func TestParallelGivesTheSerialTuples(t *testing.T) {
	const keyed = `search(C, q="*:*", fl="id,odd-name_s,n_i,tags_ss", sort="odd-name_s asc,id asc", qt="/export", partitionKeys="odd-name_s")`
	for inner, sort := range map[string]string{
		keyed: "odd-name_s asc,id asc",
		`reduce(` + keyed + `, by="odd-name_s", group(sort="id desc", n=2))`:             "odd-name_s asc",
		`having(rollup(` + keyed + `, over="odd-name_s", countDist(id)), eq(1,1))`:       "odd-name_s asc",
		`sort(rollup(` + keyed + `, over="odd-name_s", sum(n_i)), by="odd-name_s desc")`: "odd-name_s desc",
	} {
		if strings.Contains(inner, "rollup") {
			inner = strings.Replace(inner, `q="*:*"`, `q="odd-name_s:*"`, 1) // "NULL" would not sort first.
		}
		serial := askStream(t, cloud.Nodes[0].URL, "things_one", inner)
		for collection, workers := range map[string]int{"things": 3, "halves": 5} {
			parallel := fmt.Sprintf(`parallel(things, %s, workers=%d, sort="%s")`, inner, workers, sort)
			askStream(t, gate.URL+"/solr", collection, parallel).planned("stream").marked("").hasTuplesOf(serial)
		}
	}
	askStream(t, gate.URL+"/solr", "things", `parallel(things, X(id; id asc), workers=2, sort="id asc")`).planned("stream").endsIn("partitionKeys")
}

func TestARepeatedSearchStaysNative(t *testing.T) {
	const repeated = `search(C, q="id:*", fl="id", sort="id desc", rows=7)`
	want, _ := askStream(t, cloud.Nodes[0].URL, "things_one", repeated).tuples()
	for range 6 {
		time.Sleep(5 * time.Millisecond) // The caches take an entry a moment after it is offered.
		if got, exception := askStream(t, gate.URL+"/solr", "things", repeated).planned("stream").tuples(); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v %s, want %v", got, exception, want)
		}
	}
}

func TestAParseErrorGivesItsPosition(t *testing.T) {
	askStream(t, gate.URL+"/solr", "things", "# A comment\nunique(\n  search(C, q=\"a, fl=id),\n over=id)").planned("stream").
		endsIn("nothing closes the quote at line 3, column 20")
}

func TestExportCoversTheCollection(t *testing.T) {
	for _, query := range []string{
		"q=*:*&fl=id,k_s,n_i,n_l,x_f,x_d,at_dt,on_b,tags_ss,nums_is,key_uuid,x_trie&sort=k_s desc,id asc",
		"q=*:*&fl=k_s n_*&sort=n_i asc,x_trie asc,id asc",
		"q=*:*&fl=k_s&fl=seq_i&sort=seq_i desc,id asc",
		"q=on_b:true&fl=key:id&sort=id desc&indent=true",
		"q=${f}:true&f=on_b&fl=seq_i&sort=${s} desc&s=id",
		`json={"query":"*:*","filter":"n_i:[0 TO 5]","fields":"n_i","sort":"id asc"}`,
		"q=id:absent&fl=id&sort=id asc",
	} {
		oracle := get(t, cloud.Nodes[0].URL+"/things_one/export?"+query)
		binaryOracle, err := javabin.Decode(get(t, cloud.Nodes[0].URL+"/things_one/export?wt=javabin&"+query).body)
		must(t, err)
		for _, collection := range []string{"things", "halves"} {
			path := gate.URL + "/solr/" + collection + "/export?" + query
			get(t, path).is(http.StatusOK).planned("stream").marked("").hasTuplesOf(oracle).has("response.numFound", fmt.Sprint(oracle.numFound()))
			binary, err := javabin.Decode(get(t, path+"&wt=javabin").body)
			must(t, err)
			if got, want := exportedDocs(binary), exportedDocs(binaryOracle); !reflect.DeepEqual(got, want) || len(got) != oracle.numFound() {
				t.Errorf("%s in javabin:\n%.900s, want\n%.900s", path, fmt.Sprint(got), fmt.Sprint(want))
			}
		}
	}

	const all = "/export?q=*:*&fl=id&sort=id asc"
	node, core := coreOf(t, "things", "shard2")
	share := get(t, node.URL+"/"+core+all)
	get(t, gate.URL+"/solr/"+core+all).delegated("handler").hasTuplesOf(share)
	get(t, gate.URL+"/solr/things"+all+"&shards=shard2").planned("stream").hasTuplesOf(share)
	if n := get(t, gate.URL+"/solr/things"+all+"&distrib=false").delegated("handler").numFound(); n == 0 || n > 300 {
		t.Errorf("one core has %d documents", n)
	}
	get(t, gate.URL+"/solr/things"+all+"&ie=ISO-8859-1").delegated("unparsed").marked("counts")
	get(t, gate.URL+"/solr/things/export?q=*:*&fl=id").is(http.StatusBadRequest).endsIn("No sort criteria")
	get(t, gate.URL+"/solr/things/export?q=*:*&fl=id&sort=tags_ss asc").is(http.StatusBadRequest).endsIn("distrib=false")
}

// exportedDocs spells out the type of each value.
func exportedDocs(reply any) (docs []map[string]string) {
	listed, _ := solr.Entries(solr.Entries(reply).Get("response")).Get("docs").([]any)
	for _, fields := range listed {
		d := map[string]string{}
		for _, field := range solr.Entries(fields) {
			values, isList := field.Value.([]any)
			if !isList {
				values = []any{field.Value}
			}
			for _, value := range values {
				d[field.Name] += fmt.Sprintf("%t %T %s;", isList, value, solr.Text(value))
			}
		}
		docs = append(docs, d)
	}
	return docs
}

func TestSolrJReadsStreams(t *testing.T) {
	java := append(javaWithSolrJ(), "testdata/clients/Streams.java", gate.URL+"/solr/things", cloud.Nodes[0].URL+"/things_one")
	output, err := exec.CommandContext(t.Context(), java[0], java[1:]...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "all checks passed") {
		t.Fatalf("%v\n%s", err, output)
	}
}
