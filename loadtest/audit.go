package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/localgate"
	"github.com/solrgate/solrgate/internal/localsolr"
)

const (
	auditCollection = "audited"
	auditRuns       = 5
	// duplicateEvery makes one id in so many live on two shards.
	duplicateEvery = 1000
	auditBatch     = 20_000
)

// runAudit measures solrgate audit on a collection with that many ids.
func runAudit(ctx context.Context, ids int) (err error) {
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
	fmt.Fprintf(os.Stderr, "Starting Solr %s and loading %d ids\n", distribution.Version, ids)
	solr, err := distribution.Start(ctx, localsolr.ClusterOptions{Nodes: 2, Heap: "1g"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, solr.Stop()) }()
	duplicates, err := loadIDs(ctx, solr, ids)
	if err != nil {
		return err
	}

	fmt.Printf("Solr %s, %d ids in %d shards on 2 nodes, %d of them duplicates, %d cores, %s\n\n",
		distribution.Version, ids, *shards, duplicates, runtime.NumCPU(), runtime.Version())
	fmt.Println("| Run | Seconds | Ids a second | Audit's CPU seconds | Peak memory, MB |\n|---|---|---|---|---|")
	for run := range auditRuns {
		began := time.Now()
		state, err := auditOnce(ctx, binary, solr.Nodes[0].URL, auditSummary{"summary", ids, duplicates, true})
		if err != nil {
			return err
		}
		seconds := time.Since(began).Seconds()
		fmt.Printf("| %d | %.1f | %.0f | %.1f | %.0f |\n", run+1, seconds, float64(ids)/seconds, (state.UserTime() + state.SystemTime()).Seconds(), finalPeakMegabytes(state))
	}
	return nil
}

// loadIDs spreads ids that come in no order over shards of the implicit router.
func loadIDs(ctx context.Context, solr *localsolr.Cluster, ids int) (duplicates int, err error) {
	names := "s0"
	for shard := 1; shard < *shards; shard++ {
		names = fmt.Sprint(names, ",s", shard)
	}
	if err := errors.Join(
		solr.UploadConfigset(ctx, auditCollection, localsolr.Additions{}),
		solr.CreateCollection(ctx, auditCollection, auditCollection, "router.name=implicit&shards="+names),
	); err != nil {
		return 0, err
	}
	type document struct {
		ID string `json:"id"`
	}
	for first := 0; first < ids; first += auditBatch {
		batches := make([][]document, *shards)
		for n := first; n < min(first+auditBatch, ids); n++ {
			doc := document{fmt.Sprintf("%08x-%d", uint32(xxhash.Sum64String(strconv.Itoa(n))), n)}
			batches[n%*shards] = append(batches[n%*shards], doc)
			if n%duplicateEvery == 0 && *shards > 1 {
				batches[(n+1)%*shards] = append(batches[(n+1)%*shards], doc)
				duplicates++
			}
		}
		for shard, batch := range batches {
			if len(batch) == 0 {
				continue
			}
			if _, err := solr.Nodes[0].Call(ctx, fmt.Sprint("/", auditCollection, "/update?_route_=s", shard), batch); err != nil {
				return 0, err
			}
		}
	}
	return duplicates, solr.Index(ctx, auditCollection, []document{})
}

type auditSummary struct {
	Kind            string
	IDs, Duplicates int
	Complete        bool
}

// auditOnce fails unless the audit finds exactly what was loaded.
func auditOnce(ctx context.Context, binary, solrURL string, want auditSummary) (*os.ProcessState, error) {
	command := exec.CommandContext(ctx, binary, "audit", auditCollection, "--json", "--solr", solrURL)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if command.ProcessState.ExitCode() != min(want.Duplicates, 1) {
		return nil, fmt.Errorf("the audit ended with %v: %w", command.ProcessState, err)
	}
	lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
	var got auditSummary
	if err := json.Unmarshal(lines[len(lines)-1], &got); err != nil {
		return nil, err
	}
	if got != want || len(lines)-1 != want.Duplicates {
		return nil, fmt.Errorf("the audit gave %d findings and %+v, not %+v", len(lines)-1, got, want)
	}
	return command.ProcessState, nil
}

// finalPeakMegabytes is an upper bound: Linux counts what this process held when it
// started the other.
func finalPeakMegabytes(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak / 1e6
}
