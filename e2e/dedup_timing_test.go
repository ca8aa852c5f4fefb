package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// A document that moves must be found once, whenever the commit lands.
func TestACommitThatMovesADocumentDuringASearch(t *testing.T) {
	createI2(t, "moving", versioned("old", 1, 5), versioned("new", 5, 5))
	gateway, taps := tappedGateway(t, "")
	path := gateway.URL + "/solr/moving/select?q=*:*&rows=0"
	get(t, path).exact().has("response.numFound", "5")
	for id, isBefore := range map[int]bool{1: true, 2: false} {
		move := sync.OnceFunc(func() { indexOn(t, "moving", "s2", versioned("new", id, id)) })
		taps.intercept(func(call tapped) bool {
			if !call.isFor("s2") {
				return false
			}
			if isBefore {
				time.Sleep(100 * time.Millisecond) // Any probe beside the search has ended by then.
				move()
			}
			reply := call.pass()
			move()
			_, _ = reply.Body.WriteTo(call.reply) // The gateway will say if this failed.
			return true
		})
		time.Sleep(100 * time.Millisecond)
		// A search that is remembered would ask no shard.
		get(t, fmt.Sprint(path, "&turn=", id)).exact().has("response.numFound", "5")
	}

	t.Log("to a shard that is skipped, since it had nothing for the filter")
	// With a time limit, a search confirms what it remembers before it asks, and not after.
	upTo, filtered := 5, gateway.URL+"/solr/moving/select?fq=v_s:old&rows=0&shards.tolerant=true&timeAllowed=20000"
	searchAnew := func() {
		upTo++
		get(t, fmt.Sprintf("%s&q=n_i:[0 TO %d]", filtered, upTo)).exact().has("response.numFound", "2")
	}
	eventually(t, "s2 is skipped", func() bool {
		taps.intercept(nil)
		searchAnew()
		return taps.count(func(c tapped) bool { return c.isFor("s2") }) == 0
	})
	move := sync.OnceFunc(func() {
		time.Sleep(100 * time.Millisecond)
		indexOn(t, "moving", "s2", versioned("old", 3, 3))
	})
	taps.intercept(func(call tapped) bool {
		if call.isFor("s1") {
			move()
		}
		return false
	})
	searchAnew()
	get(t, cloud.Nodes[0].URL+"/moving/select?q=*:*&shards=s2&sort=id asc").lists("1 2 3 5")
}

// Large documents reach a follower after small ones with higher versions.
func TestCopiesThatReachAReplicaOutOfOrder(t *testing.T) {
	create(t, "reordered", "router.name=implicit&shards=s1,s2&replicationFactor=2")
	indexOn(t, "reordered", "s1", versioned("old", 1, 300))
	path := gate.URL + "/solr/reordered/select?q=n_i:[1 TO 300]&rows=0&shards.preference=replica.base:random"
	get(t, path).exact()
	large := versioned("new", 1, 300)
	for _, d := range large {
		d["body_txt_en"] = strings.Repeat("some longer texts of a book ", 3000)
	}
	writing, written := context.WithCancel(t.Context())
	go func() {
		defer written()
		if _, err := cloud.Nodes[0].Call(t.Context(), "/reordered/update?_route_=s2", large); err != nil {
			t.Error(err)
		}
	}()
	for first := 1000; writing.Err() == nil; first += 700 {
		_, err := cloud.Nodes[0].Call(t.Context(), "/reordered/update?_route_=s2&softCommit=true", numbered(first, first+699))
		must(t, err)
		get(t, path).native()
	}
	index(t, "reordered", doc{})
	eventually(t, "the map has caught up", func() bool { return get(t, path).marks() == "" })
	for range 20 {
		get(t, path).exact().has("response.numFound", "300")
	}
}

func TestCopiesThatComeWithOldVersions(t *testing.T) {
	create(t, "merged", "router.name=implicit&shards=s1,s2&createNodeSet="+cloud.Nodes[0].Name)
	indexOn(t, "merged", "s1", numbered(1, 5))
	time.Sleep(2100 * time.Millisecond) // Past what a catch-up looks back at.
	indexOn(t, "merged", "s2", numbered(6, 6))
	path := gate.URL + "/solr/merged/select?q=*:*&rows=0"
	get(t, path).exact().has("response.numFound", "6")
	mergeShard(t, "merged", "s1", "s2")
	get(t, cloud.Nodes[0].URL+"/merged/select?q=*:*&rows=0").has("response.numFound", "11")
	get(t, path).exact().has("response.numFound", "6")
}

// mergeShard copies one shard's documents into another, versions and all.
func mergeShard(t *testing.T, collection, from, into string) {
	t.Helper()
	_, source := coreOf(t, collection, from)
	node, target := coreOf(t, collection, into)
	get(t, node.URL+"/admin/cores?action=MERGEINDEXES&core="+target+"&srcCore="+source).is(200)
	index(t, collection, doc{})
}

func TestSearchesAreNotHeldUpByTheMap(t *testing.T) {
	createI2(t, "waited", versioned("old", 1, 3000), nil)
	gateway, taps := tappedGateway(t, "dedup: {scan_rate: 1}")
	path := gateway.URL + "/solr/waited/select?q=*:*&rows=0"
	get(t, path).exact().has("response.numFound", "3000")

	t.Log("a small commit is caught up while a scan drags on")
	indexOn(t, "waited", "s2", versioned("new", 1, 5))
	get(t, path).native().marked("counts").has("response.numFound", "3000")

	t.Log("a core that hangs outside the search is waited for once")
	taps.intercept(func(call tapped) bool {
		hangs := call.isProbe() && strings.Contains(call.URL.String(), "s2")
		if hangs {
			<-call.Context().Done()
		}
		return hangs
	})
	began := time.Now()
	for range 10 {
		get(t, path+"&_route_=s1").native().marked("counts").has("response.numFound", "2995")
	}
	if took := time.Since(began); took > 10*time.Second {
		t.Errorf("ten searches took %v", took)
	}
}
