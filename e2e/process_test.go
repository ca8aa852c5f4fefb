package e2e

import (
	"context"
	"debug/elf"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
)

func TestHealth(t *testing.T) {
	create(t, "unwell", "router.name=implicit&shards=s1,s2&createNodeSet=EMPTY")
	collectionsAPI(t, "ADDREPLICA&collection=unwell&shard=s1")
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]")
	health := gateway.URL + "/health"
	get(t, health).is(http.StatusOK).has("ok", "true").has("shardsDown", `{"unwell":["s2"]}`)
	get(t, health+"?collection=things,halves").is(http.StatusOK)
	get(t, health+"?collection=things&collection=unwell").is(http.StatusServiceUnavailable).has("ok", "false")
	get(t, health+"?collection=absent").is(http.StatusServiceUnavailable).has("unknownCollections", `["absent"]`)

	strict := serve(t, "solr: ["+cloud.Nodes[0].URL+"]", "SOLRGATE_HEALTH_COLLECTIONS=things,unwell")
	get(t, strict.URL+"/health").is(http.StatusServiceUnavailable)
	get(t, strict.URL+"/readyz").is(http.StatusOK)

	for url, healthy := range map[string]bool{gateway.URL: true, strict.URL: false} {
		command := exec.CommandContext(t.Context(), binary, "health")
		command.Env = []string{"SOLRGATE_LISTEN=" + strings.Replace(url, "http://127.0.0.1", "0.0.0.0", 1)}
		if output, err := command.CombinedOutput(); (err == nil) != healthy || !strings.Contains(string(output), "unwell") {
			t.Errorf("solrgate health: %v, want healthy: %v\n%s", err, healthy, output)
		}
	}
}

func TestItStartsWhileSolrIsDown(t *testing.T) {
	cable := newCable(t, hostOf(t, cloud.Nodes[0].URL))
	cable.setCut(true)
	gateway := serve(t, "solr: [http://"+cable.address+"/solr]")
	get(t, gateway.URL+"/livez").is(http.StatusOK)
	get(t, gateway.URL+"/health").is(http.StatusServiceUnavailable).has("zkConnected", "false")
	get(t, gateway.URL+"/solr/things/select?q=*:*").is(http.StatusServiceUnavailable).has("error.code", "503")

	cable.setCut(false)
	eventually(t, "it has found Solr", func() bool { return get(t, gateway.URL+"/health").status == http.StatusOK })
	get(t, gateway.URL+"/solr/things/select?q=*:*").exact()
}

func TestItDrainsOnSIGTERM(t *testing.T) {
	eachProtocol(t, func(t *testing.T, through *http.Client) {
		gateway, taps := tappedGateway(t, "drain_delay: 3s\n")
		arrived := make(chan struct{})
		held, release := context.WithCancel(t.Context())
		defer release()
		taps.intercept(func(call tapped) bool {
			if call.isFor("shard1") && call.params.Has("slow") {
				close(arrived)
				<-held.Done()
			}
			return false
		})
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, gateway.URL+"/solr/things/select?q=*:*&rows=0&slow=1", nil)
		must(t, err)
		status := make(chan int, 1)
		go func() {
			defer close(status)
			if reply, err := through.Do(request); err == nil {
				status <- reply.StatusCode
				_ = reply.Body.Close()
			}
		}()
		<-arrived

		must(t, gateway.Signal(syscall.SIGTERM))
		eventually(t, "/readyz fails", func() bool { return get(t, gateway.URL+"/readyz").status == http.StatusServiceUnavailable })
		get(t, gateway.URL+"/health").is(http.StatusServiceUnavailable).has("draining", "true")
		get(t, gateway.URL+"/livez").is(http.StatusOK)
		eventually(t, "the port is closed", func() bool { return !accepts(t, gateway.URL) })
		release()
		if got := <-status; got != http.StatusOK {
			t.Errorf("the search under way got status %d", got)
		}
		must(t, gateway.Wait())
	})
}

func hostOf(t *testing.T, address string) string {
	t.Helper()
	parsed, err := url.Parse(address)
	must(t, err)
	return parsed.Host
}

func accepts(t *testing.T, address string) bool {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", hostOf(t, address))
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

func TestTelemetry(t *testing.T) {
	var mu sync.Mutex
	var exported []byte
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		exported = append(exported, body...)
	}))
	defer collector.Close()
	gateway, taps := tappedGateway(t, "region: north\n", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)

	const traceID = "30313233343536373839616263646566" // "0123456789abcdef" on the wire
	parent := []string{"Traceparent", "00-" + traceID + "-00000000000000ff-01"}
	for _, extra := range []string{"", grouped} {
		if region := get(t, gateway.URL+"/solr/things/select?q=*:*"+extra, parent...).header.Get("X-Solrgate-Region"); region != "north" {
			t.Errorf("answered by region %q", region)
		}
	}
	get(t, gateway.URL+"/solr/made-up/select?q=*:*")
	traced := taps.count(func(call tapped) bool { return strings.Contains(call.Header.Get("Traceparent"), traceID) })
	if want := taps.count(tapped.isShardRequest) + 1; traced != want {
		t.Errorf("%d requests to Solr carried the trace, want %d", traced, want)
	}

	get(t, gateway.AdminURL+"/metrics").
		says(`solrgate_request_duration_seconds_count{collection="things",plan="two-phase",reason="",status="200"} 1`).
		says(`solrgate_request_duration_seconds_count{collection="things",plan="delegated",reason="group",status="200"} 1`).
		says(`solrgate_request_duration_seconds_count{collection="",plan="delegated",reason="unknown-collection",status="404"} 1`).
		says(`solrgate_shard_duration_seconds_count{node="` + cloud.Nodes[1].URL + `",outcome="ok",phase="top-ids"} 2`)
	get(t, gateway.AdminURL+"/debug/pprof/heap").is(http.StatusOK)

	must(t, gateway.Stop(syscall.SIGTERM))
	mu.Lock()
	defer mu.Unlock()
	for _, want := range []string{"0123456789abcdef", "request", "top-ids", "fields", "things_shard4_replica"} {
		if !strings.Contains(string(exported), want) {
			t.Errorf("the exported spans lack %q", want)
		}
	}
}

func TestTheDemo(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	scratch := t.TempDir()
	demo, err := localgate.Run(ctx, binary, []string{"TMPDIR=" + scratch}, "demo")
	must(t, err)
	defer demo.Stop(syscall.SIGKILL) //nolint:errcheck // It has ended already, unless the test has failed.
	servers, err := demo.Await(ctx, regexp.MustCompile(`(?s)gateway is at (\S+), in front of (\S+) and (\S+)\.\n.*Ctrl-C`))
	must(t, err)

	suggested := regexp.MustCompile(`curl (?:-. )?'?(http[^' \n]+)'?(?: -d '(.*)')?`).FindAllStringSubmatch(demo.Output(), -1)
	if len(suggested) < 5 {
		t.Fatalf("too few requests to try:\n%s", demo.Output())
	}
	for _, request := range suggested {
		got := send(t, client, http.MethodGet, request[1], strings.NewReader(request[2]), "Content-Type", "application/json").is(http.StatusOK)
		if strings.Contains(request[1], "/films/") && got.numFound() == 0 {
			t.Errorf("%s finds nothing", request[1])
		}
	}
	page, err := demo.Await(ctx, regexp.MustCompile(`status page.*\n +(http\S+)`))
	must(t, err)
	get(t, page[0]).is(http.StatusOK).says("<title>solrgate</title>")
	hits := regexp.MustCompile(`(?m)^  (\d\.\d{4} .*?)   +(\d\.\d{4} .*?)   +(\d\.\d{4} .*)$`).FindAllStringSubmatch(demo.Output(), -1)
	if len(hits) != 5 || slices.ContainsFunc(hits, func(row []string) bool { return row[1] == row[3] || row[2] != row[3] }) {
		t.Errorf("the gateway should side with one index, against sharded Solr:\n%s", demo.Output())
	}
	all := get(t, servers[0]+"/films/select?q=*:*&shards.info=true").exact().has("response.numFound", "1100")
	if pairs := strings.Count(all.body, "/|http"); pairs != 4 {
		t.Errorf("%d shards have two replicas, want 4", pairs)
	}
	if report, err := exec.CommandContext(ctx, binary, "doctor", "--solr", servers[1]).CombinedOutput(); err != nil {
		t.Errorf("the doctor should find nothing to warn of: %v\n%s", err, report)
	}

	must(t, demo.Stop(syscall.SIGINT))
	for _, server := range servers {
		if accepts(t, server) {
			t.Errorf("%s is still listening", server)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(scratch, "solrgate*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

// No container engine is needed to check that the Dockerfile's build gives a
// binary that an empty image can run.
func TestTheDockerfilesBinary(t *testing.T) {
	dockerfile, err := os.ReadFile("../Dockerfile")
	must(t, err)
	built := filepath.Join(t.TempDir(), "solrgate")
	build := regexp.MustCompile(`(?m)^RUN (.*go build.*)$`).FindSubmatch(dockerfile)[1]
	command := exec.CommandContext(t.Context(), "sh", "-c", "GOOS=linux "+strings.Replace(string(build), "-o /solrgate", `-o "$0"`, 1), built)
	command.Dir = ".."
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	file, err := elf.Open(built)
	must(t, err)
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is linked dynamically")
	}
}
