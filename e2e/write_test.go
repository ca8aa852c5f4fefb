package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

const (
	jsonType = "application/json"
	xmlType  = "text/xml"
)

const writesConfig = `
<updateProcessor name="lenient" class="solr.TolerantUpdateProcessorFactory"/>
<updateRequestProcessorChain name="lenient" processor="lenient">
  <processor class="solr.DistributedUpdateProcessorFactory"/><processor class="solr.RunUpdateProcessorFactory"/>
</updateRequestProcessorChain>
<updateRequestProcessorChain name="trimmed">
  <processor class="solr.TrimFieldUpdateProcessorFactory"/><processor class="solr.RunUpdateProcessorFactory"/>
</updateRequestProcessorChain>
<updateRequestProcessorChain name="tidy">
  <processor class="solr.DistributedUpdateProcessorFactory"/>
  <processor class="solr.TrimFieldUpdateProcessorFactory"/><processor class="solr.RunUpdateProcessorFactory"/>
</updateRequestProcessorChain>
<requestHandler name="/ingest" class="solr.UpdateRequestHandler">
  <lst name="defaults"><str name="update.chain">tidy</str><str name="softCommit">true</str><str name="wt">xml</str></lst>
</requestHandler>`

// writeCases are sent in order, through the gateway and to one core.
var writeCases = []struct{ name, path, contentType, body, plan string }{
	{"adds", "/update?versions=true", jsonType, `[{"id":"1","n_i":1},{"id":2},{"id":"t!3"},{"id":"a,b \"\u00e9"},{"id":["5"]},{"id":"6"}]`, "routed"},
	{"an id that comes back", "/update?versions=true", jsonType,
		`{"add":{"doc":{"id":"A","v_s":"1"}},"add":{"doc":{"id":"B"}},"delete":"A","add":{"doc":{"id":"A","v_s":"2"},"overwrite":true}}`, "routed"},
	{"a delete by query between adds", "/update?versions=true&json.nl=map", jsonType,
		`{"add":[{"id":"q1","c_s":"x"},{"id":"q2","c_s":"x"},{"id":"q3","c_s":"x"}],"delete":{"query":"c_s:x"},"add":[{"id":"q4","c_s":"x"},{"id":"q1","c_s":"x"}],"commit":{}}`, "routed"},
	{"deletes", "/update?wt=xml&versions=true", jsonType, `{"delete":["6",2,{"id":"absent"}]}`, "routed"},
	{"atomic updates", "/update?omitHeader=true", jsonType, `[{"id":"1","n_i":{"inc":2}},{"id":"1","n_i":{"inc":3}},{"id":"B","t_ss":{"add":["a"]}}]`, "routed"},
	{"nested documents", "/update?echoParams=explicit", jsonType, `[{"id":"p1","kids":[{"id":"k1","n_i":1},{"id":"k2"}]},{"id":"p2","kids":[{"id":"k3","n_i":1}]}]`, "routed"},
	{"an atomic update of children", "/update", jsonType, `[{"id":"k1","_root_":"p1","n_i":{"inc":1}},{"id":"k3","_root_":"p2","n_i":{"inc":5}}]`, "routed"},
	{"a version that must exist", "/update", jsonType, `[{"id":"none","_version_":1}]`, "routed"},
	{"a wrong version", "/update", jsonType, `{"delete":{"id":"1","_version_":12345}}`, "routed"},
	{"conflicts that are skipped", "/update?_version_=-1&failOnVersionConflicts=false&versions=true", jsonType, `[{"id":"1"},{"id":"7"},{"id":"B"}]`, "routed"},
	{"a bad value", "/update?commit=true", jsonType, `[{"id":"bad","n_i":"x"}]`, "routed"},
	{"lenient JSON", "/update?commitWithin=60000", jsonType, "[{id:lax, /* } */ 'v_s':'\"',},,] # done\n", "routed"},
	{"broken JSON", "/update", jsonType, `[{"id" "x"}]`, "delegated: unparsed"},
	{"an unknown command", "/update", jsonType, `{"id":"x"}`, "delegated: unparsed"},
	{"documents", "/update/json/docs?commit=true", jsonType, `{"id":"d1","o":{"v_s":"in"}}` + "\n" + `{"id":"d2"} [{"id":"d3"}]`, "routed"},
	{"mapped documents", "/update/json/docs?f=id:/key", jsonType, `{"key":"d4"}`, "delegated: f"},
	{"XML", "/update?versions=true&commit=true", xmlType, `<?xml version="1.0" encoding="UTF-8"?><update><add commitWithin="60000">` +
		`<doc><field name="id">x&amp;1</field><field name="v_s"><![CDATA[</doc>]]></field></doc><doc><field name="id">x2</field></doc>` +
		`<doc><field name="id">1</field><field name="n_i" update="inc">1</field></doc>` +
		`<doc><field name="kids"><doc><field name="id">k4</field></doc></field><field name="id">p3</field></doc></add>` +
		`<delete><id>x2</id><query>id:d2</query><id>d3</id></delete><add><doc><field name="id">d2</field></doc></add><commit/></update>`, "routed"},
	{"a wrong version in XML", "/update", xmlType, `<delete><id version="12345">1</id></delete>`, "routed"},
	{"XML in Latin-1", "/update", xmlType, `<?xml version="1.0" encoding="ISO-8859-1"?><add><doc><field name="id">` + "\xe9</field></doc></add>", "delegated: unparsed"},
	{"CSV", "/update", "text/csv", "id,n_i\nc1,1\nc2,2\n", "delegated: format"},
	{"a tolerant chain", "/update?update.chain=lenient", jsonType, `[{"id":"e1","n_i":"x"},{"id":"ok"},{"id":"e2","n_i":"y"},{"id":"e3","n_i":"z"},{"id":"e4","n_i":"w"}]`, "routed"},
	{"a chain that changes ids", "/update?update.chain=trimmed", jsonType, `[{"id":" sp ","v_s":"1"},{"id":"sp","v_s":"2"}]`, "delegated: update-chain"},
	{"an unknown chain", "/update?update.chain=absent", jsonType, `[{"id":"x"}]`, "delegated: update-chain"},
	{"a handler's defaults", "/ingest", jsonType, `[{"id":"i1","v_s":" a "},{"id":"i2"},{"id":"i3"}]`, "routed"},
	{"nothing", "/update", jsonType, `[]`, "delegated: no-documents"},
	{"a new field", "/update", jsonType, `[{"id":"f1","weight":1.5},{"id":"f2","weight":2},{"id":"f3","weight":3}]`, "delegated: new-field"},
}

var unsteady = regexp.MustCompile(`QTime\D+\d+|\d{19}|\s+`)

func steady(r response) string {
	return fmt.Sprint(r.status, r.header.Get("Content-Type"), unsteady.ReplaceAllString(r.body, ""))
}

// contents commits, and returns every document as Solr has it.
func contents(t *testing.T, solr, collection string) string {
	t.Helper()
	get(t, solr+"/"+collection+"/update?commit=true").is(http.StatusOK)
	found := get(t, solr+"/"+collection+"/select?q=*:*&sort=id asc&rows=1000&fl=id,*_s,*_ss,*_i,_root_,weight").is(http.StatusOK)
	return fmt.Sprint(found.at("response", "docs"))
}

func sameContents(t *testing.T, collection, other string) {
	t.Helper()
	if got, want := contents(t, cloud.Nodes[0].URL, collection), contents(t, cloud.Nodes[0].URL, other); got != want {
		t.Errorf("%s and %s differ:\n%s\n%s", collection, other, got, want)
	}
}

func (r response) routed() response {
	r.t.Helper()
	if r.plan() != "routed" {
		r.t.Errorf("%.300s: plan %q, want routed\n%.300s", r.url, r.plan(), r.body)
	}
	return r
}

func TestRoutedWrites(t *testing.T) {
	for _, name := range []string{"writes", "writes_one"} { // Each learns fields of its own.
		must(t, cloud.UploadConfigset(t.Context(), name, localsolr.Additions{Config: writesConfig, Schema: `<field name="kids" type="string" multiValued="true"/>`}))
	}
	createWith(t, "writes", "writes", "numShards=3")
	createOracle(t, "writes_one", "writes_one")
	ours, theirs := gate.URL+"/solr/writes", cloud.Nodes[0].URL+"/writes_one"

	t.Run("as in one core", func(t *testing.T) {
		for _, test := range writeCases {
			got, want := post(t, ours+test.path, test.contentType, test.body), post(t, theirs+test.path, test.contentType, test.body)
			if got.plan() != test.plan || steady(got) != steady(want) {
				t.Errorf("%s: plan %q, want %q\n got %.900s\nwant %.900s", test.name, got.plan(), test.plan, steady(got), steady(want))
			}
		}
		sameContents(t, "writes", "writes_one")
		get(t, ours+"/select?q=id:(A B)&sort=id asc&fl=id,v_s").has("response.docs", `[{"id":"A","v_s":"2"},{"id":"B"}]`)
	})
	t.Run("clients", func(t *testing.T) { checkClientsWrite(t, "writes", "writes_one") })

	t.Run("a commit comes once, after every shard has its part", func(t *testing.T) {
		gateway, taps := tappedGateway(t, "")
		post(t, gateway.URL+"/solr/writes/update?softCommit=true", jsonType, bulk("once", 30, 0)).routed().is(http.StatusOK)
		get(t, ours+"/select?q=id:once*").has("response.numFound", "30")
		commits := taps.count(func(call tapped) bool { return call.params.Get("softCommit") == "true" })
		if updates := taps.count(isUpdate); commits != 1 || updates != 4 {
			t.Errorf("%d commits in %d updates", commits, updates)
		}
		post(t, ours+"/update?commitWithin=50", jsonType, bulk("within", 30, 0)).routed().is(http.StatusOK)
		within(t, 2500*time.Millisecond, "commitWithin shows them", func() bool { return get(t, ours+"/select?q=id:within*").numFound() == 30 })
	})
	t.Run("a commit in the body is soft if the URL says so", func(t *testing.T) {
		generation := func() string {
			return fmt.Sprint(get(t, theirs+"/replication?command=indexversion").is(http.StatusOK).at("generation"))
		}
		for _, test := range []struct {
			query, contentType, body string
			isHard                   bool
		}{
			{"softCommit=false", jsonType, `{"add":{"doc":{"id":"soft"}},"commit":{}}`, true},
			{"softCommit=true", jsonType, `{"add":{"doc":{"id":"soft"}},"commit":{},"delete":{"query":"id:soft"}}`, false},
			{"softCommit=true&commit=true", xmlType, `<update><add><doc><field name="id">soft</field></doc></add><commit/></update>`, false},
			{"softCommit=true", jsonType, `{"add":{"doc":{"id":"soft"}},"commit":{"softCommit":false}}`, true},
		} {
			for _, base := range []string{theirs, gate.URL + "/solr/writes_one"} {
				get(t, theirs+"/update?commit=true").is(http.StatusOK)
				before := generation()
				got := post(t, base+"/update?"+test.query, test.contentType, test.body).is(http.StatusOK)
				if base != theirs {
					got.routed()
				}
				if isHard := generation() != before; isHard != test.isHard {
					t.Errorf("%s?%s with %s: hard is %v", base, test.query, test.body, isHard)
				}
			}
		}
	})
	t.Run("what curl calls a form", func(t *testing.T) {
		send(t, client, http.MethodPost, ours+"/update", strings.NewReader(` [{"id":"curl"}]`), "Content-Type", formType, "User-Agent", "curl/8.0").
			routed().is(http.StatusOK)
		post(t, ours+"/update", formType, "commit=true").delegated("format").is(http.StatusOK)
		get(t, ours+"/select?q=id:curl").lists("curl")
	})
	t.Run("a byte order mark", func(t *testing.T) {
		post(t, ours+"/update?commit=true", jsonType, "\xef\xbb\xbf"+`[{"id":"marked"}]`).routed().is(http.StatusOK)
		get(t, ours+"/select?q=id:marked").lists("marked")
	})
	t.Run("an alias of several collections", func(t *testing.T) {
		post(t, ours+",writes_one/update", jsonType, `{"delete":"absent"}`).delegated("alias").is(http.StatusOK)
	})
	t.Run("ids that the chain makes", func(t *testing.T) {
		post(t, ours+"/update?commit=true", jsonType, `[{"id":"u","c_s":"made"},{"c_s":"made"}]`).delegated("no-id").is(http.StatusOK)
		get(t, ours+"/select?q=c_s:made").has("response.numFound", "2")
	})
	t.Run("a tolerant chain's limit holds over all shards", func(t *testing.T) {
		bad := `[{"id":"e1","n_i":"first"},{"id":"e2","n_i":"x"},{"id":"e3","n_i":"x"},{"id":"e4","n_i":"x"},{"id":"e5","n_i":"x"}]`
		post(t, ours+"/update?update.chain=lenient&maxErrors=5", jsonType, bad).routed().is(http.StatusOK)
		post(t, ours+"/update?update.chain=lenient&maxErrors=4", jsonType, bad).routed().is(http.StatusBadRequest).says("first")
	})
	t.Run("in rounds", func(t *testing.T) { checkLongUploads(t, "writes") })
	t.Run("with faults", func(t *testing.T) { checkWriteFaults(t, "writes") })
}

// bulk is a list of documents whose ids start with prefix, with blanks in each.
func bulk(prefix string, n, blanks int) string {
	docs := make([]string, n)
	for i := range docs {
		docs[i] = fmt.Sprintf(`{"id":"%s%d",%s"n_i":%[2]d}`, prefix, i, strings.Repeat(" ", blanks))
	}
	return "[" + strings.Join(docs, ",") + "]"
}

func checkLongUploads(t *testing.T, collection string) {
	// That makes rounds of 64 KiB.
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nlimits: {body: 1MiB, buffered: 1MiB, document: 128KiB}")
	update := gateway.URL + "/solr/" + collection + "/update?softCommit=true"
	found := func(query string) response { return get(t, gateway.URL+"/solr/"+collection+"/select?q="+query) }
	open := strings.TrimSuffix(bulk("long", 100, 3000), "]")

	eachProtocol(t, func(t *testing.T, through *http.Client) {
		body := "[" + strings.Repeat(`{"id":"sum1","n_i":{"inc":1}},{"id":"sum2","n_i":{"inc":1}},`+strings.Repeat(" ", 10_000), 40) + "]"
		post(t, update, jsonType, `{"delete":["sum1","sum2"]}`).is(http.StatusOK)
		// Wrapped, so that its length is not known.
		send(t, through, http.MethodPost, update, struct{ *strings.Reader }{strings.NewReader(body)}, "Content-Type", jsonType).routed().is(http.StatusOK)
		found("id:sum*&fl=n_i").has("response.docs", `[{"n_i":40},{"n_i":40}]`)
	})
	post(t, update, jsonType, open+`,{"c_s":"late"},{"id":"long0","c_s":"late"}]`).routed().is(http.StatusOK)
	found("c_s:late").has("response.numFound", "2")
	post(t, update, jsonType, open+`,{"id" "x"}]`).routed().is(http.StatusBadRequest).says("at byte " + strconv.Itoa(len(open)+1) + " of the body, after 100 good")

	huge := bulk("huge", 1, 200_000)
	post(t, update, jsonType, open+","+huge[1:]).refusedBy("limits.document", http.StatusRequestEntityTooLarge)
	post(t, update, jsonType, huge).delegated("size").is(http.StatusOK)
	found("id:huge0").lists("huge0")

	// This client reads only once it has written more than the kernel would hold.
	early := `[{"id":"bad","n_i":"early"}` + strings.Repeat(" ", 3<<20) + `,{"id":"unsent"}` + strings.Repeat(" ", 30<<20) + "]"
	if reply := raw(t, fmt.Sprintf("POST /solr/%s/update HTTP/1.1\r\nHost: x\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s",
		collection, jsonType, len(early), early)); !strings.HasPrefix(reply, "HTTP/1.1 400") || !strings.Contains(reply, "early") {
		t.Errorf("a bad document early in a long upload: %.300s", reply)
	}

	// Each would be whole if it ended where it is cut.
	for contentType, body := range map[string]string{jsonType: open + "]", "text/csv": "id\ncut\n", xmlType: `<add><doc><field name="id">cut</field></doc></add>`} {
		head := "POST /solr/" + collection + "/update HTTP/1.1\r\nHost: x\r\nContent-Type: " + contentType + "\r\n"
		body += strings.Repeat("\n", 20_000)
		for _, framing := range []string{fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body)+1, body), fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", len(body), body)} {
			if reply := raw(t, head+framing); !strings.HasPrefix(reply, "HTTP/1.1 400") {
				t.Errorf("%s, cut short: %.300s", contentType, reply)
			}
		}
	}
	post(t, update, "application/javabin", "\x02\xc2\xe0\x26params\xc0\xe0\x24docs\x0e\x10\x01\x08\x3f\x80\x00\x00\xe0\x22id\x23cu").is(http.StatusBadRequest)

	slow := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nwrite_rate: 100kB")
	for contentType, body := range map[string]string{jsonType: bulk("slow", 10, 6000), "text/csv": "id\nslow\n" + strings.Repeat("\n", 60_000)} {
		began := time.Now()
		post(t, slow.URL+"/solr/"+collection+"/update", contentType, body).is(http.StatusOK)
		if took := time.Since(began); took < 500*time.Millisecond {
			t.Errorf("60 kB of %s passed in %v", contentType, took)
		}
	}
}

func checkWriteFaults(t *testing.T, collection string) {
	gateway, taps := tappedGateway(t, "timeout: 2s")
	isSecond := func(call tapped) bool { return isUpdate(call) && strings.Contains(call.URL.Path, "_shard2_") }
	for status, fault := range map[int]func(tapped){
		http.StatusBadGateway:         hangUp,
		http.StatusServiceUnavailable: faults["503"],
		http.StatusGatewayTimeout:     func(call tapped) { call.pass(); <-call.Context().Done() },
	} {
		taps.intercept(func(call tapped) bool {
			if isSecond(call) {
				fault(call)
			}
			return isSecond(call)
		})
		got := post(t, gateway.URL+"/solr/"+collection+"/update?commit=true", jsonType, bulk("fault", 30, 0)).routed().is(status)
		if got.says(collection + "/shard2 in region local"); strings.Contains(got.body, "shard1") || taps.count(isSecond) != 1 || taps.count(isUpdate) != 3 {
			t.Errorf("after %d updates: %s", taps.count(isUpdate), got.body)
		}
	}
}
