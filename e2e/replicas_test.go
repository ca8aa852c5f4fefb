package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/solrgate/solrgate/internal/localgate"
)

// createMixed makes one shard with an NRT leader and a PULL replica on the
// first node and a TLOG replica on the second, and returns their URLs.
func createMixed(t *testing.T, name string) (nrt, pull, tlog string) {
	t.Helper()
	create(t, name, "numShards=1&createNodeSet=EMPTY")
	for i, kind := range []string{"nrt", "pull", "tlog"} {
		collectionsAPI(t, fmt.Sprintf("ADDREPLICA&collection=%s&shard=shard1&type=%s&node=%s&property.name=%[1]s_%[2]s", name, kind, cloud.Nodes[i/2].Name))
	}
	return cloud.Nodes[0].URL + "/" + name + "_nrt", cloud.Nodes[0].URL + "/" + name + "_pull", cloud.Nodes[1].URL + "/" + name + "_tlog"
}

func TestReplicaChoice(t *testing.T) {
	nrt, pull, tlog := createMixed(t, "mixed")
	const settings = "session: {param: user, header: X-User, cookie: visit}\nlocality: {host: 127.0.0.1, sysprops: {zone: zone1}}\n"
	one, other := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\n"+settings), serve(t, "zk: "+cloud.ZooKeeper+"\n"+settings)
	chosen := func(gateway *localgate.Gateway, params string, header ...string) string {
		t.Helper()
		return get(t, gateway.URL+"/solr/mixed/select?shards.info=true&"+params, header...).native().shardsInfo("shardAddress")[0]
	}
	// spread returns the replicas that answered when each %d took many values.
	spread := func(params string, header ...string) []string {
		t.Helper()
		var all []string
		for n := range 60 {
			fill := strings.NewReplacer("%d", fmt.Sprint(n)).Replace
			filled := slices.Clone(header)
			for i := range filled {
				filled[i] = fill(filled[i])
			}
			all = append(all, chosen([]*localgate.Gateway{one, other}[n%2], fill(params), filled...))
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	eventually(t, "the nodes' properties are known", func() bool {
		return slices.Equal(spread("q=id:%d&shards.preference=node.sysprop:sysprop.zone"), []string{tlog})
	})

	for preference, want := range map[string][]string{
		"":                                       {nrt, pull, tlog},
		"replica.type:PULL":                      {pull},
		"replica.type:tlog,replica.type:PULL":    {tlog},
		"replica.leader:true":                    {nrt},
		"replica.leader:false":                   {pull, tlog},
		"replica.location:local":                 {nrt, pull, tlog},
		"replica.location:http://elsewhere:8983": {nrt, pull, tlog},
		"replica.location:" + cloud.Nodes[0].URL: {nrt, pull},
		"replica.location:" + cloud.Nodes[0].URL + ",replica.leader:false": {pull},
	} {
		if got := spread("q=id:%d&shards.preference=" + preference); !slices.Equal(got, want) {
			t.Errorf("shards.preference=%s used %v, want %v", preference, got, want)
		}
	}

	for _, test := range []struct {
		params   string
		header   []string
		replicas int
	}{
		{"q=*:*&start=%d&rows=%d", nil, 1},
		{"q=*:*&shards.preference=replica.base:random", nil, 3},
		{"q=id:%d&shards.preference=replica.base:stable:hash:who&who=ann", nil, 1},
		{"q=*:*&shards.preference=replica.base:stable:hash:who&who=%d&user=ann", nil, 3},
		{"q=*:*&fq=id:%d&shards.preference=replica.base:stable", nil, 1},
		{"q=id:%d&user=ann", nil, 1},
		{"q=id:%d", []string{"X-User", "ann"}, 1},
		{"q=*:*", []string{"X-User", "%d"}, 3},
		{"q=id:%d", []string{"Cookie", "other=%d; visit=ann"}, 1},
		{"q=*:*", []string{"Cookie", "visit=%d"}, 3},
	} {
		if got := spread(test.params, test.header...); len(got) != test.replicas {
			t.Errorf("%s %v used %v, want %d replicas", test.params, test.header, got, test.replicas)
		}
	}

	for n := range 6 {
		params := fmt.Sprintf("q=*:*&shards.preference=replica.base:stable:dividend:n&n=%d&shortCircuit=false&sort=id asc", n)
		want := get(t, cloud.Nodes[0].URL+"/mixed/select?shards.info=true&"+params).shardsInfo("shardAddress")[0]
		if got := chosen(one, params); got != want {
			t.Errorf("dividend %d chose %s, and Solr %s", n, got, want)
		}
	}

	t.Run("the cluster's default preference", func(t *testing.T) {
		collectionsAPI(t, "CLUSTERPROP&name=defaultShardPreferences&val=replica.type:PULL")
		defer collectionsAPI(t, "CLUSTERPROP&name=defaultShardPreferences")
		eventually(t, "it applies", func() bool { return slices.Equal(spread("q=id:%d"), []string{pull}) })
	})
}

func TestTheShardsParameter(t *testing.T) {
	gateway, taps := tappedGateway(t, "")
	cores := get(t, gateway.URL+"/solr/things/select?q=*:*&shards.info=true").native().shardsInfo("shardAddress")
	slices.Sort(cores)
	bare := func(url string) string { return strings.TrimPrefix(url, "http://") }
	path := "/things/select?q=*:*&sort=id asc&shards="

	for _, shards := range []string{cores[0] + "," + cores[3], bare(cores[1]) + "/,shard3", cores[0] + "|" + bare(cores[0]) + ",shard4"} {
		get(t, gateway.URL+"/solr"+path+shards).exact().equals(get(t, cloud.Nodes[0].URL+path+shards))
	}
	t.Run("a shard named twice counts once", func(t *testing.T) {
		get(t, gateway.URL+"/solr/things/select?q=*:*&rows=0&shards=shard1,shard2,shard3,shard4,shard1,"+cores[1]).
			exact().has("response.numFound", "430")
	})
	t.Run("a pipe substitutes", func(t *testing.T) {
		taps.intercept(func(call tapped) bool {
			if call.isFor("shard1") {
				hangUp(call)
			}
			return false
		})
		defer taps.intercept(nil)
		got := get(t, gateway.URL+"/solr"+path+cores[0]+"|"+cores[2]+"&shards.info=true&shards.preference=replica.location:"+cores[0]).exact()
		if answered := got.shardsInfo("shardAddress"); !slices.Equal(answered, cores[2:3]) {
			t.Errorf("answered by %v, want %s", answered, cores[2])
		}
	})
	t.Run("a collection's URL on a known node is left to Solr", func(t *testing.T) {
		get(t, gateway.URL+"/solr"+path+cloud.Nodes[0].URL+"/things_one").delegated("shards").has("response.numFound", "430")
	})

	t.Run("an address that the client made up is never called", func(t *testing.T) {
		var calls atomic.Int32
		trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
		defer trap.Close()
		taps.intercept(nil)
		madeUp := trap.URL + "/solr/things"
		for _, request := range []string{
			path + madeUp,
			path + "shard1," + cores[0] + "|" + bare(madeUp),
			path + "http://" + bare(strings.TrimSuffix(cloud.Nodes[0].URL, "/solr")) + "@" + bare(madeUp),
			path + madeUp + grouped,
			path + "${to}&to=" + madeUp,
			path + madeUp + "&json={unparsed",
			"/things/select?q=*:*&json={params:{shards:'" + madeUp + "'}}",
			"/things/get?id=1&shards=" + madeUp,
			"/nowhere/select?shards=" + madeUp,
		} {
			if !get(t, gateway.URL+"/solr"+request).is(http.StatusForbidden).says("not on a known node").isNative() {
				t.Errorf("%s was not refused by the gateway itself", request)
			}
		}
		if passedOn := taps.count(func(call tapped) bool { return call.params.Has("shards") || call.params.Has("json") }); calls.Load() > 0 || passedOn > 0 {
			t.Errorf("the made-up address got %d calls, and Solr %d", calls.Load(), passedOn)
		}
	})
}

func TestImplicitRoutes(t *testing.T) {
	createI2(t, "named", numbered(1, 2), numbered(3, 4))
	path := gate.URL + "/solr/named/select?q=*:*&sort=id asc&_route_="
	get(t, path+"s2").exact().lists("3 4")
	get(t, path+"s2,s1").exact().lists("1 2 3 4")
	get(t, path+"s9").delegated("shards").is(http.StatusBadRequest).says("implicit router can't find shard s9")
}
