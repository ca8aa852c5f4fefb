package router

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

// Solr's aggregator knows only what ZooKeeper knows, and so waits for half a
// minute on a node that has stopped. This file keeps delegated searches off it.

const (
	// maxSteeredQuery leaves room for headers under Solr's 8 KiB limit.
	maxSteeredQuery = 6000
	// rerouteAfter is longer than silentAfter, since all the work is done again.
	rerouteAfter = 500 * time.Millisecond
)

var errRerouted = errors.New("a node that it needed stopped answering")

// steered returns a search's query string with a shards.preference that makes
// Solr choose as the gateway would, on the shards that have a replica in trouble.
func (v *View) steered(d Delegation, targets []Target) string {
	order, err := v.replicaOrder(d.Params)
	if err != nil {
		return d.Exchange.Query // Solr will say what is wrong.
	}
	var byCore, byNode []string
	for _, target := range targets {
		replicas := target.Replicas
		if len(replicas) < 2 || order.standingOf(replicas[0]) == order.standingOf(replicas[len(replicas)-1]) {
			continue
		}
		byCore = append(byCore, "replica.location:"+replicas[0].URL)
		if rule := "replica.location:" + replicas[0].Node.URL; !slices.Contains(byNode, rule) {
			byNode = append(byNode, rule)
		}
	}
	if byCore == nil {
		return d.Exchange.Query
	}
	for _, rules := range [][]string{byCore, byNode} {
		if theirs := v.preference(d.Params); theirs != "" {
			rules = append(rules, theirs)
		}
		// Solr reads the first value of a parameter.
		if query := "shards.preference=" + url.QueryEscape(strings.Join(rules, ",")) + "&" + d.Exchange.Query; len(query) <= maxSteeredQuery {
			return query
		}
	}
	return d.Exchange.Query
}

// watch cancels the returned context if the search would fare better elsewhere.
// end stops watching, and returns the reason if it did.
func (v *View) watch(ctx context.Context, d Delegation, entry *cluster.Node, mayReroute bool) (_ context.Context, end func() error) {
	began := time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	var (
		mu      sync.Mutex
		timer   *time.Timer
		isEnded bool
		reason  error
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(rerouteAfter, func() {
		mu.Lock()
		defer mu.Unlock()
		if isEnded {
			return
		}
		if reason = v.reasonToLeave(d, entry, time.Since(began), mayReroute); reason != nil {
			cancel(reason)
			return
		}
		timer.Reset(silentAfter / 2)
	})
	return ctx, func() error {
		mu.Lock()
		defer mu.Unlock()
		isEnded = true
		timer.Stop()
		return reason
	}
}

func (v *View) reasonToLeave(d Delegation, entry *cluster.Node, waited time.Duration, mayReroute bool) error {
	// The search was steered around those that were silent before it began.
	hasStopped := func(node *cluster.Node) bool {
		silence := node.Silence()
		return mayReroute && silence >= rerouteAfter && silence < waited+silentAfter
	}
	isAnswering := func(node *cluster.Node) bool { return node.Reachable() && node.Silence() < silentAfter }
	if hasStopped(entry) && slices.ContainsFunc(v.Map.Nodes, isAnswering) {
		return errRerouted
	}
	if v.hasWayOut && isHung(entry) {
		return errHung
	}
	for _, target := range v.likelyTargets(d.Params) {
		switch best := v.bestStanding(target.Replicas); {
		case best < silent && slices.ContainsFunc(target.Replicas, func(r *cluster.Replica) bool { return hasStopped(r.Node) }):
			return errRerouted
		case best == down && v.hasWayOut && waited >= hungAfter:
			return errHung
		}
	}
	return nil
}
