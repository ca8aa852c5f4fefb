package e2e

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// newCompare is a run of the command on lines from standard input. It is run and
// checked as the doctor is.
func newCompare(t *testing.T, settings, lines string, args ...string) *doctorRun {
	t.Helper()
	run := newDoctorRun(t, settings, append([]string{"-", "--rate=1000"}, args...)...)
	run.Args[1], run.Stdin = "compare", strings.NewReader(lines)
	return run
}

// compared returns each finding of a run with --json as "LINE KIND [ASPECTS]", and the summary.
func (r *doctorRun) compared() (findings []string, summary response) {
	r.t.Helper()
	for line := range strings.Lines(r.stdout.String()) {
		var f struct {
			Kind    string
			Line    int
			Aspects []string
		}
		must(r.t, json.Unmarshal([]byte(line), &f))
		if f.Kind == "summary" {
			return findings, response{t: r.t, url: line, body: line}
		}
		findings = append(findings, fmt.Sprint(f.Line, " ", f.Kind, " ", f.Aspects))
	}
	r.t.Fatalf("no summary:\n%s%s", &r.stdout, &r.stderr)
	return nil, summary
}

func (r *doctorRun) lists(want ...string) (summary response) {
	r.t.Helper()
	findings, summary := r.compared()
	if !slices.Equal(findings, want) {
		r.t.Errorf("found %q, want %q\n%s", findings, want, &r.stdout)
	}
	return summary
}

func plainCluster() string { return "solr: [" + cloud.Nodes[0].URL + "]\n" }

func isReplayed(call tapped) bool { return call.params.Has("solrgate.compare") }

// logRequests returns the lines on a collection that the first node logs during an action.
func logRequests(t *testing.T, collection string, action func()) string {
	t.Helper()
	node := cloud.Nodes[0]
	setLevel := func(level string) {
		_, err := node.Call(context.WithoutCancel(t.Context()), "/admin/info/logging?set=org.apache.solr.core.SolrCore.Request:"+level, nil)
		must(t, err)
	}
	setLevel("INFO")
	defer setLevel("unset")
	file := filepath.Join(fmt.Sprint(get(t, node.URL+"/admin/info/system").at("solr_home")), "logs", "solr.log")
	start, end := fmt.Sprint("start", time.Now().UnixNano()), fmt.Sprint("end", time.Now().UnixNano())
	get(t, node.URL+"/"+collection+"/admin/ping?"+start)
	action()
	get(t, node.URL+"/"+collection+"/admin/ping?"+end)
	var text string
	eventually(t, "Solr has written its log", func() bool {
		all, _ := os.ReadFile(file)
		_, text, _ = strings.Cut(string(all), start)
		return strings.Contains(text, end)
	})
	text = text[:strings.LastIndex(text, "\n")+1]
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		return strings.Contains(line, "[c:") && !strings.Contains(line, "[c:"+collection+" ")
	}), "")
}

func TestCompare(t *testing.T) {
	// With s2 first by URL, Solr and the gateway break ties in opposite ways.
	create(t, "compared", "router.name=implicit&shards=s1,s2&createNodeSet=EMPTY")
	collectionsAPI(t, "ADDREPLICA&collection=compared&shard=s2&node="+cloud.Nodes[0].Name)
	collectionsAPI(t, "ADDREPLICA&collection=compared&shard=s1&node="+cloud.Nodes[1].Name)
	indexOn(t, "compared", "s1", numbered(1, 5))
	indexOn(t, "compared", "s2", numbered(6, 10))
	const sorted = "/solr/compared/select?q=*:*&sort=n_i+asc&fl=id,n_i&facet=true&facet.field=n_i"

	t.Run("Solr's own log", func(t *testing.T) {
		const awkward = "{!terms f=id}1,a&b=c%d+e é} hits=3 status=0 QTime=1\n\t{"
		search := cloud.Nodes[0].URL + "/compared/select?sort=n_i asc&q="
		long := "{!terms f=id}" + strings.Repeat("é,", 2000) + "2"
		log := logRequests(t, "compared", func() {
			for _, q := range []string{awkward, long, strings.Repeat(long, 3)} {
				post(t, search+"*:*", "application/x-www-form-urlencoded", "fq="+url.QueryEscape(q)).is(http.StatusOK)
			}
			get(t, search+"*:*&wt=javabin&rows=3").is(http.StatusOK)
			get(t, search+"*:*&wt=xml&fq=n_i:[* TO 7]"+grouped).is(http.StatusOK)
			get(t, search+"id:6&fl=id,s:[subquery]&s.q=id:1&s.fl=id").is(http.StatusOK)
			get(t, search+"nowhere:1").is(http.StatusBadRequest)
			get(t, search+"*:*&spellcheck.build=true").is(http.StatusOK)
		})
		var zipped strings.Builder
		writer := gzip.NewWriter(&zipped)
		fmt.Fprintf(writer, "%s", log)
		must(t, writer.Close())

		settings, taps := tappedCluster(t)
		_, summary := newCompare(t, settings, zipped.String(), "--json").exits(0).compared()
		summary.has("verdicts", `{"same":5,"error":1}`).has("native", "5").has("delegated", `{"group":1}`)
		summary.has("skipped.not known to be a read.count", "1").says("cut short")
		for _, q := range []string{awkward, long} {
			if taps.count(func(call tapped) bool { return call.params.Get("fq") == q && !call.isShardRequest() }) != 1 {
				t.Errorf("Solr did not get %.80q once:\n%.3000s", q, log)
			}
		}
	})

	t.Run("it never writes", func(t *testing.T) {
		settings, taps := tappedCluster(t)
		writes := []string{
			"/solr/compared/update?commit=true",
			"/solr/compared/select/../update?commit=true",
			"/solr/compared/select?qt=/update&commit=true",
			"/solr/compared/select?q=*:*&stream.body=x",
			"/solr/compared/select?q=*:*&spellcheck.build=${solrgate.compare:false}",
			"/solr/compared/stream?expr=commit(compared,search(compared,q=*:*,fl=id,sort=\"id asc\"))",
			"/solr/admin/collections?action=RELOAD&name=compared",
		}
		for _, args := range [][]string{nil, {"--gateway", serve(t, settings).URL}} {
			newCompare(t, settings, strings.Join(writes, "\n"), args...).exits(2).says("7 not known to be a read, first at -:1", "found no read")
		}
		if n := taps.count(isReplayed); n > 0 {
			t.Errorf("%d requests reached Solr", n)
		}
	})

	t.Run("ties are no differences", func(t *testing.T) {
		lines := "compared/select?q=*:*&fl=id\ncompared/select?q=*:*&rows=2&wt=javabin\ncompared/select?q=*:*&rows=2&fl=n_i&sort=x_i+desc&wt=xml"
		newCompare(t, plainCluster(), lines, "--json", "--gateway", gate.URL+"/solr/").exits(0).lists("1 tie [order]", "2 tie [ids]", "3 tie [fields]")
	})

	t.Run("the rate is capped", func(t *testing.T) {
		began := time.Now()
		newCompare(t, plainCluster(), strings.Repeat(sorted+"\n", 50), "--rate=10", "--max=6").exits(0).says("Compared 6", "Native 6 100.0%", "Latency")
		if took := time.Since(began); took < 500*time.Millisecond {
			t.Errorf("six requests took %v", took)
		}
	})

	t.Run("a faulty gateway", func(t *testing.T) {
		faults := map[string][]string{
			"order": {`"id":"1"`, `"id":"2"`, `"id":"2"`, `"id":"1"`}, "ids": {`"id":"1"`, `"id":"\u001b[2J\n"`},
			"counts": {`"numFound":10`, `"numFound":9`}, "facets": {`"10",1`, `"10",2`},
		}
		faulty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			reply := send(t, client, http.MethodGet, gate.URL+r.RequestURI, nil)
			maps.Copy(w.Header(), reply.header)
			w.Header().Del("Content-Length")
			fmt.Fprintf(w, "%s", strings.NewReplacer(faults[r.FormValue("fault")]...).Replace(reply.body))
		}))
		defer faulty.Close()
		var lines string
		for _, fault := range []string{"order", "ids", "counts", "facets", "none"} {
			lines += sorted + "&indent=false&fault=" + fault + "\n"
		}
		newCompare(t, plainCluster(), lines, "--json", "--gateway", faulty.URL).exits(1).
			lists("1 different [order]", "2 different [ids]", "3 different [counts]", "4 different [facets]")
		run := newCompare(t, plainCluster(), lines, "--limit=3", "--gateway", faulty.URL).exits(1)
		run.says("-:3: different counts (plan: ", "fault=counts", "response|numFound: gateway 9, Solr 10", `gateway \u001b[2J\u000a 2`, "not listed: 1.")
	})

	t.Run("what keeps it from comparing", func(t *testing.T) {
		newCompare(t, plainCluster(), sorted, "--gateway", cloud.Nodes[0].URL).exits(2).says("is not solrgate")
		newCompare(t, plainCluster(), "/solr/nowhere/select?q=a").exits(2).says("every request got an error")
		newCompare(t, plainCluster(), "compared/export?q=*:*&fl=id&sort=id+asc").exits(2).says("1 any one shard may answer")
		newCompare(t, plainCluster(), "", "--rate=0").exits(2).says("--rate must be above 0")
		broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer broken.Close()
		newCompare(t, plainCluster(), strings.Repeat(sorted+"\n", 50), "--gateway", broken.URL).exits(2).says("5 requests in a row", "asking the gateway")
	})

	t.Run("every request has the caller's login", func(t *testing.T) {
		settings, taps := tappedCluster(t)
		taps.intercept(func(call tapped) bool {
			isRefused := isReplayed(call) && call.Header.Get("Authorization") != as("reader")[1]
			if isRefused {
				call.reply.WriteHeader(http.StatusUnauthorized)
			}
			return isRefused
		})
		checkCompareLogin(t, settings, "compared")
	})

	t.Run("a commit in between is no difference", func(t *testing.T) {
		settings, taps := tappedCluster(t)
		var committed atomic.Bool
		taps.intercept(func(call tapped) bool {
			if call.isShardRequest() || !isReplayed(call) || committed.Swap(true) {
				return false
			}
			before := call.pass()
			indexOn(t, "compared", "s1", numbered(0, 0))
			maps.Copy(call.reply.Header(), before.Header())
			_, _ = before.Body.WriteTo(call.reply)
			return true
		})
		newCompare(t, settings, sorted, "--json", "--gateway", gate.URL).exits(0).lists("1 unsteady [counts ids facets]")
	})

	t.Run("an id on two shards", func(t *testing.T) {
		indexOn(t, "compared", "s2", numbered(1, 1))
		const counted = "/compared/select?q=*:*&rows=0"
		eventually(t, "the gateway knows the duplicate", func() bool { return get(t, gate.URL+"/solr"+counted).marks() == "" })
		newCompare(t, plainCluster(), counted, "--gateway", gate.URL).exits(1).says("different counts", "inexact: no", "solrgate audit")
		newCompare(t, plainCluster(), counted+grouped, "--gateway", gate.URL, "--json").exits(1).says(`"inexact":"counts"`)
	})
}

func checkCompareLogin(t *testing.T, settings, collection string) {
	line := collection + "/select?q=*:*&sort=id+asc"
	newCompare(t, settings, line).exits(2).says("wants a login", "--user")

	file := filepath.Join(t.TempDir(), "password")
	write(t, file, "reader-password\r\n")
	newCompare(t, settings, line, "--user=reader", "--password-file", file).exits(0).says("same 1")
	run := newCompare(t, settings, line, "--user=reader")
	run.Env = []string{"SOLRGATE_CALLER_PASSWORD=reader-password"}
	run.exits(0).says("Native 1")
	run = newCompare(t, settings, line)
	run.Env = []string{"SOLRGATE_CALLER_AUTHORIZATION=" + as("reader")[1]}
	run.exits(0).says("Native 1")
}
