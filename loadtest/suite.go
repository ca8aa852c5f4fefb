package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// suite is a group of rows with a file of its own. It prints a table, and
// measures each row within bench.row.
type suite struct {
	name, about string
	run         func(ctx context.Context, b *bench) error
}

// suites are in the order in which they run.
func suites() []suite {
	return []suite{
		{"targets", "the speed targets, on WordNet", runTargets},
		{"long", "the same on long documents", runLong},
		{"shards", "the gateway's cost for each shard", runShards},
		{"arrival", "latency at fixed arrival rates", runArrival},
		{"idle", "what an idle gateway costs Solr", runIdle},
		{"shapes", "other sorts, pages and formats", runShapes},
		{"components", "facets, highlighting and the other components", runComponents},
		{"duplicates", "what de-duplication costs", runDuplicates},
		{"metrics", "what metrics cost", runMetrics},
		{"streams", "/stream: merged exports, rollups and operators, and memory on millions of ids", runStreams},
		{"audit", "solrgate audit on millions of ids", runAudit},
		{"writes", "bulk indexing, and a long upload's memory", runWrites},
	}
}

func describeSuites() string {
	var text strings.Builder
	for _, s := range suites() {
		fmt.Fprintf(&text, "\n  %-12s%s", s.name, s.about)
	}
	return text.String() + "\n"
}

func pickSuites(list string) ([]suite, error) {
	if list == "all" {
		return suites(), nil
	}
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.ContainsFunc(suites(), func(s suite) bool { return s.name == name }) {
			return nil, fmt.Errorf("there is no suite %q, only:%s", name, describeSuites())
		}
	}
	return slices.DeleteFunc(suites(), func(s suite) bool { return !slices.Contains(names, s.name) }), nil
}
