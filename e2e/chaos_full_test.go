package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

// The faults in this file run only in make chaos.

// withNode adds a node for the length of a test, and a collection on it and the first.
func (c *chaos) withNode(t *testing.T, d *localsolr.Distribution, collection string, prepare func(*localsolr.Node)) *localsolr.Node {
	node, err := c.AddNode(t.Context(), d)
	must(t, err)
	prepare(node)
	must(t, node.Restart(t.Context()))
	c.fill(t, collection, "numShards=2&replicationFactor=2&createNodeSet="+c.Nodes[0].Name+","+node.Name, chaosDocuments)
	t.Cleanup(func() {
		_, err := c.Nodes[0].Call(context.WithoutCancel(t.Context()), "/admin/collections?action=DELETE&name="+collection, nil)
		node.End(syscall.SIGTERM)
		c.Nodes = c.Nodes[:2]
		must(t, err)
	})
	return node
}

// slowReplica has the node advertise a cable, which Solr's aggregator must use too.
func (c *chaos) slowReplica(t *testing.T) {
	var slow *cable
	c.withNode(t, c.Distribution, "uneven", func(node *localsolr.Node) {
		slow = newCable(t, hostOf(t, node.URL))
		_, port, _ := net.SplitHostPort(slow.address)
		node.Advertise(port)
	})
	gateway, solr := through(serve(t, c.settings()), "uneven"), c.solr(0, "uneven")
	gateway.flatOut(t.Context(), 4, 10*time.Second)
	solr.flatOut(t.Context(), 4, 10*time.Second)
	measure := func(to target, length, delay time.Duration) samples {
		stop := to.atRate(t.Context(), 2*chaosRate)
		slow.delay.Store(int64(delay))
		defer slow.delay.Store(0)
		time.Sleep(length)
		return stop()
	}
	healthy := measure(gateway, 30*time.Second, 0)
	ours := measure(gateway, 40*time.Second, 200*time.Millisecond) // From the first slow reply on.
	theirs := measure(solr, 10*time.Second, 200*time.Millisecond)
	report(t, fmt.Sprintf("%v; p99 when healthy %v", ours, healthy.quantile(0.99)), theirs)
	if p99 := ours.quantile(0.99); len(ours.failed()) > 0 || p99 > 2*healthy.quantile(0.99) || 5*p99 > theirs.quantile(0.99) {
		t.Error("p99 should be within twice that when healthy, and a fifth of Solr's")
	}
}

func (c *chaos) mixedVersions(t *testing.T) {
	if c.Major() != 9 {
		t.Skip("a node of Solr 9 cannot join a cluster of Solr 10")
	}
	options := localsolr.OptionsFromEnv(os.Stderr)
	options.Dir, options.Version = "", "10.0.0"
	newer, err := localsolr.Find(t.Context(), options)
	must(t, err)
	node := c.withNode(t, newer, "mixed", func(*localsolr.Node) {})
	gateway := serve(t, c.settings())
	used := strings.Join(get(t, gateway.URL+"/solr/mixed/select?q=body_t:shark&shards.info=true&shards.preference=replica.location:"+node.URL).exact().shardsInfo("shardAddress"), " ")
	if !strings.Contains(used, node.URL) {
		t.Errorf("Solr 10 was not asked, but %s", used)
	}
	ours, theirs := under(t, through(gateway, "mixed"), c.solr(0, "mixed"), func() { time.Sleep(10 * time.Second) })
	report(t, ours, theirs)
}

// usage is what a gateway's metrics say of its process. liveMegabytes leaves out the
// caches, which have a budget, and which gain entries with each restart of a core.
type usage struct{ goroutines, files, megabytes, liveMegabytes int }

func usageOf(t *testing.T, gateway *localgate.Gateway) usage {
	metrics := get(t, gateway.AdminURL+"/metrics").body
	read := func(name string) float64 {
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.*)$`).FindStringSubmatch(metrics)[1], 64)
		must(t, err)
		return value
	}
	live := read("go_memstats_heap_alloc_bytes") - read("solrgate_cache_held_bytes")
	return usage{int(read("go_goroutines")), int(read("process_open_fds")), int(read("process_resident_memory_bytes") / 1e6), int(live / 1e6)}
}

// overload takes heavy searches, so that making five times as many leaves the
// machine some time to answer them.
func (c *chaos) overload(t *testing.T) {
	const documents, length = 15_000, 20 * time.Second
	c.fill(t, "heavy", "numShards=2&replicationFactor=2", documents)
	gateway := serve(t, c.settings())
	heavy := func(int) string { return "&sort=sqrt(product(n_i,query($q))) desc" }
	ours, theirs := target{url: gateway.URL + "/solr/heavy", found: documents, params: heavy}, target{url: c.Nodes[0].URL + "/heavy", found: documents, params: heavy}
	ours.flatOut(t.Context(), 16, 10*time.Second)
	perSecond := func(all samples, length time.Duration) float64 { return float64(len(all)) / length.Seconds() }
	peak := perSecond(ours.flatOut(t.Context(), 16, length/2).served(), length/2)

	flood := func(to target, halfway func()) (served float64, all samples) {
		stop, began := to.atRate(t.Context(), 5*peak), time.Now()
		time.Sleep(length / 2)
		halfway()
		time.Sleep(length / 2)
		halfway()
		all = stop()
		return perSecond(all.served().where(func(s sample) bool { return s.sent.Add(s.took).Sub(began) < length }), length) / peak, all
	}
	var memory []int
	served, all := flood(ours, func() { memory = append(memory, usageOf(t, gateway).megabytes) })
	refused := all.where(func(s sample) bool { return errors.Is(s.err, errRefused) })
	servedBySolr, _ := flood(theirs, func() {})
	report(t, fmt.Sprintf("%.0f%% of its peak of %.0f/s served; %d refused, half within %v; %d failed otherwise; %d MB halfway, %d MB at the end",
		100*served, peak, len(refused), refused.quantile(0.5), len(all.failed())-len(refused), memory[0], memory[1]), fmt.Sprintf("%.0f%% of that peak served", 100*servedBySolr))
	if served < 0.8 || len(all.failed()) > len(refused) || memory[1] > memory[0]*5/4 {
		t.Error("80% should be served in flat memory, and the rest refused")
	}
	// Solr goes on with the searches that it was left with.
	within(t, 3*time.Minute, "Solr is idle", func() bool { return theirs.search(t.Context(), 1).err == nil })
	_, err := c.Nodes[0].Call(t.Context(), "/admin/collections?action=DELETE&name=heavy", nil)
	must(t, err)
}

func (c *chaos) behindHAProxy(t *testing.T) {
	gateways := []*localgate.Gateway{serve(t, c.settings()+"\ndrain_delay: 3s"), serve(t, c.settings())}
	// With no retries, HAProxy cannot hide a failure.
	front := &localgate.Gateway{URL: startHAProxy(t, gateways[0].URL, gateways[1].URL, 0)}

	ours, theirs := under(t, through(front, "mirrored"), target{}, func() {
		time.Sleep(2 * time.Second)
		get(t, gateways[0].AdminURL+"/metrics").says(`collection="mirrored"`)
		must(t, gateways[0].Stop(syscall.SIGTERM))
		time.Sleep(2 * time.Second)
	})
	report(t, ours, theirs)
}

// soak compares the gateway at rest after a first turn of the faults, which fills
// its caches and pools, with the gateway at rest after ten minutes of them.
func (c *chaos) soak(t *testing.T) {
	gateway := serve(t, c.settings()+"\nfallback: "+cloud.Nodes[0].URL)
	turn := func(node *localsolr.Node) {
		pause(t, 5*time.Second, node)
		time.Sleep(3 * time.Second)
		c.Keeper.Kill()
		time.Sleep(3 * time.Second)
		must(t, c.Keeper.Launch(t.Context()))
		c.awaitActive(t)
		pause(t, 4*time.Second, c.Nodes...)
		must(t, gateway.Signal(syscall.SIGHUP))
		time.Sleep(6 * time.Second)
		c.restart(t, node, os.Kill)
	}
	// With few searches, an error in the caches' own reckoning cannot hide a leak.
	single, mirrored := through(gateway, "single"), through(gateway, "mirrored")
	single.distinct, mirrored.distinct = 100, 100
	var all samples
	var atRest []usage
	for _, length := range []time.Duration{0, 10 * time.Minute} {
		stop := single.atRate(t.Context(), chaosRate)
		ours, _ := under(t, mirrored, target{}, func() {
			for began, n := time.Now(), 0; n == 0 || time.Since(began) < length; n++ {
				turn(c.Nodes[n%2])
			}
		})
		all = slices.Concat(all, ours, stop())
		loadClient.CloseIdleConnections()
		time.Sleep(35 * time.Second) // Idle connections to Solr close after 30.
		get(t, gateway.AdminURL+"/debug/pprof/heap?gc=1")
		get(t, gateway.AdminURL+"/debug/pprof/heap?gc=1")
		atRest = append(atRest, usageOf(t, gateway))
	}
	before, after := atRest[0], atRest[1]
	report(t, fmt.Sprintf("%v; at rest before and after: %d and %d goroutines, %d and %d open files, %d and %d MB of live heap beside the caches", all,
		before.goroutines, after.goroutines, before.files, after.files, before.liveMegabytes, after.liveMegabytes), samples(nil))
	if len(all.failed()) > 0 || after.goroutines > before.goroutines+10 || after.files > before.files+10 || after.liveMegabytes > before.liveMegabytes+3 {
		t.Error("nothing should fail or grow")
	}
	if failed := all.failed(); len(failed) > 0 {
		t.Log("the first failure:", failed[0].err)
	}
}
