package e2e

import (
	"fmt"
	"math"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/solrgate/solrgate/internal/localgate"
)

// changeable is a gateway whose settings file a test rewrites.
type changeable struct {
	*localgate.Gateway
	t          *testing.T
	file, base string
}

func serveChangeable(t *testing.T, base string) changeable {
	t.Helper()
	file := filepath.Join(t.TempDir(), "solrgate.yaml")
	write(t, file, base)
	return changeable{serveFile(t, file), t, file, base}
}

// after waits for the gateway to log its verdict on something that was done.
func (g changeable) after(verdict string, do func()) {
	g.t.Helper()
	before := strings.Count(g.Output(), verdict)
	do()
	eventually(g.t, "the log says "+verdict, func() bool { return strings.Count(g.Output(), verdict) > before })
}

const accepted, rejected = "the new settings are in force", "the old stay in force"

func (g changeable) set(settings string) {
	g.t.Helper()
	g.after(accepted, func() { write(g.t, g.file, g.base+settings) })
}

func checkWholeRollback(t *testing.T, gateway changeable) {
	t.Helper()
	for share, isDelegated := range map[float64]bool{0: true, 0.5: false} {
		gateway.set(fmt.Sprintf("native_share: %v", share))
		for _, got := range []response{
			get(t, gateway.URL+"/solr/rolled/export?q=*:*&fl=id&sort=id asc"),
			post(t, gateway.URL+"/solr/things_one/update", "application/json", `{"delete":{"id":"no-such-id"}}`),
		} {
			if got.is(http.StatusOK); isDelegated != (got.header.Get("X-Solrgate-Plan") == "delegated: rollout") {
				t.Errorf("at a share of %v the plan is %s", share, got.header.Get("X-Solrgate-Plan"))
			}
		}
		post(t, gateway.URL+"/solr/rolled/update", "application/json", `{"delete":{"id":"no-such-id"}}`).planned("routed")
	}
}

func TestRollingOutAndBackWithoutARestart(t *testing.T) {
	createWith(t, "rolled", "exact", "router.name=implicit&shards=s1,s2&replicationFactor=2")
	indexOn(t, "rolled", "s1", sharks("a", 1))
	indexOn(t, "rolled", "s2", sharks("a", 9))
	taps := newTaps(t, cloud.Nodes)
	gateway := serveChangeable(t, fmt.Sprintf("solr: [%s]\nsession: {param: user}\n%s", cloud.Nodes[0].URL, taps.rewrite))
	search := gateway.URL + "/solr/rolled" + sharkQuery
	get(t, search).exact().has("response.numFound", "9")

	t.Run("the share of sessions", func(t *testing.T) {
		native := map[int]bool{}
		for _, share := range []float64{0, 0.3, 0.7, 1} {
			gateway.set(fmt.Sprintf("collections: {rolled: {native_share: %v}}", share))
			for user := range 100 {
				got := get(t, fmt.Sprintf("%s&user=%d&start=%d", search, user, int(share*10))).is(http.StatusOK)
				if got.isNative() {
					native[user] = true
				} else if got.delegated("rollout"); native[user] {
					t.Errorf("session %d went back to Solr as the share grew", user)
				}
			}
			if off := math.Abs(float64(len(native)) - 100*share); off > 50*share*(1-share) {
				t.Errorf("%d sessions of 100 are native at a share of %v", len(native), share)
			}
			get(t, gateway.URL+"/solr/things/select?q=*:*").exact()
		}
	})

	t.Run("a share of 0 covers writes and exports", func(t *testing.T) { checkWholeRollback(t, gateway) })

	t.Run("each switch", func(t *testing.T) {
		statisticsRounds := func() int {
			get(t, search).native()
			taps.intercept(nil)
			get(t, search).native()
			return taps.count(tapped.isStatistics)
		}
		for _, form := range []string{"%s: {enabled: false}", "collections: {rolled: {%s: false}}"} {
			gateway.set(fmt.Sprintf(form, "stats"))
			get(t, search).native().marked("scores")
			gateway.set(fmt.Sprintf(form, "dedup"))
			get(t, gateway.URL+"/solr/rolled/select?q=t_t:shark&rows=0").native().has("response.numFound", "10")
			gateway.set(fmt.Sprintf(form, "cache"))
			if n := statisticsRounds(); n < 2 {
				t.Errorf("%d requests for statistics with the caches off", n)
			}
		}
		gateway.set("hedge: {enabled: false}\ntimeout: 3s")
		eventually(t, "the caches are on again", func() bool { return statisticsRounds() == 0 })
		taps.intercept(func(call tapped) bool { return call.node == 1 && call.isFor("s1") && stall(call) })
		get(t, search+"&fq=id:*&shards.preference=replica.location:"+cloud.Nodes[1].URL).is(http.StatusGatewayTimeout)
		taps.intercept(nil)
	})

	t.Run("draining a node", func(t *testing.T) {
		gateway.set(fmt.Sprintf("drain: {nodes: [%q]}", hostOf(t, cloud.Nodes[0].URL)))
		for _, extra := range []string{"", grouped} {
			got := get(t, search+"&shards.info=true&shards.preference=replica.location:"+cloud.Nodes[0].URL+extra).is(http.StatusOK)
			if used := strings.Join(got.shardsInfo("shardAddress"), " "); strings.Count(used, cloud.Nodes[1].URL) != 2 {
				t.Errorf("%s: answered by %s", got.plan(), used)
			}
		}
		get(t, gateway.URL+"/solr/things/select?q=*:*").exact().has("response.numFound", "430")
	})

	t.Run("bad settings leave the old in force", func(t *testing.T) {
		gateway.set("read_only: true")
		for _, bad := range []string{"readonly: false", "native_share: 2", "limits: {url: 1MiB}", "tls: {cert_file: /absent, key_file: /absent}", "account: hunter2"} {
			gateway.after(rejected, func() { write(t, gateway.file, gateway.base+bad) })
			get(t, gateway.URL+"/solr/rolled/update").refusedBy("read_only", http.StatusForbidden)
		}
		if strings.Contains(gateway.Output(), "hunter2") {
			t.Error("the log quotes what may be a password")
		}
		gateway.after(rejected, func() { must(t, gateway.Signal(syscall.SIGHUP)) })
		gateway.set("region: renamed")
		get(t, search).exact().from("renamed")
		gateway.after(accepted, func() { must(t, gateway.Signal(syscall.SIGHUP)) })
	})
}

// ZooKeeper shows the topology to any account, so that proves nothing of one.
func TestAWrongPasswordLeavesTheOldInForce(t *testing.T) {
	taps := newTaps(t, cloud.Nodes)
	taps.intercept(func(call tapped) bool {
		_, password, _ := call.BasicAuth()
		if password == "wrong" {
			call.reply.WriteHeader(http.StatusUnauthorized)
		}
		return password == "wrong"
	})
	gateway := serveChangeable(t, fmt.Sprintf("zk: %s\n%s", cloud.ZooKeeper, taps.rewrite))
	search := gateway.URL + "/solr/things/select?q=*:*"
	gateway.set("account: {username: gateway, password: right}")
	gateway.after(rejected, func() { write(t, gateway.file, gateway.base+"account: {username: gateway, password: wrong}") })
	get(t, search).exact()

	for _, server := range taps.servers {
		cable := newCable(t, server.Listener.Addr().String())
		cable.setCut(true)
		gateway.base = strings.Replace(gateway.base, server.Listener.Addr().String(), cable.address, 1)
	}
	gateway.after(rejected, func() { write(t, gateway.file, gateway.base) })
	get(t, search).exact()
}
