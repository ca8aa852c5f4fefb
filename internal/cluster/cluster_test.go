package cluster

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func buildMap(t *testing.T, text string) *Map {
	t.Helper()
	var described state
	if err := json.Unmarshal([]byte(text), &described); err != nil {
		t.Fatal(err)
	}
	nodes := map[string]*Node{}
	m, err := described.build(&Map{}, func(url string) (node *Node, err error) {
		if nodes[url] == nil {
			nodes[url], err = newNode(url, &Options{})
		}
		return nodes[url], err
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// These states are too brief to catch on a real cluster.
func TestOnlyActiveReplicasOnLiveNodesCount(t *testing.T) {
	m := buildMap(t, `{"live_nodes": ["a:1_solr"], "properties": {"urlScheme": "https"}, "collections": {"c": {
		"PRS": {"states": ["overruled:3:R", "overruled:2:A:L", "promoted:9:D", "promoted:10:A:L"]},
		"shards": {"building": {"state": "construction"}, "s": {"state": "active", "replicas": {
			"fine":       {"core": "fine", "node_name": "a:1_solr", "state": "active"},
			"recovering": {"core": "recovering", "node_name": "a:1_solr", "state": "recovering"},
			"orphan":     {"core": "orphan", "node_name": "b:1_solr", "state": "active"},
			"overruled":  {"core": "overruled", "node_name": "a:1_solr", "state": "active"},
			"promoted":   {"core": "promoted", "node_name": "a:1_solr"}}}}}}}`)
	shards := m.Collections["c"].ActiveShards()
	if len(shards) != 1 {
		t.Fatalf("%d active shards", len(shards))
	}
	var active []string
	for _, replica := range shards[0].Replicas {
		if replica.Active {
			active = append(active, replica.URL)
		}
		if replica.Leader != (replica.Core == "promoted") {
			t.Errorf("%s: leader is %v", replica.Core, replica.Leader)
		}
	}
	if got := strings.Join(active, " "); got != "https://a:1/solr/fine https://a:1/solr/promoted" {
		t.Errorf("active: %s", got)
	}
}

func TestResolve(t *testing.T) {
	m := buildMap(t, `{"collections": {"a": {}, "b": {}, "hidden": {}},
		"aliases": {"both": "a,b", "outer": "both,a", "hidden": "b", "loop": "loop", "broken": "a,gone"}}`)
	for names, want := range map[string]string{"b,a": "b a", "outer": "a b", "hidden": "b", "loop": "", "broken": "", "a,gone": "", "": ""} {
		var got []string
		for _, collection := range m.Resolve(names) {
			got = append(got, collection.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, want %s", names, got, want)
		}
	}
}

func TestNodeNames(t *testing.T) {
	for name, want := range map[string]string{
		"my_host:8983_solr": "http://my_host:8983/solr", "[::1]:8983_solr": "http://[::1]:8983/solr", "h:80_a%2Fb_c": "http://h:80/a/b_c", "h:80_": "http://h:80",
	} {
		if got := new(state).nodeURL(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestInitParamsPaths(t *testing.T) {
	for pattern, matches := range map[string]string{
		"/a": "/a", "/a/*": "/a /a/b", "/a/**": "/a /a/b /a/b/c", "/*": "/a /ab", "/*/b": "/a /ab",
	} {
		var got []string
		for _, path := range []string{"/a", "/ab", "/a/b", "/a/b/c"} {
			if matchesPath(pattern, path) {
				got = append(got, path)
			}
		}
		if strings.Join(got, " ") != matches {
			t.Errorf("%s matches %v, want %s", pattern, got, matches)
		}
	}
}

func TestAWatcherOutlastsFaultsAndLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*HostClient).connsCleaner"))
	var reply atomic.Value
	reply.Store(`{"cluster": {"collections": {"c": {}}}}`)
	seed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(reply.Load().(string))) }))
	defer seed.Close()
	watcher, err := NewWatcher(Options{Seeds: []string{seed.URL + "/solr"}, Interval: time.Hour, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer runInBackground(t, watcher)()

	<-watcher.Started()
	for _, text := range []string{`{"cluster": {"collections": {"c"`, `{"responseHeader": {}}`, `<html>`} {
		reply.Store(text)
		watcher.Hint()
		for watcher.Map().Connected {
			time.Sleep(time.Millisecond)
		}
		if watcher.Map().Collections["c"] == nil {
			t.Fatalf("the reply %s emptied the map", text)
		}
		reply.Store(`{"cluster": {"collections": {"c": {}}}}`)
		watcher.Hint()
		for !watcher.Map().Connected {
			time.Sleep(time.Millisecond)
		}
	}
}

func runInBackground(t *testing.T, watcher *Watcher) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		watcher.Run(ctx)
	}()
	return func() {
		cancel()
		<-ended
	}
}

func FuzzRoute(f *testing.F) {
	f.Add("a/4!b/28!c")
	f.Fuzz(func(t *testing.T, key string) {
		if hashes, err := compositeRange(key); err == nil && hashes.Min > hashes.Max {
			t.Errorf("%q selects no hash: %+v", key, hashes)
		}
	})
}
