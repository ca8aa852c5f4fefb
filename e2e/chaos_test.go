package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

var fullChaos = flag.Bool("chaos", false, "run TestChaos in full, with the faults that are judged by time")

const (
	chaosDocuments = 2000
	chaosRate      = 50
)

// chaos is a home region of two nodes with ZooKeeper apart. The shared cluster is
// its fallback.
type chaos struct {
	*localsolr.Cluster
	// alone has no fallback, so that none can hide a failure at home.
	alone, withFallback *localgate.Gateway
}

// TestChaos puts real processes under steady load, and does to them what
// docs/resilience.md lists. The short form judges nothing by the clock.
func TestChaos(t *testing.T) {
	c := startChaos(t)
	fmt.Println("| Fault | Gateway | Solr's aggregator |\n|---|---|---|")
	t.Run("a node paused", c.pausedNode)
	t.Run("the region paused", c.pausedRegion)
	t.Run("a node killed", c.killedNode)
	t.Run("ZooKeeper lost", c.lostZooKeeper)
	if !*fullChaos {
		return
	}
	t.Run("a rolling restart", c.rollingRestart)
	t.Run("the region killed", c.killedRegion)
	t.Run("a slow replica", c.slowReplica)
	t.Run("two versions of Solr", c.mixedVersions)
	t.Run("five times capacity", c.overload)
	t.Run("a gateway stopped behind HAProxy", c.behindHAProxy)
	t.Run("ten minutes of faults", c.soak)
}

func startChaos(t *testing.T) *chaos {
	java := func(int) string { return quickJava }
	home, err := cloud.Start(t.Context(), localsolr.ClusterOptions{Nodes: 2, OwnZooKeeper: true, JavaOptions: java})
	must(t, err)
	t.Cleanup(func() { must(t, home.Stop()) })
	c := &chaos{Cluster: home}
	must(t, c.UploadConfigset(t.Context(), "exact", localsolr.Additions{Config: localsolr.ExactStats}))
	c.fill(t, "mirrored", "numShards=2&replicationFactor=2", chaosDocuments)
	c.fill(t, "single", "numShards=2", chaosDocuments)
	for _, name := range []string{"mirrored", "single"} {
		createWith(t, name, "exact", "numShards=3")
		index(t, name, chaosDocs(chaosDocuments))
	}
	c.alone, c.withFallback = serve(t, c.settings()), serve(t, c.settings()+"\nfallback: "+cloud.Nodes[0].URL)
	for _, to := range []target{through(c.alone, "mirrored"), through(c.withFallback, "single"), through(gate, "single"), c.solr(0, "mirrored")} {
		to.flatOut(t.Context(), 4, lasting(time.Second, 8*time.Second))
	}
	return c
}

func (c *chaos) settings() string {
	return fmt.Sprintf("solr: [%s, %s]", c.Nodes[0].URL, c.Nodes[1].URL)
}

func (c *chaos) fill(t *testing.T, name, layout string, documents int) {
	must(t, c.CreateCollection(t.Context(), name, "exact", layout))
	must(t, c.Index(t.Context(), name, chaosDocs(documents)))
}

func chaosDocs(n int) []doc {
	r, docs := rand.New(rand.NewPCG(1, 1)), numbered(1, n)
	for _, d := range docs {
		d["body_t"] = strings.Join([]string{pick(r, words...), pick(r, words...), pick(r, words...)}, " ")
	}
	return docs
}

func lasting(short, full time.Duration) time.Duration {
	if *fullChaos {
		return full
	}
	return short
}

// everyFifthGrouped has a part of the searches delegated.
func everyFifthGrouped(n int) string {
	if n%5 == 0 {
		return grouped
	}
	return ""
}

func through(gateway *localgate.Gateway, collection string) target {
	return target{url: gateway.URL + "/solr/" + collection, found: chaosDocuments, params: everyFifthGrouped}
}

func (c *chaos) solr(node int, collection string) target {
	return target{url: c.Nodes[node].URL + "/" + collection, found: chaosDocuments, params: everyFifthGrouped}
}

// under loads both sides while something happens, and wants no search of the
// gateway's to fail. The short form leaves Solr's side out.
func under(t *testing.T, gateway, solr target, happens func()) (ours, theirs samples) {
	t.Helper()
	stopOurs, stopTheirs := gateway.atRate(t.Context(), chaosRate), func() samples { return nil }
	if *fullChaos && solr.url != "" {
		stopTheirs = solr.atRate(t.Context(), chaosRate)
	}
	time.Sleep(500 * time.Millisecond)
	happens()
	ours, theirs = stopOurs(), stopTheirs()
	if failed := ours.failed(); len(failed) > 0 {
		t.Errorf("%v; the first: %v\nthe last: %v", ours, failed[0].err, failed[len(failed)-1].err)
	}
	return ours, theirs
}

func report(t *testing.T, gateway, solr any) {
	if all, areSamples := solr.(samples); areSamples && all == nil {
		solr = "not run"
	}
	fmt.Printf("| %s | %v | %v |\n", strings.ReplaceAll(strings.TrimPrefix(t.Name(), "TestChaos/"), "_", " "), gateway, solr)
}

func pause(t *testing.T, length time.Duration, nodes ...*localsolr.Node) {
	for _, node := range nodes {
		must(t, node.Signal(syscall.SIGSTOP))
	}
	time.Sleep(length)
	for _, node := range nodes {
		must(t, node.Signal(syscall.SIGCONT))
	}
}

var notActive = regexp.MustCompile(`"state":\s*"(down|recover)`)

// awaitActive waits until Solr has had every replica as active for a while. A node
// whose session has expired takes its replicas down only once it has a new one.
func (c *chaos) awaitActive(t *testing.T) {
	t.Helper()
	since := time.Now()
	within(t, 5*time.Minute, "every replica is active", func() bool {
		got := get(t, c.Nodes[0].URL+"/admin/collections?action=CLUSTERSTATUS")
		isUp := func(to target) bool { return to.search(t.Context(), 1).err == nil }
		if got.status != http.StatusOK || notActive.MatchString(got.body) || !isUp(c.solr(0, "single")) || !isUp(c.solr(1, "single")) {
			since = time.Now()
		}
		time.Sleep(200 * time.Millisecond)
		return time.Since(since) > 4*time.Second
	})
}

// pausedNode loads one side at a time: the searches that hang in Solr's aggregator
// would use up what the gateway's delegated ones need of it.
func (c *chaos) pausedNode(t *testing.T) {
	fault := func() {
		pause(t, lasting(4*time.Second, 15*time.Second), c.Nodes[0]) // It has been the source of the topology too.
		time.Sleep(time.Second)
	}
	ours, theirs := under(t, through(c.alone, "mirrored"), target{}, fault)
	if *fullChaos {
		c.awaitActive(t)
		stop := c.solr(1, "mirrored").atRate(t.Context(), chaosRate)
		fault()
		theirs = stop()
	}
	report(t, ours, theirs)
}

func (c *chaos) killedNode(t *testing.T) {
	ours, theirs := under(t, through(c.alone, "mirrored"), c.solr(0, "mirrored"), func() {
		stop := through(c.withFallback, "single").atRate(t.Context(), chaosRate)
		c.Nodes[1].Kill()
		time.Sleep(lasting(2*time.Second, 5*time.Second))
		if *fullChaos {
			c.comeHome(t, "the last replica of a shard killed", stop, func() { must(t, c.Nodes[1].Restart(t.Context())) })
		} else if moved := stop(); len(moved.failed()) > 0 {
			t.Errorf("with the last replica of a shard gone: %v", moved.failed()[0].err)
		}
	})
	report(t, ours, theirs)
}

// comeHome mends the home region, and times the return of the traffic from when
// Solr's aggregator can first answer again.
func (c *chaos) comeHome(t *testing.T, fault string, stop func() samples, mend func()) {
	t.Helper()
	mend()
	within(t, 3*time.Minute, "home has recovered", func() bool { return c.solr(0, "single").search(t.Context(), 1).err == nil })
	recovered := time.Now()
	time.Sleep(lasting(0, 12*time.Second))
	eventually(t, "searches are home", func() bool { return through(c.withFallback, "single").search(t.Context(), 1).region == "local" })
	all := stop()
	away := all.where(func(s sample) bool { return s.region == "fallback" })
	if failed := all.failed(); len(failed) > 0 || len(away) == 0 {
		t.Fatalf("%s: %v, and %d fell back: %v", fault, all, len(away), failed[:min(1, len(failed))])
	}
	back := slices.MaxFunc(away, func(a, b sample) int { return a.sent.Compare(b.sent) }).sent.Sub(recovered).Round(100 * time.Millisecond)
	if *fullChaos {
		fmt.Printf("| %s | %v; all home after %v | has no fallback |\n", fault, all, back)
		if back > 10*time.Second {
			t.Errorf("%s: the last search came home after %v", fault, back)
		}
		c.awaitActive(t)
	}
}

func (c *chaos) pausedRegion(t *testing.T) {
	stop := through(c.withFallback, "single").atRate(t.Context(), chaosRate)
	c.comeHome(t, "the region paused", stop, func() { pause(t, lasting(4*time.Second, 15*time.Second), c.Nodes...) })
}

func (c *chaos) killedRegion(t *testing.T) {
	stop := through(c.withFallback, "single").atRate(t.Context(), chaosRate)
	time.Sleep(time.Second)
	for _, node := range c.Nodes {
		node.Kill()
	}
	time.Sleep(5 * time.Second)
	c.comeHome(t, "the region killed", stop, func() {
		must(t, c.Nodes[0].Launch(t.Context()))
		must(t, c.Nodes[1].Restart(t.Context()))
	})
}

func (c *chaos) rollingRestart(t *testing.T) {
	ours, theirs := under(t, through(c.alone, "mirrored"), target{}, func() {
		for _, node := range c.Nodes {
			c.restart(t, node, syscall.SIGTERM)
		}
	})
	report(t, ours, theirs)
}

func (c *chaos) restart(t *testing.T, node *localsolr.Node, by os.Signal) {
	node.End(by)
	must(t, node.Restart(t.Context()))
	c.awaitActive(t)
}

func (c *chaos) lostZooKeeper(t *testing.T) {
	watching := serve(t, "zk: "+c.ZooKeeper)
	stopWatching := through(watching, "mirrored").atRate(t.Context(), chaosRate/5)
	saysSo := func(gateway *localgate.Gateway) bool {
		s := through(gateway, "mirrored").search(t.Context(), 1)
		return s.err == nil && !s.zkConnected
	}
	ours, theirs := under(t, through(c.alone, "mirrored"), c.solr(0, "mirrored"), func() {
		c.Keeper.Kill()
		eventually(t, "both gateways say so", func() bool { return saysSo(watching) && saysSo(c.alone) })
		time.Sleep(lasting(0, 10*time.Second))
		get(t, c.alone.URL+"/health").is(http.StatusOK).has("zkConnected", "false")
	})
	if failed := stopWatching().failed(); len(failed) > 0 {
		t.Errorf("with zk as the source: %v", failed[0].err)
	}
	report(t, ours, theirs)
	if !*fullChaos {
		return // Solr can take minutes to get over it.
	}
	must(t, c.Keeper.Launch(t.Context()))
	eventually(t, "both have it back", func() bool { return !saysSo(watching) && !saysSo(c.alone) })
	c.awaitActive(t)
}
