package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

type span struct {
	TraceID, SpanID, ParentSpanID, Name string
	Attributes                          []struct {
		Key   string
		Value struct{ StringValue string }
	}
}

func (s span) attribute(key string) string {
	for _, a := range s.Attributes {
		if a.Key == key {
			return a.Value.StringValue
		}
	}
	return ""
}

// collector takes OTLP in JSON. Its spans are complete once the gateway has stopped.
type collector struct {
	env []string

	mu    sync.Mutex
	spans []span
	posts int
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var batch struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil || r.Header.Get("Tenant") != "blue" {
			t.Errorf("the collector got %v: %v", r.Header, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.posts++
		for _, resource := range batch.ResourceSpans {
			for _, scope := range resource.ScopeSpans {
				c.spans = append(c.spans, scope.Spans...)
			}
		}
	}))
	t.Cleanup(server.Close)
	c.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "OTEL_EXPORTER_OTLP_HEADERS=tenant=blue"}
	return c
}

// lineage names a span and those above it, from the top.
func (c *collector) lineage(id string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var names []string
	for {
		i := slices.IndexFunc(c.spans, func(s span) bool { return strings.EqualFold(s.SpanID, id) })
		if i < 0 {
			return strings.Join(append([]string{strings.ToLower(id)}, names...), " > ")
		}
		names, id = slices.Insert(names, 0, strings.TrimSpace(c.spans[i].Name+" "+c.spans[i].attribute("solr.shard"))), c.spans[i].ParentSpanID
	}
}

const callersSpan = "00000000000000ff"

func traceparent(trace, flags string) string {
	return "00-" + strings.Repeat(trace, 32) + "-" + callersSpan + "-" + flags
}

func TestSolrsWorkHangsFromTheSpanOfItsShard(t *testing.T) {
	create(t, "traced", "numShards=2")
	index(t, "traced", numbered(1, 9))
	spans := newCollector(t)
	gateway, taps := tappedGateway(t, "", spans.env...)
	base := gateway.URL + "/solr/traced"
	in := func(trace string) []string {
		return []string{"Traceparent", traceparent(trace, "01"), "Tracestate", "a=b"}
	}
	get(t, base+"/select?q=*:*&distrib.singlePass=false", in("1")...).native()
	get(t, base+"/select?q=*:*"+grouped, in("2")...).delegated("group")
	send(t, client, http.MethodPost, base+"/update", strings.NewReader(`[{"id":"1"}]`), append(in("3"), "Content-Type", "application/json")...).is(http.StatusOK)
	get(t, base+"/export?q=*:*&fl=id&sort=id asc", in("4")...).is(http.StatusOK)
	get(t, base+"/stream?expr=search(traced,q=*:*,fl=id,sort=\"id asc\",qt=/export)", in("5")...).is(http.StatusOK)
	get(t, base+"/select?q=id:1", "Traceparent", traceparent("6", "00"), "Tracestate", "a=b").native()
	must(t, gateway.Stop(syscall.SIGTERM))

	var got []string
	taps.count(func(call tapped) bool {
		if parts := strings.Split(call.Header.Get("Traceparent"), "-"); len(parts) == 4 && call.Header.Get("Tracestate") == "a=b" {
			got = append(got, parts[1][:1]+" "+parts[3]+" "+strings.TrimPrefix(spans.lineage(parts[2]), callersSpan+" > "))
		}
		return false
	})
	for _, want := range []string{
		"1 01 request > top-ids > shard shard1", "1 01 request > top-ids > shard shard2", "1 01 request > fields > shard shard2",
		"2 01 request > delegated > node", "3 01 request > shard shard1", "4 01 request > shard shard2", "5 01 request > shard shard1", "6 00 ",
	} {
		if !slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("Solr got no request from %q, but from\n%s", want, strings.Join(got, "\n"))
		}
	}
	if slices.ContainsFunc(spans.spans, func(s span) bool { return s.TraceID[0] == '6' }) {
		t.Error("a trace that is not sampled was exported")
	}
}

func TestWithoutSpansTheContextStillReachesSolr(t *testing.T) {
	for variable, complaint := range map[string]string{
		"OTEL_SDK_DISABLED=TRUE":                  "",
		"OTEL_TRACES_EXPORTER=none":               "",
		"OTEL_TRACES_SAMPLER=always_off":          "",
		"OTEL_TRACES_EXPORTER=zipkin":             "only otlp and none",
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc": "set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf",
	} {
		t.Run(variable, func(t *testing.T) {
			spans := newCollector(t)
			gateway, taps := tappedGateway(t, "", append(spans.env, variable)...)
			get(t, gateway.URL+"/solr/things/select?q=*:*&rows=0", "Traceparent", traceparent("7", "01")).native()
			must(t, gateway.Stop(syscall.SIGTERM))
			traced := taps.count(func(call tapped) bool {
				return call.isShardRequest() && strings.HasPrefix(call.Header.Get("Traceparent"), "00-7777")
			})
			if traced == 0 || traced != taps.count(tapped.isShardRequest) || spans.posts > 0 {
				t.Errorf("%d shard requests had the context, and the collector got %d", traced, spans.posts)
			}
			if log := gateway.Output(); strings.Contains(log, "traces are not exported") != (complaint != "") || !strings.Contains(log, complaint) {
				t.Errorf("the log is\n%s", log)
			}
		})
	}
}
