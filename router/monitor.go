package router

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	monitorInterval = 500 * time.Millisecond
	probeTimeout    = 2 * time.Second
)

// Monitor drives recovery until ctx ends, since what has been left gets no
// traffic to recover with. While all is well it asks Solr only about lag.
func (r *Router) Monitor(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	ticker := time.NewTicker(monitorInterval)
	defer ticker.Stop()
	var lagChecked time.Time
	var checkingLag atomic.Bool
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		view := r.ownView("")
		view.tendCores(ctx, &work)
		view.tendPassages(ctx, &work)
		r.steadiness.update(view)
		if limit := view.options.MaxLag; time.Since(lagChecked) >= limit/10 {
			lagChecked = time.Now()
			cluster.GoUnlessBusy(&work, &checkingLag, func() { view.checkLag(ctx) })
		}
	}
}

func (v *View) tendCores(ctx context.Context, work *sync.WaitGroup) {
	inUse := map[string]bool{}
	for _, node := range v.Map.Nodes {
		inUse[node.URL] = true
	}
	for url, c := range v.router.cores.all {
		replica := v.Map.ReplicaAt(url)
		if replica == nil {
			v.router.cores.forget(url)
			continue
		}
		inUse[replica.Node.URL] = true
		c.noticeRestart(replica, v.options.WarmUp)
		v.logStanding(replica, c)
		if replica.Healthy() && replica.Node.Silence() < silentAfter && c.needsProbe() {
			cluster.GoUnlessBusy(work, &c.isProbing, func() { v.examine(ctx, replica, c) })
		}
	}
	for url := range v.router.nodes.all {
		if !inUse[url] {
			v.router.nodes.forget(url)
		}
	}
}

// noticeRestart warms a core that comes back with cold caches. One that was
// only paused still has them, and a reload hits all replicas alike.
func (c *core) noticeRestart(replica *cluster.Replica, warmUp time.Duration) {
	isDown, started := !replica.Healthy(), replica.Started()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case isDown && !c.wasDown:
		if c.pace.share.standing(1, time.Now(), warmUp) == warming {
			c.started = "" // Solr takes a core down again while it starts.
		}
		// Set now, so that it holds from the first request after its return.
		c.pace.share = share{cause: warming, isHeld: true}
	case isDown, !c.wasDown:
	case started != "" && started == c.started:
		c.pace.share = share{}
	default:
		c.pace = pace{share: share{cause: warming, since: time.Now()}}
	}
	if c.wasDown = isDown; !isDown {
		c.started = started
	}
}

func (v *View) logStanding(replica *cluster.Replica, c *core) {
	now := v.standing(replica, 1)
	if now == c.reported || now == busy || now == stalled || now == silent {
		return // Those three pass too quickly to be worth a line.
	}
	if c.reported = now; now == good {
		v.router.log.Info("a replica is in full use again", "replica", replica.URL)
	} else {
		v.router.log.Warn("a replica is avoided", "replica", replica.URL, "reason", now)
	}
}

// examine probes a core that is suspected of being broken or slow.
func (v *View) examine(ctx context.Context, replica *cluster.Replica, c *core) {
	began := time.Now()
	took, err := v.probe(ctx, replica)
	how := outcomeOf(err)
	var answeredMeanwhile, isHeldSlow bool
	c.locked(func() {
		answeredMeanwhile, isHeldSlow = c.answered.After(began), c.pace.share.isHeld && c.pace.share.cause == slow
	})
	switch {
	case how == answered, how == rejected, how == refusedAsBusy:
		c.succeeded()
	case !answeredMeanwhile || !errors.Is(err, context.DeadlineExceeded): // Otherwise it is only overloaded.
		c.blame(how)
	}
	if !isHeldSlow {
		return
	}

	isSlow := false
	for _, peer := range replica.Shard.Replicas {
		if peer != replica && v.standing(peer, 0) < slow {
			theirs, _ := v.probe(ctx, peer)
			isSlow = isClearlySlower(took, theirs)
			break
		}
	}
	c.locked(func() {
		if s := &c.pace.share; isSlow {
			s.from = 0
		} else if s.cause == slow {
			s.since, s.isHeld = time.Now(), false
		}
	})
}

func (v *View) probe(ctx context.Context, replica *cluster.Replica) (time.Duration, error) {
	began := time.Now()
	_, err := v.askPlainly(ctx, replica, probeTimeout, solr.Params{"q": {"*:*"}, "rows": {"0"}})
	return time.Since(began), err
}

// askPlainly runs a search of the gateway's own on one core.
func (v *View) askPlainly(ctx context.Context, replica *cluster.Replica, timeout time.Duration, query solr.Params) (solr.Object, error) {
	handler := "/select"
	if config := v.router.watcher.KnownConfig(replica.Shard.Collection); config != nil {
		handler = cmp.Or(config.PlainHandler(), handler)
	}
	params := cluster.NeutralParams()
	maps.Copy(params, query)
	params.Set("wt", "javabin")
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return v.Ask(ctx, replica, "check", handler, params.Encode())
}
