// Command loadtest measures the gateway against Solr's own aggregator. Both
// take turns on one warmed local cluster, so that the noise of a shared
// machine falls on both. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

var (
	wordnet = flag.String("wordnet", "/usr/share/wordnet", "folder with WordNet's data.noun and its siblings")
	shards  = flag.Int("shards", 8, "shards in the collection")
	warmUp  = flag.Duration("warm", 4*time.Minute, "load on both before measuring, since the JVM takes minutes to settle")
	turn    = flag.Duration("turn", 1500*time.Millisecond, "length of one contestant's turn")
	turns   = flag.Int("turns", 6, "turns for each contestant on each row; the first row takes three times as many")
	only    = flag.String("rows", "", "regular expression that picks the rows to run")
	audited = flag.Int("audit", 0, "measure solrgate audit on this many ids, in place of searches")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "loadtest:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	if *audited > 0 {
		return runAudit(ctx, *audited)
	}
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	corpus, err := readWordNet(*wordnet)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "solrgate-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := localgate.Build(ctx, dir)
	if err != nil {
		return err
	}
	distribution, err := localsolr.Find(ctx, localsolr.OptionsFromEnv(os.Stderr))
	if err != nil {
		return err
	}

	fmt.Fprintf(os.Stderr, "Starting Solr %s and loading %d documents\n", distribution.Version, len(corpus))
	solr, err := distribution.Start(ctx, localsolr.ClusterOptions{Nodes: 2, Heap: "1g"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, solr.Stop()) }()
	if err := load(ctx, solr, corpus, *shards); err != nil {
		return err
	}
	gateway, err := localgate.Serve(ctx, binary, []string{"SOLRGATE_COLLECTIONS={" + exactScores + ": {routed_together: category}}"}, "--solr", solr.Nodes[0].URL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Stop(syscall.SIGTERM)) }()
	fmt.Fprintf(os.Stderr, "Solr is at %s, the gateway at %s/solr, its profiles at %s/debug/pprof/\n", solr.Nodes[0].URL, gateway.URL, gateway.AdminURL)

	m := match{
		generator: newGenerator(corpus),
		baseline:  contestant{urls: []string{solr.Nodes[0].URL, solr.Nodes[1].URL}},
		gateway:   contestant{urls: []string{gateway.URL + "/solr"}, isGateway: true},
	}
	if err := m.warm(ctx); err != nil {
		return err
	}
	fmt.Printf("Solr %s, %d documents in %d shards on 2 nodes, %d cores, %s\n\n", distribution.Version, len(corpus), *shards, runtime.NumCPU(), runtime.Version())
	err = m.report(ctx, slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !wanted.MatchString(w.name) }), gateway.Pid)
	if err != nil || !wanted.MatchString(duplicatesTitle) {
		return err
	}
	return reportDuplicates(ctx, m, solr, binary, corpus)
}
