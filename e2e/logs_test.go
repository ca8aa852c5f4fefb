package e2e

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
)

// solrLogs raises Solr's request logs to INFO for a test, and returns a reader of all nodes' logs.
func solrLogs(t *testing.T) func() string {
	t.Helper()
	var files []string
	for _, node := range cloud.Nodes {
		files = append(files, filepath.Join(fmt.Sprint(get(t, node.URL+"/admin/info/system").at("solr_home")), "logs", "solr.log"))
		for _, logger := range []string{"core.SolrCore.Request", "update.processor.LogUpdateProcessorFactory"} {
			set := "/admin/info/logging?set=org.apache.solr." + logger
			get(t, node.URL+set+":INFO").is(http.StatusOK)
			t.Cleanup(func() { _, _ = node.Call(context.WithoutCancel(t.Context()), set+":WARN", nil) })
		}
	}
	return func() (all string) {
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			all += string(text)
		}
		return all
	}
}

// lineOf waits for a request's line in the gateway's log.
func lineOf(t *testing.T, gateway *localgate.Gateway, r response) (line string) {
	t.Helper()
	pattern := regexp.MustCompile(`(?m)^.* request_id=` + regexp.QuoteMeta(r.id()) + ` .*$`)
	eventually(t, "the gateway logs "+r.url, func() bool { line = pattern.FindString(gateway.Output()); return line != "" })
	return line
}

func (r response) id() string { return r.header.Get("X-Request-Id") }

func TestOneIDIsInTheReplyAndInBothLogs(t *testing.T) {
	create(t, "named", "numShards=2")
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nlog_level: debug\n")
	logs := solrLogs(t)
	search := gateway.URL + "/solr/things/select?q=*:*&echoParams=explicit"
	for _, test := range []struct {
		reply response
		// cores is how many must have logged it.
		cores int
	}{
		{get(t, search).native().has("responseHeader.params", `{"q":"*:*","echoParams":"explicit"}`), 4},
		{get(t, search+grouped).delegated("group").has("responseHeader.params.rid", "null"), 4},
		{post(t, gateway.URL+"/solr/named/update", "application/json", `[{"id":"1"},{"id":"2"},{"id":"3"}]`).is(http.StatusOK), 2},
		{get(t, gateway.URL+"/solr/named/export?q=*:*&fl=id&sort=id asc").is(http.StatusOK), 2},
	} {
		lineOf(t, gateway, test.reply)
		pattern := regexp.MustCompile(`x:(\S+) t:` + test.reply.id() + `\]`)
		within(t, 10*time.Second, "every shard logs "+test.reply.url, func() bool {
			cores := map[string]bool{}
			for _, found := range pattern.FindAllStringSubmatch(logs(), -1) {
				cores[found[1]] = true
			}
			return len(cores) == test.cores
		})
	}

	eventually(t, "ids leave the caches alone", func() bool { return get(t, search).plan() == "cached" })
	for want, reply := range map[string]response{
		"own-1": get(t, search, "X-Request-Id", "own-1"),
		"own-2": get(t, search, "X-Trace-Id", "own-2"),
		"own-3": get(t, search+"&rid=own-3").has("responseHeader.params.rid", `"own-3"`),
		"own-4": post(t, search, formType, "rid=own-4"),
		"own-5": get(t, search+grouped+"&rid=own-5", "X-Request-Id", "not ] fit"),
	} {
		if lineOf(t, gateway, reply); reply.id() != want {
			t.Errorf("the id is %q, want %q", reply.id(), want)
		}
	}
	for _, unfit := range []string{"a\nlevel=ERROR", "<b>", "é", strings.Repeat("x", 129)} {
		if id := get(t, search+"&rid="+unfit).native().id(); !regexp.MustCompile(`^[0-9a-f]{16}$`).MatchString(id) {
			t.Errorf("rid %q gave the id %q", unfit, id)
		}
	}
}

func TestASlowSearchIsLoggedWithItsShards(t *testing.T) {
	gateway, taps := tappedGateway(t, "slow_search: 300ms\n"+uncached)
	search := gateway.URL + "/solr/things/select?q=*:*&distrib.singlePass=false"
	get(t, search).native()
	taps.intercept(func(call tapped) bool {
		if call.isFor("shard3") && !call.isFieldsPhase() || call.params.Has("group") {
			time.Sleep(time.Second)
		}
		return false
	})
	const secret = "hunter2"
	long := "&fq=-id:" + strings.Repeat("x", 3000)
	line := lineOf(t, gateway, get(t, search+long+"&access="+secret, "Authorization", "Bearer "+secret, "Cookie", "s="+secret).native())
	want := `level=WARN msg="slow search" .* plan=two-phase took_ms=\d{4}.* query="q=\*:\*&fq=-id:x+…&access&.*top-ids at \S+ took \d{4}\S+ \[shard3 \S+things_shard3_replica\S+ \d{4}[^\]]+\]; fields at `
	if !regexp.MustCompile(want).MatchString(line) || len(line) > 3000 || strings.Contains(gateway.Output(), secret) {
		t.Errorf("the line is %s", line)
	}
	line = lineOf(t, gateway, get(t, search+grouped).delegated("group"))
	if !regexp.MustCompile(`msg="slow search" .* plan="delegated: group" .*rounds="delegated at \S+ took \d{4}`).MatchString(line) {
		t.Errorf("the line is %s", line)
	}
}

func TestEveryPartialAnswerIsLoggedButNotEveryFailure(t *testing.T) {
	gateway, taps := tappedGateway(t, uncached)
	search := gateway.URL + "/solr/things/select?q=*:*&rows=0&shards=shard1,shard2"
	const partial = `{"responseHeader":{"partialResults":true,"status":0}}`
	taps.intercept(func(call tapped) bool {
		switch {
		case call.isFor("shard2"):
			hangUp(call)
		case call.params.Has("group"):
			call.reply.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(call.reply)
			_, _ = io.WriteString(zipped, partial)
			_ = zipped.Close()
			return true
		}
		return false
	})
	const each = 150
	began := time.Now()
	for range each {
		get(t, search).is(http.StatusServiceUnavailable)
	}
	allowed := 51 + int(5*time.Since(began).Seconds())
	for range each {
		if line := lineOf(t, gateway, get(t, search+"&shards.tolerant=true").native()); !strings.Contains(line, `msg="partial answer"`) || !strings.Contains(line, "shard shard2") {
			t.Fatalf("the line is %s", line)
		}
	}
	if n := strings.Count(gateway.Output(), `msg="no whole answer"`); n < 50 || n > allowed {
		t.Errorf("%d of %d failures are logged, want 50 to %d", n, each, allowed)
	}

	delegated := get(t, search+"&shards.tolerant=true"+grouped, "Accept-Encoding", "gzip").delegated("group")
	if line := lineOf(t, gateway, delegated); !strings.Contains(line, `msg="partial answer"`) {
		t.Errorf("the line is %s", line)
	}
	if delegated.header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(strings.NewReader(delegated.body))
		must(t, err)
		text, err := io.ReadAll(unzipped)
		must(t, err)
		delegated.body = string(text)
	}
	delegated.has("responseHeader.partialResults", "true")
}

func TestLogsInJSON(t *testing.T) {
	process, err := localgate.Run(t.Context(), binary, []string{"SOLRGATE_LOG_FORMAT=json", "SOLRGATE_SLOW_SEARCH=1ns"}, "serve", "--solr", cloud.Nodes[0].URL)
	must(t, err)
	defer func() { must(t, process.Stop(syscall.SIGTERM)) }()
	listen, err := process.Await(t.Context(), regexp.MustCompile(`"listen":"([^"]+)"`))
	must(t, err)
	reply := get(t, "http://"+listen[0]+"/solr/things/select?q=*:*").native()
	found, err := process.Await(t.Context(), regexp.MustCompile(`(.*"slow search".*)\n`))
	must(t, err)
	var line struct {
		ID     string `json:"request_id"`
		Rounds []struct{ Attempts []struct{ Shard string } }
	}
	must(t, json.Unmarshal([]byte(found[0]), &line))
	if line.ID != reply.id() || !strings.Contains(fmt.Sprint(line.Rounds), "{shard4}") {
		t.Errorf("the line is %s", found[0])
	}
}
