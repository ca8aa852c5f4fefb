package router

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/cluster"
)

func TestLosingAReplicaMovesOnlyItsSessions(t *testing.T) {
	var replicas []*cluster.Replica
	for n := range 5 {
		replicas = append(replicas, &cluster.Replica{URL: fmt.Sprintf("http://solr%d:8983/solr/core", n)})
	}
	standings := map[*cluster.Replica]standing{}
	standingOf := func(replica *cluster.Replica, _ float64) standing { return standings[replica] }
	const sessions = 10000
	choose := func(from []*cluster.Replica) (chosen []*cluster.Replica, load map[*cluster.Replica]int) {
		from, load = slices.Clone(from), map[*cluster.Replica]int{}
		for session := range sessions {
			replicaOrder{session: xxhash.Sum64String(fmt.Sprint(session)), dividend: -1, standing: standingOf}.sort(from)
			chosen = append(chosen, from[0])
			load[from[0]]++
		}
		return chosen, load
	}
	isEven := func(load map[*cluster.Replica]int, among int) {
		t.Helper()
		for replica, n := range load {
			if share := sessions / among; len(load) != among || n < share*9/10 || n > share*11/10 {
				t.Errorf("%s has %d sessions of %d among %d replicas", replica.URL, n, sessions, among)
			}
		}
	}

	before, load := choose(replicas)
	isEven(load, 5)
	removed, load := choose(replicas[1:])
	isEven(load, 4)
	for session := range sessions {
		if before[session] != replicas[0] && removed[session] != before[session] {
			t.Fatalf("session %d moved from %s, which is still there", session, before[session].URL)
		}
	}

	standings[replicas[0]] = down
	if silent, _ := choose(replicas); !slices.Equal(silent, removed) {
		t.Error("gateways that have and have not yet dropped a dead replica choose differently")
	}
}
