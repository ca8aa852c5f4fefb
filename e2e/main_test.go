// Package e2e tests the built binary against real Solr. The tests share one
// two-node cluster and run one at a time; -short skips them all.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

var (
	binary string
	cloud  *localsolr.Cluster
	// gate has default settings, and serves every test that needs no others.
	gate *localgate.Gateway
)

// quickJava trades peak speed for a quick start.
const quickJava = "-XX:TieredStopAtLevel=1"

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("skipping the tests that need Solr")
		return
	}
	if err := runWithSolr(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithSolr(m *testing.M) (err error) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "solrgate-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = localgate.Build(ctx, dir, raceFlag()); err != nil {
		return err
	}
	distribution, err := localsolr.Find(ctx, localsolr.OptionsFromEnv(os.Stderr))
	if err != nil {
		return err
	}
	cloud, err = distribution.Start(ctx, localsolr.ClusterOptions{
		Nodes:       2,
		JavaOptions: func(node int) string { return quickJava + " -Dzone=zone" + strconv.Itoa(node) },
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cloud.Stop()) }()
	if err := createFixtures(ctx); err != nil {
		return err
	}
	if gate, err = localgate.Serve(ctx, binary, nil, "--solr", cloud.Nodes[0].URL); err != nil {
		return err
	}
	m.Run() // The test binary exits with its result.
	return gate.Stop(syscall.SIGTERM)
}

// raceFlag builds the gateway with the race detector if the tests have it.
func raceFlag() string {
	info, _ := debug.ReadBuildInfo()
	return "-race=" + strconv.FormatBool(slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs a gateway with a settings file until the test ends.
func serve(t *testing.T, settings string, env ...string) *localgate.Gateway {
	t.Helper()
	file := filepath.Join(t.TempDir(), "solrgate.yaml")
	write(t, file, settings)
	return serveFile(t, file, env...)
}

func write(t *testing.T, file, text string) {
	t.Helper()
	must(t, os.WriteFile(file, []byte(text), 0o600))
}

func serveFile(t *testing.T, file string, env ...string) *localgate.Gateway {
	t.Helper()
	gateway := launch(t, env, "--config", file)
	eventually(t, "the gateway is ready", func() bool { return get(t, gateway.URL+"/readyz").status == 200 })
	return gateway
}

func launch(t *testing.T, env []string, args ...string) *localgate.Gateway {
	t.Helper()
	gateway, err := localgate.Serve(t.Context(), binary, env, args...)
	must(t, err)
	t.Cleanup(func() {
		if err := gateway.Stop(syscall.SIGTERM); err != nil {
			t.Error(err)
		} else if t.Failed() {
			t.Logf("%.6000s", gateway.Output())
		}
	})
	return gateway
}

// eventually waits for something that the gateway learns in the background.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	within(t, 30*time.Second, what, holds)
}

func within(t *testing.T, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

// doc is a document to index.
type doc = map[string]any

// collectionsAPI calls Solr directly, behind the gateways' backs.
func collectionsAPI(t *testing.T, params string) {
	t.Helper()
	_, err := cloud.Nodes[0].Call(t.Context(), "/admin/collections?waitForFinalState=true&action="+params, nil)
	must(t, err)
}

// create makes a collection on the plain configset for the length of a test.
func create(t *testing.T, name, params string) {
	t.Helper()
	createWith(t, name, "plain", params)
}

func createWith(t *testing.T, name, configset, params string) {
	t.Helper()
	must(t, cloud.CreateCollection(t.Context(), name, configset, params))
	t.Cleanup(func() {
		if _, err := cloud.Nodes[0].Call(context.WithoutCancel(t.Context()), "/admin/collections?action=DELETE&name="+name, nil); err != nil {
			t.Error(err)
		}
	})
}

// createOracle makes a collection of one core, on the node that tests ask.
func createOracle(t *testing.T, name, configset string) {
	t.Helper()
	createWith(t, name, configset, "numShards=1&createNodeSet="+cloud.Nodes[0].Name)
}

// coreOf returns where the only replica of a shard is.
func coreOf(t *testing.T, collection, shard string) (*localsolr.Node, string) {
	t.Helper()
	for _, node := range cloud.Nodes {
		cores, _ := get(t, node.URL+"/admin/cores?action=STATUS&indexInfo=false").at("status").(doc)
		for core := range cores {
			if strings.HasPrefix(core, collection+"_"+shard+"_replica") {
				return node, core
			}
		}
	}
	t.Fatalf("%s has no core of %s", collection, shard)
	return nil, ""
}

func index(t *testing.T, collection string, update any) {
	t.Helper()
	must(t, cloud.Index(t.Context(), collection, update))
}

// createI2 makes a collection with the implicit router and shards s1 and s2.
func createI2(t *testing.T, name string, s1, s2 []doc) {
	t.Helper()
	create(t, name, "router.name=implicit&shards=s1,s2")
	indexOn(t, name, "s1", s1)
	indexOn(t, name, "s2", s2)
}

func indexOn(t *testing.T, collection, shard string, docs []doc) {
	t.Helper()
	_, err := cloud.Nodes[0].Call(t.Context(), "/"+collection+"/update?commit=true&_route_="+shard, docs)
	must(t, err)
}

// numbered returns documents with the ids from first to last, and n_i the same.
func numbered(first, last int) []doc {
	var docs []doc
	for n := first; n <= last; n++ {
		docs = append(docs, doc{"id": strconv.Itoa(n), "n_i": n})
	}
	return docs
}
