package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var faults = map[string]func(tapped){
	"hang-up": hangUp,
	"500":     func(call tapped) { http.Error(call.reply, "broken", http.StatusInternalServerError) },
	"503":     func(call tapped) { http.Error(call.reply, "loading", http.StatusServiceUnavailable) },
	"429":     func(call tapped) { http.Error(call.reply, "busy", http.StatusTooManyRequests) },
	"garbage": func(call tapped) { _, _ = call.reply.Write([]byte("<html>hello</html>")) },
	"empty":   func(call tapped) { _, _ = call.reply.Write([]byte{2, 0xa0}) },
	"cut off": func(call tapped) {
		whole := call.pass().Body.Bytes()
		_, _ = call.reply.Write(whole[:len(whole)/2])
		_ = http.NewResponseController(call.reply).Flush()
		hangUp(call)
	},
	"cut short": func(call tapped) {
		whole := call.pass().Body.Bytes()
		_, _ = call.reply.Write(whole[:len(whole)-5])
	},
}

func TestAFailedReplicaIsReplaced(t *testing.T) {
	create(t, "spare", "numShards=2&replicationFactor=2")
	index(t, "spare", numbered(1, 6))
	// Each case has a gateway that has not yet learnt to avoid the replica.
	begin := func(t *testing.T) (string, *taps) {
		gateway, taps := tappedGateway(t, "")
		return gateway.URL + "/solr/spare/select?q=*:*&sort=n_i asc&shards.preference=replica.location:" + cloud.Nodes[1].URL, taps
	}
	for name, fault := range faults {
		for phase, applies := range map[string]func(tapped) bool{"first": tapped.isShardRequest, "fields": tapped.isFieldsPhase} {
			t.Run(name+" in the "+phase+" phase", func(t *testing.T) {
				path, taps := begin(t)
				var injected atomic.Int32
				taps.intercept(func(call tapped) bool {
					if call.node != 1 || !applies(call) {
						return false
					}
					injected.Add(1)
					fault(call)
					return true
				})
				get(t, path+"&distrib.singlePass=false").exact().lists("1 2 3 4 5 6").has("responseHeader.partialResults", "null")
				if injected.Load() == 0 {
					t.Error("the preferred replica was never asked")
				}
			})
		}
	}

	t.Run("but not for the caller's mistake", func(t *testing.T) {
		gateway, taps := tappedGateway(t, "hedge: {enabled: false}")
		get(t, gateway.URL+"/solr/spare/select?q=*:*&fq=(").is(http.StatusBadRequest)
		if n := taps.count(tapped.isShardRequest); n != 2 {
			t.Errorf("%d shard requests, want one to each shard", n)
		}
	})

	for _, name := range []string{"hang-up", "500", "503", "cut off"} {
		t.Run(name+" in a delegated search", func(t *testing.T) {
			path, taps := begin(t)
			taps.intercept(func(call tapped) bool {
				fails := call.node == 1 && call.params.Has("group")
				if fails {
					faults[name](call)
				}
				return fails
			})
			post(t, path, "application/x-www-form-urlencoded", grouped).delegated("group").lists("1 2 3 4 5 6")
			if n := taps.count(func(call tapped) bool { return call.params.Has("group") }); n != 2 {
				t.Errorf("%d attempts, want the preferred node and then the other", n)
			}
		})
	}

	t.Run("one that stalls is hedged", func(t *testing.T) {
		path, taps := begin(t)
		taps.intercept(func(call tapped) bool { return call.node == 1 && call.isShardRequest() && stall(call) })
		get(t, path).exact().lists("1 2 3 4 5 6")
	})
}

// stall holds a call until the gateway gives up on it.
func stall(call tapped) bool {
	<-call.Context().Done()
	return true
}

func TestAMissingShardIsAnErrorUnlessTolerated(t *testing.T) {
	createI2(t, "gap", numbered(1, 2), numbered(3, 4))
	gateway, taps := tappedGateway(t, "")
	path := gateway.URL + "/solr/gap/select?q=*:*&sort=n_i desc&rows=2&distrib.singlePass=false"
	for name, fault := range faults {
		for _, onlyFields := range []bool{false, true} {
			taps.intercept(func(call tapped) bool {
				failing := call.isFor("s2") && (!onlyFields || call.isFieldsPhase())
				if failing {
					fault(call)
				}
				return failing
			})
			t.Run(name, func(t *testing.T) {
				for _, whole := range []string{path, path + "&shards.tolerant=true&shards=s2"} {
					switch name {
					case "500": // Its text is in HTML, so Solr is asked to repeat it.
						get(t, whole).delegated("shard-refused")
					case "429":
						if got := get(t, whole).is(http.StatusTooManyRequests); got.header.Get("Retry-After") == "" {
							t.Error("back-pressure came without Retry-After")
						}
					default:
						get(t, whole).is(http.StatusServiceUnavailable).says("no servers hosting shard: s2").has("response", "null")
					}
				}
				partial := get(t, path+"&shards.tolerant=true&shards.info=true").native().
					lists("2 1").has("response.numFound", "2").has("responseHeader.partialResults", "true")
				if failures := partial.shardsInfo("error"); len(failures) != 1 || partial.header.Get("X-Solrgate-Inexact") != "counts" {
					t.Errorf("shards.info lists the errors %q, and the headers are %v", failures, partial.header)
				}
			})
		}
	}
	if !strings.Contains(gateway.Output(), "shard s2") {
		t.Errorf("the log does not name the shard:\n%s", gateway.Output())
	}
}

func TestErrorsThatOnlySomeShardsRaise(t *testing.T) {
	create(t, "drifted", "numShards=1")
	path := gate.URL + "/solr/things,drifted/select?q=size_enum:small"
	get(t, path).is(http.StatusBadRequest).says("undefined field size_enum")
	get(t, path+"&shards.tolerant=true").delegated("shard-refused")

	// This function fails only once the reply is being written.
	failing := "/things_one/select?q=*:*&fl=id,geohash(1,2)"
	get(t, gate.URL+"/solr"+failing).is(get(t, cloud.Nodes[0].URL+failing).is(http.StatusInternalServerError).status)
}

func TestAShardWithoutAReplica(t *testing.T) {
	create(t, "holed", "router.name=implicit&shards=s1,s2&createNodeSet=EMPTY")
	collectionsAPI(t, "ADDREPLICA&collection=holed&shard=s1")
	indexOn(t, "holed", "s1", numbered(1, 2))
	path := "/holed/select?q=*:*&fl=id"

	fromSolr := get(t, cloud.Nodes[0].URL+path).is(http.StatusServiceUnavailable)
	get(t, gate.URL+"/solr"+path).is(fromSolr.status).has("error.code", "503").has("error.msg", `"`+fromSolr.at("error", "msg").(string)+`"`)
	eachPass(t, func(t *testing.T, pass string) {
		got := get(t, gate.URL+"/solr"+path+"&shards.tolerant=true&shards.info=true"+pass).native().
			lists("1 2").has("responseHeader.partialResults", "true")
		if failures := got.shardsInfo("error"); len(failures) != 1 || !strings.Contains(failures[0], "s2") {
			t.Errorf("shards.info lists the errors %q, want one for s2", failures)
		}
	})
}

func TestTimeLimits(t *testing.T) {
	createI2(t, "stalled", numbered(1, 2), numbered(3, 4))
	gateway, taps := tappedGateway(t, "timeout: 4s\n")
	path := gateway.URL + "/solr/stalled/select?q=*:*&sort=n_i asc"
	get(t, path).exact().lists("1 2 3 4")

	get(t, path+"&timeAllowed=0").native().has("responseHeader.partialResults", "true").lists("")
	get(t, path+"&timeAllowed=0&partialResults=false").native().has("responseHeader.partialResults", `"omitted"`).has("response", "null")

	taps.intercept(func(call tapped) bool {
		return (call.isFor("s2") || call.params.Has("group")) && stall(call)
	})
	began := time.Now()
	get(t, path+"&timeAllowed=1500&shards.tolerant=true").native().lists("1 2").has("responseHeader.partialResults", "true")
	if waited := time.Since(began); waited >= 4*time.Second {
		t.Errorf("timeAllowed did not end the wait; the gateway's timeout did, after %v", waited)
	}
	get(t, path).is(http.StatusGatewayTimeout).says("shard s2")
	get(t, path+grouped).delegated("group").is(http.StatusGatewayTimeout)
}

func TestAConfigIsReadFromAnotherNodeIfOneHangs(t *testing.T) {
	gateway, taps := tappedGateway(t, "timeout: 4s\n")
	taps.intercept(func(call tapped) bool {
		return call.node == 0 && strings.Contains(call.URL.Path, "/config") && stall(call)
	})
	get(t, gateway.URL+"/solr/things/select?q=*:*").exact()
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	gateway, taps := tappedGateway(t, "")
	isWrite := func(call tapped) bool { return strings.HasSuffix(call.URL.Path, "/update") }
	for _, write := range []func() response{
		func() response { return get(t, gateway.URL+"/solr/things_one/update?commit=true") },
		func() response { return post(t, gateway.URL+"/solr/things_one/update", "application/json", "[]") },
	} {
		taps.intercept(nil)
		write().is(http.StatusOK) // Leaves a pooled connection, which HTTP clients like to retry on.
		taps.intercept(func(call tapped) bool {
			if isWrite(call) {
				hangUp(call)
			}
			return false
		})
		write().is(http.StatusBadGateway).says("may or may not")
		if n := taps.count(isWrite); n != 1 {
			t.Errorf("the write was sent %d times", n)
		}
	}
}

func TestANodeDiesAndComesBack(t *testing.T) {
	create(t, "mirrored", "numShards=2&replicationFactor=2")
	index(t, "mirrored", numbered(1, 6))
	victim := cloud.Nodes[1]
	gateway := serve(t, "solr: ["+victim.URL+"]\nreplicas: {warm_up: 2s}") // Its only seed is about to go.
	search := gateway.URL + "/solr/mirrored/select?q=*:*&sort=n_i asc&shards.info=true&shards.preference=replica.location:" + victim.URL
	onVictim := func() bool {
		return strings.Count(strings.Join(get(t, search).exact().lists("1 2 3 4 5 6").shardsInfo("shardAddress"), " "), victim.URL) == 2
	}
	if !onVictim() {
		t.Fatal("the preferred node was not used")
	}
	get(t, gateway.URL+"/health?collection=things").is(http.StatusOK)

	checkWrites := writeThroughALeader(t)
	victim.Kill()
	// ZooKeeper takes half a minute to notice. Nothing here waits for that.
	if onVictim() {
		t.Error("a dead node answered")
	}
	get(t, search+grouped).delegated("group").is(http.StatusOK)
	get(t, gateway.URL+"/solr/admin/info/system").is(http.StatusOK)
	get(t, gateway.URL+"/health?collection=things").has("shardsDown.things", `["shard3","shard4"]`)
	eventually(t, "/health fails", func() bool {
		return get(t, gateway.URL+"/health?collection=things").status == http.StatusServiceUnavailable
	})
	get(t, gateway.URL+"/health?collection=mirrored").is(http.StatusOK)
	get(t, gateway.URL+"/readyz").is(http.StatusOK)
	collectionsAPI(t, "CREATEALIAS&name=meanwhile&collections=mirrored")
	defer collectionsAPI(t, "DELETEALIAS&name=meanwhile")
	get(t, gateway.URL+"/solr/meanwhile/select?q=*:*").exact().has("responseHeader.zkConnected", "true")

	checkWrites()
	must(t, victim.Restart(t.Context()))
	eventually(t, "the node serves again", func() bool {
		return get(t, gateway.URL+"/health?collection=things,halves").status == http.StatusOK && onVictim()
	})
	eventually(t, "the shared gateway has it back too", func() bool {
		return get(t, gate.URL+"/solr/things,halves/select?q=*:*").status == http.StatusOK
	})
}

func TestAReplicaThatStaysBehindIsAvoided(t *testing.T) {
	create(t, "uneven", "numShards=1&replicationFactor=2")
	index(t, "uneven", numbered(1, 2))
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nreplicas: {max_lag: 1s}")
	replicas, _ := get(t, cloud.Nodes[0].URL+"/admin/collections?action=CLUSTERSTATUS&collection=uneven").
		at("cluster", "collections", "uneven", "shards", "shard1", "replicas").(doc)
	var leader, follower string
	for _, described := range replicas {
		replica := described.(doc)
		if url := fmt.Sprint(replica["base_url"], "/", replica["core"]); replica["leader"] == "true" {
			leader = url
		} else {
			follower = url
		}
	}
	commitOn := func(core string) {
		get(t, core+"/update?commit=true&distrib=false&commit_end_point=replicas").is(http.StatusOK)
	}
	avoided := func() any { return get(t, gateway.URL+"/health").at("replicasAvoided", path.Base(leader)) }

	// The leader shows less than its follower: first a document too few, and then
	// one too many, which makes its highest version the higher one.
	for _, step := range []struct{ update, want string }{{`[{"id":"3"}]`, "1 2 3"}, {`{"delete":"3"}`, "1 2"}} {
		search := gateway.URL + "/solr/uneven/select?q=*:*&sort=id asc&shards.preference=replica.location:" + leader
		get(t, search).exact()
		post(t, leader+"/update", "application/json", step.update).is(http.StatusOK)
		commitOn(follower)
		eventually(t, "it is reported", func() bool { return avoided() == "lagging" })
		get(t, search).exact().lists(step.want)
		get(t, search+grouped).delegated("group").lists(step.want)
		get(t, gateway.URL+"/health").has("replicasAvoided", fmt.Sprintf(`{%q:"lagging"}`, path.Base(leader)))

		get(t, leader+"/update?commit=true").is(http.StatusOK)
		eventually(t, "it has caught up", func() bool { return avoided() == nil })
	}
	if !strings.Contains(gateway.Output(), "reason=lagging") {
		t.Errorf("the log does not say so:\n%s", gateway.Output())
	}
}
