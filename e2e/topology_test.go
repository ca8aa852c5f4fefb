package e2e

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

// bothSources returns a check that must come true on a gateway that polls
// CLUSTERSTATUS and on one that watches ZooKeeper.
func bothSources(t *testing.T) func(what, path string, holds func(response) bool) {
	t.Helper()
	gateways := map[string]*localgate.Gateway{"CLUSTERSTATUS": gate, "ZooKeeper": serve(t, "zk: "+cloud.ZooKeeper)}
	return func(what, path string, holds func(response) bool) {
		t.Helper()
		for source, gateway := range gateways {
			eventually(t, what+" by "+source, func() bool {
				got := get(t, gateway.URL+"/solr/"+path)
				return got.isNative() && got.status == http.StatusOK && holds(got)
			})
		}
	}
}

func finds(n int) func(response) bool { return func(r response) bool { return r.numFound() == n } }

func TestCollectionsAndAliasesAreFollowed(t *testing.T) {
	await := bothSources(t)
	createI2(t, "old", numbered(1, 2), numbered(3, 3))
	create(t, "new", "numShards=2&perReplicaState=true")
	index(t, "new", numbered(11, 15))
	await("a new collection is served", "old/select?q=*:*", finds(3))
	await("per-replica states are read", "new/select?q=*:*", finds(5))

	collectionsAPI(t, "CREATEALIAS&name=live&collections=old")
	defer collectionsAPI(t, "DELETEALIAS&name=live")
	await("an alias is served", "live/select?q=*:*", finds(3))
	collectionsAPI(t, "CREATEALIAS&name=live&collections=new,old")
	await("an alias has changed", "live/select?q=*:*", finds(8))
	await("collection= takes an alias", "things/select?q=*:*&collection=live,old", finds(8))
	await("a shard name applies to each collection", "live/select?q=*:*&shards=s1,shard1,shard2", finds(7))

	collectionsAPI(t, "CREATESHARD&collection=old&shard=s3")
	indexOn(t, "old", "s3", numbered(4, 4))
	await("a new shard is searched", "old/select?q=*:*", finds(4))

	core := get(t, gate.URL+"/solr/old/select?shards.info=true").shardsInfo("shardAddress")[0]
	await("a core's name means its collection", core[strings.LastIndexByte(core, '/')+1:]+"/select?q=*:*", finds(4))
}

func TestASplitShardIsSearchedOnce(t *testing.T) {
	await := bothSources(t)
	create(t, "split", "numShards=1")
	index(t, "split", numbered(1, 50))
	const path = "split/select?q=*:*&rows=0&shards.info=true"
	await("the collection is served", path, finds(50))

	collectionsAPI(t, "SPLITSHARD&collection=split&shard=shard1")
	await("the children have replaced their parent", path, func(r response) bool {
		cores := r.shardsInfo("shardAddress")
		return r.numFound() == 50 && len(cores) == 2 && !strings.Contains(strings.Join(cores, " "), "shard1_replica")
	})
	await("a route leads to one child", "split/select?q=id:7&_route_=7&shards.info=true", func(r response) bool {
		return r.numFound() == 1 && len(r.shardsInfo("shardAddress")) == 1
	})
}

func TestReplicasAreFollowed(t *testing.T) {
	await := bothSources(t)
	create(t, "moving", "numShards=1&perReplicaState=true&createNodeSet="+cloud.Nodes[0].Name)
	const path = "moving/select?q=*:*&shards.info=true&shards.preference=replica.type:TLOG"
	answeredBy := func(node *localsolr.Node) func(response) bool {
		return func(r response) bool { return strings.HasPrefix(r.shardsInfo("shardAddress")[0], node.URL) }
	}
	await("the only replica answers", path, answeredBy(cloud.Nodes[0]))
	// With per-replica states, Solr's waitForFinalState never returns.
	_, err := cloud.Nodes[0].Call(t.Context(), "/admin/collections?action=ADDREPLICA&collection=moving&shard=shard1&type=tlog&node="+cloud.Nodes[1].Name, nil)
	must(t, err)
	await("the new replica answers", path, answeredBy(cloud.Nodes[1]))
	collectionsAPI(t, "DELETEREPLICA&collection=moving&shard=shard1&count=1")
	await("the deleted replica is forgotten", path, func(r response) bool { return !strings.Contains(r.body, cloud.Nodes[1].URL) })
}

func TestConfigChangesAreFollowed(t *testing.T) {
	await := bothSources(t)
	must(t, cloud.UploadConfigset(t.Context(), "changing", localsolr.Additions{}))
	createWith(t, "changing", "changing", "router.name=implicit&shards=s1,s2")
	indexOn(t, "changing", "s1", []doc{{"id": "1", "k_s": "a"}, {"id": "2"}})
	indexOn(t, "changing", "s2", []doc{{"id": "3", "k_s": "b"}, {"id": "4"}})
	change := func(path string, command doc) {
		t.Helper()
		_, err := cloud.Nodes[0].Call(t.Context(), "/changing"+path, command)
		must(t, err)
	}
	lists := func(ids ...string) func(response) bool {
		return func(r response) bool { return slices.Equal(r.values("id"), ids) }
	}
	await("the config is read", "changing/select?q=*:*&sort=k_s asc,id asc", lists("1", "3", "2", "4"))

	change("/config", doc{"add-requesthandler": doc{"name": "/added", "class": "solr.SearchHandler", "useParams": "set", "defaults": doc{"rows": 1}}})
	await("a new handler is native", "changing/added?q=*:*", lists("1"))
	change("/config/params", doc{"set": doc{"set": doc{"rows": 3}}})
	await("a parameter set applies", "changing/added?q=*:*", lists("1", "2", "3"))
	change("/schema", doc{"add-field": doc{"name": "k_s", "type": "string", "sortMissingFirst": true}})
	await("a schema change applies", "changing/select?q=*:*&sort=k_s asc,id asc", lists("2", "4", "1", "3"))

	create(t, "unchanged", "numShards=1")
	get(t, gate.URL+"/solr/changing,unchanged/select?q=*:*&sort=k_s asc").delegated("collections-differ")
	get(t, gate.URL+"/solr/changing,unchanged/select?q=*:*&sort=id asc").exact().lists("1 2 3 4")
}

// With background reads an hour apart, only these ways can bring the news.
func TestSomeChangesAreSeenAtOnce(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\nrefresh_interval: 1h\n")
	solr := gateway.URL + "/solr"
	must(t, cloud.UploadConfigset(t.Context(), "sudden", localsolr.Additions{}))
	must(t, cloud.CreateCollection(t.Context(), "sudden", "sudden", "numShards=2"))
	index(t, "sudden", numbered(1, 3))
	get(t, solr+"/sudden/select?q=*:*&sort=id asc").exact().lists("1 2 3")

	post(t, solr+"/sudden/config/params", "application/json", `{"set":{"one":{"rows":1}}}`).is(http.StatusOK)
	get(t, solr+"/sudden/select?q=*:*&sort=id asc&useParams=one").exact().lists("1")

	// In this order, so that the config of sudden is known when it is deleted.
	for _, step := range []struct{ target, want string }{{"things", "430"}, {"sudden", "3"}} {
		get(t, solr+"/admin/collections?action=CREATEALIAS&name=swapped&collections="+step.target).is(http.StatusOK)
		get(t, solr+"/swapped/select?q=*:*").exact().has("response.numFound", step.want)
	}
	collectionsAPI(t, "DELETEALIAS&name=swapped")

	collectionsAPI(t, "DELETE&name=sudden")
	get(t, solr+"/sudden/select?q=*:*").delegated("shard-refused").is(http.StatusNotFound)
	eventually(t, "the cores' 404s have refreshed the map", func() bool {
		return get(t, solr+"/sudden/select?q=*:*").is(http.StatusNotFound).plan() == "delegated: unknown-collection"
	})
}

func TestZooKeeperWatchesNeedNoPolling(t *testing.T) {
	gateway := serve(t, "zk: "+cloud.ZooKeeper+"\nrefresh_interval: 1h\n")
	defer collectionsAPI(t, "DELETEALIAS&name=watched")
	for _, target := range []string{"things", "halves", "half1"} {
		collectionsAPI(t, "CREATEALIAS&name=watched&collections="+target)
		shards := len(get(t, gateway.URL+"/solr/"+target+"/select?shards.info=true").shardsInfo("numFound"))
		eventually(t, "the alias leads to "+target, func() bool {
			return len(get(t, gateway.URL+"/solr/watched/select?shards.info=true").native().shardsInfo("numFound")) == shards
		})
	}
}

func TestTheLastMapServesWhileTheSourceIsLost(t *testing.T) {
	cable := newCable(t, cloud.ZooKeeper)
	polling, taps := tappedGateway(t, "")
	for name, source := range map[string]struct {
		gateway *localgate.Gateway
		setLost func(bool)
	}{
		"ZooKeeper": {serve(t, "zk: "+cable.address), cable.setCut},
		"CLUSTERSTATUS": {polling, func(lost bool) {
			taps.intercept(func(call tapped) bool {
				if lost && call.params.Get("action") == "CLUSTERSTATUS" {
					hangUp(call)
				}
				return false
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			path := source.gateway.URL + "/solr/things/select?q=*:*"
			connected := func() bool {
				return get(t, path).exact().has("response.numFound", "430").at("responseHeader", "zkConnected") == true
			}
			eventually(t, "it is connected", connected)

			source.setLost(true)
			eventually(t, "it says zkConnected:false", func() bool { return !connected() })
			get(t, path+"&shards.tolerant=requireZkConnected").is(http.StatusInternalServerError).says("ZooKeeper is not connected")
			get(t, source.gateway.URL+"/health").is(http.StatusOK).has("zkConnected", "false")
			collectionsAPI(t, "CREATEALIAS&name=unseen&collections=things")
			defer collectionsAPI(t, "DELETEALIAS&name=unseen")

			source.setLost(false)
			eventually(t, "it has caught up", func() bool {
				return connected() && get(t, source.gateway.URL+"/solr/unseen/select?q=*:*").isNative()
			})
			get(t, path+"&shards.tolerant=requireZkConnected").exact()
		})
	}
}

func connectZooKeeper(t *testing.T, address string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect([]string{address}, 10*time.Second, zk.WithLogger(slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// The state is a copy of a real collection's, with its nodes under names that
// do not resolve.
func TestChrootCompressedStateAndRewrittenNames(t *testing.T) {
	conn := connectZooKeeper(t, cloud.ZooKeeper)
	state, _, err := conn.Get("/collections/things/state.json")
	must(t, err)
	hide := strings.NewReplacer("127.0.0.1", "solr_host.invalid").Replace
	var compressed bytes.Buffer
	deflate := zlib.NewWriter(&compressed)
	_, err = deflate.Write([]byte(hide(string(state))))
	must(t, err)
	must(t, deflate.Close())
	for _, path := range []string{
		"", "/live_nodes", "/live_nodes/" + hide(cloud.Nodes[0].Name), "/live_nodes/" + hide(cloud.Nodes[1].Name),
		"/collections", "/collections/things", "/collections/half-made", "/collections/things/state.json",
	} {
		var data []byte
		if strings.HasSuffix(path, ".json") {
			data = compressed.Bytes()
		}
		_, err := conn.Create("/elsewhere"+path, data, 0, zk.WorldACL(zk.PermAll))
		must(t, err)
	}

	gateway := serve(t, fmt.Sprintf("zk: %s,%[1]s/elsewhere\nrewrite: {solr_host.invalid: 127.0.0.1}\n", cloud.ZooKeeper))
	get(t, gateway.URL+"/solr/things/select?q=*:*&shards.info=true").exact().has("response.numFound", "430").says("http://solr_host.invalid:")
	get(t, gateway.URL+"/solr/things/select?q=*:*"+grouped).delegated("group").has("response.numFound", "430")
	get(t, gateway.URL+"/health").has("wholeCollections", "1")

	must(t, conn.Delete("/elsewhere/live_nodes/"+hide(cloud.Nodes[1].Name), -1))
	eventually(t, "a node that is not live is not used", func() bool {
		return get(t, gateway.URL+"/solr/things/select?q=*:*").status == http.StatusServiceUnavailable
	})
	get(t, gateway.URL+"/health").is(http.StatusServiceUnavailable).has("shardsDown.things", `["shard3","shard4"]`)
}
