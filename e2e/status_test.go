package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
)

// markup would add an element, and load from another origin, if it were ever parsed.
const markup = `<img src=data:, id=injected onerror=console.log(1)>`

func TestStatusPage(t *testing.T) {
	createWith(t, "watched", "exact", "numShards=2&replicationFactor=2")
	index(t, "watched", append(numbered(1, 6), doc{"id": "7", "text_s": markup}))
	chromium := newBrowser(t)
	for name, check := range map[string]func(*testing.T, browser){
		"traffic from before it was opened": checkStatusFigures,
		"the search box":                    checkStatusSearch,
		"hedges, retries and a node down":   checkStatusFaults,
		"Solr down, then the gateway":       checkStatusOutages,
		"2,000 replicas with odd names":     checkStatusAtSize,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel() // Each has its own gateway, and mostly waits for the page's next refresh.
			check(t, chromium)
		})
	}
}

func checkStatusFigures(t *testing.T, chromium browser) {
	gateway := launch(t, nil, "--solr", cloud.Nodes[0].URL)
	path := gateway.URL + "/solr/watched/select?q=*:*&sort=n_i asc"
	for range 7 {
		get(t, path).native()
	}
	for range 3 {
		get(t, path+grouped).delegated("group")
	}
	page := chromium.open(t, gateway.AdminURL)
	page.shows("#delegations td", "group in watched", "sets group to something that only Solr can answer.\n3\n3")
	page.shows("#tiles", "Answered by the gateway70%", "Errors0%")
	page.shows("#caches", "answers")
	page.shows("#latency-legend b", " ms")
	page.shows("#map .nodes", strings.TrimSuffix(strings.TrimPrefix(cloud.Nodes[1].URL, "http://"), "/solr"))

	page.fill("filter", "watch")
	page.shows("#map summary", "watched", "whole", "shard1", "shard2", "★", " ms")
	if rows, replicas := page.count("#map summary"), page.count("#map .replica"); rows != 1 || replicas != 4 {
		t.Errorf("%d collections with %d replicas, want 1 with 4", rows, replicas)
	}
	page.press("#map summary", kb.Enter)
	page.shows("#map .replicas", "watched_shard2_replica", "NRT, leader", "active")
	get(t, path+grouped)
	page.shows("#delegations td", "\n4\n4")
	if !page.evaluate[bool](`document.activeElement.matches("details[open] > summary")`) {
		t.Error("a refresh closed the row, or took the focus from it")
	}
	page.press("#rate", kb.ArrowLeft)
	if page.count("#rate .cursor") != 1 {
		t.Error("the arrow key picked no point of the plot")
	}
}

func checkStatusSearch(t *testing.T, chromium browser) {
	gateway, taps := tappedGateway(t, uncached+"account: {username: gateway, password: gateway-password}")
	page := chromium.open(t, gateway.AdminURL)

	page.search("watched/select?q=text_s:* OR text_s:\"" + markup + "\"&distrib.singlePass=false")
	page.shows("#outcome", "HTTP 200", "numFound 1", "plan two-phase", "region local", "request ")
	page.shows("#result .phase", "top-ids", "fields")
	page.shows("#result .attempt", "shard1", "shard2")
	page.shows("#result pre", `"text_s":"`+markup)
	page.search("watched/select?q=*:*&fq=n_i:\"" + markup + `"`)
	page.shows("#outcome", "HTTP 400")
	page.shows("#outcome .error", "Invalid Number: "+markup)
	if page.count("#injected") > 0 {
		t.Error("text became markup")
	}

	page.search("http://elsewhere.example/solr/watched/select?q=*:*&mm=75%" + grouped)
	page.shows("#outcome", "numFound 7", "plan delegated: group", "Delegated to Solr because")
	page.search("halves?q=body_t:shark&wt=xml" + grouped)
	page.shows("#outcome", "numFound ", "inexact scores")

	for _, typed := range []string{"watched/update?commit=true", "admin/collections?action=RELOAD&name=watched", "watched/select?qt=/update&commit=true"} {
		page.search(typed)
		page.shows("#outcome", "HTTP 403")
	}

	for _, login := range []struct{ user, password, header string }{
		{"", "", ""}, {"reader", "reader-password", as("reader")[1]}, {"", "token", "Bearer token"},
	} {
		taps.intercept(nil)
		page.fill("user", login.user)
		page.fill("password", login.password)
		page.search("watched/select?q=*:*&sort=n_i asc&distrib.singlePass=true")
		all := taps.count(tapped.isShardRequest)
		if right := taps.count(func(call tapped) bool {
			return call.isShardRequest() && call.Header.Get("Authorization") == login.header
		}); right != all || all < 2 {
			t.Errorf("%d of %d shard requests had the login %q", right, all, login.header)
		}
	}
	if report := get(t, gateway.AdminURL+"/status/report").is(http.StatusOK).body; strings.Contains(report, "password") || strings.Contains(report, "Basic") {
		t.Errorf("the report has a login: %s", report)
	}
}

func checkStatusFaults(t *testing.T, chromium browser) {
	gateway, taps := tappedGateway(t, uncached)
	page := chromium.open(t, gateway.AdminURL)
	taps.intercept(func(call tapped) bool {
		if call.node == 1 && call.isFor("shard1") {
			faults["500"](call)
			return true
		}
		return call.node == 1 && call.isFor("shard2") && stall(call)
	})
	// On a busy machine the node may seem silent for a moment, and is then not asked.
	eventually(t, "the faulty replicas are asked", func() bool {
		page.search("watched/select?q=*:*&sort=n_i asc&distrib.singlePass=true&shards.preference=replica.location:" + cloud.Nodes[1].URL)
		return strings.Contains(page.text("#result"), "hedge") && strings.Contains(page.text("#result"), "failed")
	})
	page.shows("#outcome", "numFound 7")
	page.shows("#result .attempt", "failed", "retry", "not waited for", "hedge")
	if !page.evaluate[bool](`document.querySelector("#result .bar.bad").getBBox().x < document.querySelector("#result .bar.repeat").getBBox().x`) {
		t.Error("the retry is not drawn after the failure")
	}

	taps.intercept(func(call tapped) bool {
		if call.node == 1 {
			hangUp(call)
		}
		return false
	})
	page.fill("filter", "watched")
	page.shows("#map summary", "2 avoided", "✕ down")
	page.shows("#verdict", "not whole") // The fixtures have one replica of each shard.
	page.search("things/select?q=*:*&shards.tolerant=true")
	page.shows("#outcome", "HTTP 200", "partial results")
	get(t, gateway.URL+"/solr/things/select?q=*:*")
	page.shows("#tiles .value.bad", "%")
}

func checkStatusOutages(t *testing.T, chromium browser) {
	solr := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, markup, http.StatusServiceUnavailable) }))
	t.Cleanup(solr.Close)
	gateway := launch(t, nil, "--solr", solr.URL+"/solr")
	cable := newCable(t, strings.TrimPrefix(gateway.AdminURL, "http://"))
	page := chromium.open(t, "http://"+cable.address)
	page.shows("#verdict", "Topology cannot be read")
	page.shows("main", "No map of this region has been read yet", "Nothing has been delegated", "No requests in this time")
	page.search("films/select?q=*:*")
	page.shows("#outcome", "HTTP 50")

	page.expectOffline()
	cable.setCut(true)
	page.shows("#offline:not([hidden])", "The gateway does not answer. This is how things stood at")
	page.press("#try", kb.Enter)
	page.shows("#outcome", "The gateway does not answer.")
	cable.setCut(false)
	page.shows("#verdict", "Topology cannot be read")
	if page.count("#offline:not([hidden]), .stale, #injected") > 0 {
		t.Error("the page has not recovered")
	}
}

// manyReplicas are settings for 200 collections, whose 2,000 cores the nodes lack.
func manyReplicas(t *testing.T) string {
	collections := doc{}
	for c := range 200 {
		shards := doc{}
		for s := range 5 {
			core := fmt.Sprintf("/absent%d_%d", c, s)
			shards[fmt.Sprint("shard", s)] = []string{cloud.Nodes[0].URL + core, cloud.Nodes[1].URL + core}
		}
		if c == 0 {
			shards[markup] = shards["shard0"]
			delete(shards, "shard0")
		}
		collections[fmt.Sprintf("many%03d", c)] = shards
	}
	settings, err := json.Marshal(doc{"region": markup, "static": collections, "fallback": []doc{{"region": "west", "solr": []string{cloud.Nodes[0].URL}}}})
	must(t, err)
	return string(settings)
}

func checkStatusAtSize(t *testing.T, chromium browser) {
	gateway := serve(t, manyReplicas(t))
	// The best of several leaves out what a busy machine adds.
	for _, path := range []string{"/status/report", "/metrics"} {
		best, size := time.Hour, 0
		for range 5 {
			began := time.Now()
			size = len(get(t, gateway.AdminURL+path).is(http.StatusOK).body)
			best = min(best, time.Since(began))
		}
		t.Logf("%s has %d bytes, and took %v", path, size, best)
	}

	page := chromium.open(t, gateway.AdminURL)
	page.shows("#map h3", markup+"home", "200 collections · 2,000 replicas", "westfallback")
	page.shows("#verdict", "200 collections not whole")
	page.shows("#map .shard", markup)
	if drawn := page.count("#map .region:first-child .replica.bad"); drawn != 2000 || page.count("#injected") > 0 {
		t.Errorf("%d replicas are drawn as down, or a name became markup", drawn)
	}
	took := page.evaluate[float64](`import("./status/map.js").then(({showMap}) => Math.min(...[1, 2, 3, 4, 5].map(() => {
		const began = performance.now();
		showMap();
		document.body.offsetHeight;
		return performance.now() - began;
	})))`)
	if t.Logf("drawing the map again took %.0f ms", took); took > 1000 {
		t.Error("that is too slow for a refresh every two seconds")
	}
}

func TestStatusPageIsClosedToOtherSites(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nadmin_hosts: [Gateway.example]")
	const search = `{"path": "/solr/things/select", "query": "q=*:*"}`
	for _, test := range []struct {
		method, path, host, header, value string
		want                              int
	}{
		{"GET", "/", "localhost:9999", "", "", 200},
		{"GET", "/", "[::1]", "", "", 200},
		{"GET", "/status/report", "gateway.example:8981", "", "", 200},
		{"GET", "/metrics", "rebound.example", "", "", 200},
		{"GET", "/", "rebound.example", "", "", 403},
		{"GET", "/status/report", "localhost.rebound.example:8981", "", "", 403},
		{"POST", "/status/search", "rebound.example", "Sec-Fetch-Site", "same-origin", 403},
		{"POST", "/status/search", "localhost", "Sec-Fetch-Site", "same-origin", 200},
		{"POST", "/status/search", "localhost", "Sec-Fetch-Site", "same-site", 403},
		{"POST", "/status/search", "localhost", "Sec-Fetch-Site", "cross-site", 403},
		{"POST", "/status/search", "localhost", "Origin", "http://other.example", 403},
		{"POST", "/status/search", "localhost", "Content-Type", "text/plain", 415},
		{"GET", "/status/search", "localhost", "", "", 404},
	} {
		request, err := http.NewRequestWithContext(t.Context(), test.method, gateway.AdminURL+test.path, strings.NewReader(search))
		must(t, err)
		request.Host = test.host // Only the header: the request goes to the gateway.
		request.Header.Set("Content-Type", "application/json")
		if test.header != "" {
			request.Header.Set(test.header, test.value)
		}
		reply, err := client.Do(request)
		must(t, err)
		must(t, reply.Body.Close())
		isGuarded := test.path == "/metrics" || strings.HasPrefix(reply.Header.Get("Content-Security-Policy"), "default-src 'none';")
		if reply.StatusCode != test.want || !isGuarded || reply.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%v: %d %v", test, reply.StatusCode, reply.Header)
		}
	}
}
