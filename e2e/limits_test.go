package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestEachLimitNamesItsSetting(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nlimits: {url: 4KiB, body: 10KB, params: 20, nesting: 10, result_window: 100, shard_reply: 8KiB}")
	search := gateway.URL + "/solr/things/select"
	nested := func(open, middle, shut string, depth int) string {
		return strings.Repeat(open, depth) + middle + strings.Repeat(shut, depth)
	}
	eachProtocol(t, func(t *testing.T, through *http.Client) {
		ask := func(params string) response { return send(t, through, http.MethodGet, search+"?"+form(params), nil) }
		upload := func(contentType, body string) response {
			return send(t, through, http.MethodPost, search, io.MultiReader(strings.NewReader(body)), "Content-Type", contentType)
		}
		ask("q="+strings.Repeat("x", 5000)).refusedBy("limits.url", http.StatusRequestHeaderFieldsTooLarge)
		upload(formType, "q="+strings.Repeat("x", 9998)).native()
		upload(formType, "q="+strings.Repeat("x", 9999)).refusedBy("limits.body", http.StatusRequestEntityTooLarge)

		ask("q=*:*" + strings.Repeat("&fq=*:*", 19)).exact()
		ask("q=*:*"+strings.Repeat("&fq=*:*", 20)).refusedBy("limits.params", http.StatusBadRequest)
		upload(formType, strings.Repeat("a&", 4000)).refusedBy("limits.params", http.StatusBadRequest)

		ask("q=" + nested("(", "*:*", ")", 10)).native()
		ask("q={!edismax qf=body_t}shark" + strings.Repeat(" :(", 50)).native()
		ask("q="+nested("(", "*:*", ")", 11)).refusedBy("limits.nesting", http.StatusBadRequest)
		upload("application/json", strings.Repeat(`{"a":[`, 6)).refusedBy("limits.nesting", http.StatusBadRequest)

		ask("q=*:*&fl=id&start=90&rows=10").exact()
		ask("q=*:*&rows=0&start=5000").exact()
		ask("q=*:*&fl=id&start=91&rows=10").refusedBy("limits.result_window", http.StatusBadRequest)
		ask("q=*:*&rows=100&shards=shard1&shards.tolerant=true").refusedBy("limits.shard_reply", http.StatusBadRequest)
	})
}

func TestAskingForAllRowsIsLimitedOnlyByTheHits(t *testing.T) {
	createI2(t, "deep", numbered(1, 2500), numbered(2501, 2600))
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nlimits: {result_window: 2599}")
	search := gateway.URL + "/solr/deep/select?fl=id&sort=n_i desc&rows=100000000"
	eachPass(t, func(t *testing.T, pass string) {
		for params, want := range map[string][2]int{"": {2599, 2600}, "&start=2590": {9, 10}, "&shards=s1&start=5": {2494, 2495}} {
			ids := get(t, search+"&q=n_i:[2 TO *]"+params+pass).exact().values("id")
			if len(ids) != want[0] || ids[0] != fmt.Sprint(want[1]) || ids[len(ids)-1] != "2" {
				t.Errorf("%s: %d documents from %s on", params, len(ids), ids[0])
			}
		}
		get(t, search+"&q=*:*"+pass).refusedBy("limits.result_window", http.StatusBadRequest)
	})
}

func TestNoKindOfRequestStarvesAnother(t *testing.T) {
	gateway, taps := tappedGateway(t, "limits: {searches: 2, delegated: 2, streams: 2, others: 2}")
	lanes := map[string]string{
		"searches":  "/select?q=*:*&shards=shard1",
		"delegated": "/select?q=*:*" + grouped,
		"streams":   "/export?q=*:*&fl=id&sort=id asc&distrib=false",
		"others":    "/schema/uniquekey?wt=json",
	}
	for full, path := range lanes {
		release := make(chan struct{})
		isHeld := func(call tapped) bool { return call.params.Has("held") }
		taps.intercept(func(call tapped) bool {
			if isHeld(call) {
				<-release
			}
			return false
		})
		var held sync.WaitGroup
		for range 2 {
			held.Go(func() { get(t, gateway.URL+"/solr/things"+path+"&held=1").is(http.StatusOK) })
		}
		eventually(t, "the lane is full", func() bool { return taps.count(isHeld) == 2 })
		for lane, path := range lanes {
			switch got := get(t, gateway.URL+"/solr/things"+path); {
			case lane == full:
				got.refusedBy("limits."+lane, http.StatusTooManyRequests)
			case full != "searches" || lane != "delegated": // It takes a place among the searches to be planned.
				got.is(http.StatusOK)
			}
		}
		get(t, gateway.URL+"/health").is(http.StatusOK)
		close(release)
		held.Wait()
		eventually(t, "the lane is free", func() bool { return get(t, gateway.URL+"/solr/things"+path).status == http.StatusOK })
	}
}

// Solr goes on with a search that its caller has given up.
func TestASearchKeepsItsPlaceWhenItsClientLeaves(t *testing.T) {
	gateway, taps := tappedGateway(t, "limits: {searches: 1, delegated: 1}")
	isHeld := func(call tapped) bool { return call.params.Has("held") }
	eachProtocol(t, func(t *testing.T, through *http.Client) {
		for lane, extra := range map[string]string{"searches": "&shards=shard1", "delegated": grouped} {
			search := gateway.URL + "/solr/things/select?q=*:*" + extra
			held, release := context.WithCancel(t.Context())
			defer release()
			waiting, leave := context.WithCancel(t.Context())
			defer leave()
			taps.intercept(func(call tapped) bool {
				if isHeld(call) {
					leave()
					<-held.Done()
				}
				return false
			})
			request, err := http.NewRequestWithContext(waiting, http.MethodGet, search+"&held=1", nil)
			must(t, err)
			// The last search may keep its place for a moment after its reply.
			eventually(t, "the search is held", func() bool {
				reply, err := through.Do(request)
				if err == nil {
					must(t, reply.Body.Close())
				}
				return err != nil
			})
			time.Sleep(100 * time.Millisecond) // For the gateway to notice.
			get(t, search).refusedBy("limits."+lane, http.StatusTooManyRequests)
			release()
			eventually(t, "the place is free", func() bool { return get(t, search).status == http.StatusOK })
		}
	})
}

func TestACutReplyDoesNotEndCleanlyOverHTTP10(t *testing.T) {
	gateway, taps := tappedGateway(t, "")
	taps.intercept(func(call tapped) bool {
		if call.params.Has("cut") {
			faults["cut off"](call)
		}
		return false
	})
	for extra, isWhole := range map[string]bool{"": true, "&cut": false} {
		conn := dial(t, gateway)
		_, err := io.WriteString(conn, "GET /solr/things/export?q=*:*&fl=id&sort=id+asc&distrib=false"+extra+" HTTP/1.0\r\n\r\n")
		must(t, err)
		if reply, err := io.ReadAll(conn); (err == nil) != isWhole {
			t.Errorf("%q: %d bytes, and then %v", extra, len(reply), err)
		}
	}
}

func TestDelegatedSearchesAreCappedOnEachNode(t *testing.T) {
	gateway, taps := tappedGateway(t, "limits: {delegated_per_node: 1}\ntimeout: 2s")
	search := gateway.URL + "/solr/things/select?q=*:*" + grouped
	isGrouped := func(call tapped) bool { return call.params.Has("group") }
	taps.intercept(func(call tapped) bool { return isGrouped(call) && stall(call) })
	var held sync.WaitGroup
	for range cloud.Nodes {
		held.Go(func() { get(t, search).refusedBy("timeout", http.StatusGatewayTimeout) })
	}
	eventually(t, "each node has one", func() bool { return taps.count(isGrouped) == len(cloud.Nodes) })
	get(t, search).refusedBy("limits.delegated_per_node", http.StatusTooManyRequests)
	held.Wait()
}

func TestSlowClientsTakeNothingFromOthersForGood(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nlimits: {searches: 1, connections: 8, body: 1MB, buffered: 1MB}")
	search := gateway.URL + "/solr/things/select?q=*:*&rows=0"
	var conns []net.Conn
	begin := func(request string) {
		conn := dial(t, gateway)
		_, err := io.WriteString(conn, request)
		must(t, err)
		conns = append(conns, conn)
	}
	const upload = "POST /solr/things/select HTTP/1.1\r\nHost: x\r\nContent-Type: " + formType + "\r\nContent-Length: 999999\r\n\r\n"
	begin("GET /solr/things/sel")
	longSearch := func() response { return post(t, search, formType, "x="+strings.Repeat("x", 400_000)) }
	eventually(t, "the upload is held", func() bool {
		begin(upload + strings.Repeat("x", 700_000))
		time.Sleep(100 * time.Millisecond) // If they overlap, the upload may be the one refused.
		return longSearch().status != http.StatusOK
	})
	longSearch().refusedBy("limits.buffered", http.StatusTooManyRequests)
	get(t, search).exact()

	fresh := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	isRefused := func() bool { return send(t, fresh, http.MethodGet, search, nil).status != http.StatusOK }
	for range 16 { // Some may come while a place is still taken by one that is closing.
		begin("GET /")
		time.Sleep(10 * time.Millisecond)
	}
	send(t, fresh, http.MethodGet, search, nil).refusedBy("limits.connections", http.StatusServiceUnavailable)

	for _, conn := range conns {
		must(t, conn.Close())
	}
	eventually(t, "all is given back", func() bool { return !isRefused() && longSearch().status == http.StatusOK })
}
