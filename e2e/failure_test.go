package e2e

import (
	"net/http"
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
	"cut short": func(call tapped) {
		whole := call.pass().Body.Bytes()
		_, _ = call.reply.Write(whole[:len(whole)-5])
	},
}

func TestAFailedReplicaIsReplaced(t *testing.T) {
	create(t, "spare", "numShards=2&replicationFactor=2")
	index(t, "spare", numbered(1, 6))
	gateway, taps := tappedGateway(t, "")
	path := gateway.URL + "/solr/spare/select?q=*:*&sort=n_i asc&shards.preference=replica.location:" + cloud.Nodes[1].URL
	for name, fault := range faults {
		for phase, applies := range map[string]func(tapped) bool{"first": tapped.isShardRequest, "fields": tapped.isFieldsPhase} {
			t.Run(name+" in the "+phase+" phase", func(t *testing.T) {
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
		taps.intercept(nil)
		get(t, path+"&fq=(").is(http.StatusBadRequest)
		if n := taps.count(tapped.isShardRequest); n != 2 {
			t.Errorf("%d shard requests, want one to each shard", n)
		}
	})

	t.Run("a delegated search too", func(t *testing.T) {
		taps.intercept(func(call tapped) bool {
			if call.node == 1 && call.params.Has("group") {
				hangUp(call)
			}
			return false
		})
		post(t, path, "application/x-www-form-urlencoded", grouped).delegated("group").lists("1 2 3 4 5 6")
		if n := taps.count(func(call tapped) bool { return call.params.Has("group") }); n != 2 {
			t.Errorf("%d attempts, want the preferred node and then the other", n)
		}
	})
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
					if name == "500" { // Its text is in HTML, so Solr is asked to repeat it.
						get(t, whole).delegated("shard-refused")
					} else {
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
	gateway, taps := tappedGateway(t, "timeout: 2s\n")
	path := gateway.URL + "/solr/stalled/select?q=*:*&sort=n_i asc"
	get(t, path).exact().lists("1 2 3 4")

	get(t, path+"&timeAllowed=0").native().has("responseHeader.partialResults", "true").lists("")
	get(t, path+"&timeAllowed=0&partialResults=false").native().has("responseHeader.partialResults", `"omitted"`).has("response", "null")

	taps.intercept(func(call tapped) bool {
		stalls := call.isFor("s2") || call.params.Has("group")
		if stalls {
			<-call.Context().Done()
		}
		return stalls
	})
	began := time.Now()
	get(t, path+"&timeAllowed=500&shards.tolerant=true").native().lists("1 2").has("responseHeader.partialResults", "true")
	if waited := time.Since(began); waited >= 2*time.Second {
		t.Errorf("timeAllowed did not end the wait; the gateway's timeout did, after %v", waited)
	}
	get(t, path).is(http.StatusGatewayTimeout).says("shard s2")
	get(t, path+grouped).delegated("group").is(http.StatusGatewayTimeout)
}

func TestAConfigIsReadFromAnotherNodeIfOneHangs(t *testing.T) {
	gateway, taps := tappedGateway(t, "timeout: 4s\n")
	taps.intercept(func(call tapped) bool {
		hangs := call.node == 0 && strings.Contains(call.URL.Path, "/config")
		if hangs {
			<-call.Context().Done()
		}
		return hangs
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
	gateway := serve(t, "solr: ["+victim.URL+"]") // Its only seed is about to go.
	search := gateway.URL + "/solr/mirrored/select?q=*:*&sort=n_i asc&shards.info=true&shards.preference=replica.location:" + victim.URL
	onVictim := func() bool {
		return strings.Count(strings.Join(get(t, search).exact().lists("1 2 3 4 5 6").shardsInfo("shardAddress"), " "), victim.URL) == 2
	}
	if !onVictim() {
		t.Fatal("the preferred node was not used")
	}
	get(t, gateway.URL+"/health?collection=things").is(http.StatusOK)

	victim.Kill()
	// ZooKeeper takes half a minute to notice. Nothing here waits for that.
	if onVictim() {
		t.Error("a dead node answered")
	}
	get(t, search+grouped).delegated("group").is(http.StatusOK)
	get(t, gateway.URL+"/solr/admin/info/system").is(http.StatusOK)
	get(t, gateway.URL+"/health?collection=things").is(http.StatusServiceUnavailable).has("shardsDown.things", `["shard3","shard4"]`)
	get(t, gateway.URL+"/health?collection=mirrored").is(http.StatusOK)
	get(t, gateway.URL+"/readyz").is(http.StatusOK)
	collectionsAPI(t, "CREATEALIAS&name=meanwhile&collections=mirrored")
	defer collectionsAPI(t, "DELETEALIAS&name=meanwhile")
	get(t, gateway.URL+"/solr/meanwhile/select?q=*:*").exact().has("responseHeader.zkConnected", "true")

	must(t, victim.Restart(t.Context()))
	eventually(t, "the node serves again", func() bool {
		return get(t, gateway.URL+"/health?collection=things,halves").status == http.StatusOK && onVictim()
	})
	eventually(t, "the shared gateway has it back too", func() bool {
		return get(t, gate.URL+"/solr/things,halves/select?q=*:*").status == http.StatusOK
	})
}
