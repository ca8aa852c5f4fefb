package cache

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

const (
	// probeTimeout is also the longest that a core which has hung holds anyone up.
	probeTimeout = 2 * time.Second
	// metricsPause is how long Luke is asked for a core that the metrics lack.
	metricsPause = 10 * time.Minute
	// maxCores bounds what is kept of cores that have gone.
	maxCores = 1 << 16
)

// Versions probes cores for their stamps, under the gateway's own account. It
// is safe for concurrent use.
type Versions struct {
	log     *slog.Logger
	warning rate.Sometimes

	mu    sync.Mutex
	cores *simplelru.LRU[string, *core]

	// speculating counts the searches that run on stamps not yet confirmed.
	speculating atomic.Int32
	rights      rights
}

// NewVersions returns a Versions that has probed nothing yet.
func NewVersions(log *slog.Logger) *Versions {
	cores, _ := simplelru.NewLRU[string, *core](maxCores, nil) // Only a size below 1 fails.
	accepted, _ := simplelru.NewLRU[grant, time.Time](maxCallers, nil)
	return &Versions{log: log, cores: cores, warning: rate.Sometimes{Interval: time.Hour}, rights: rights{accepted: accepted}}
}

// core needs the lock.
func (v *Versions) core(replica *cluster.Replica) *core {
	c, found := v.cores.Get(replica.URL)
	if !found {
		c = &core{}
		v.cores.Add(replica.URL, c)
	}
	return c
}

// Confirm returns each replica's stamp from a probe that began after since.
// Callers that wait at the same moment share probes, and a core has only one
// under way. A stamp is zero if its probe fails or outlasts ctx.
func (v *Versions) Confirm(ctx context.Context, view *router.View, replicas []*cluster.Replica, since time.Time) []Stamp {
	stamps := make([]Stamp, len(replicas))
	for i, p := range v.join(view, replicas, since) {
		select {
		case <-p.done:
		case <-ctx.Done():
		}
		select {
		case <-p.done:
			stamps[i] = p.stamp
		default:
		}
	}
	return stamps
}

// Begin starts the probes that a later Confirm with the same arguments needs.
func (v *Versions) Begin(view *router.View, replicas []*cluster.Replica, since time.Time) {
	v.join(view, replicas, since)
}

// join returns a probe for each replica, and starts those that are new.
func (v *Versions) join(view *router.View, replicas []*cluster.Replica, since time.Time) []*probe {
	probes := make([]*probe, len(replicas))
	var due []*probe
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, replica := range replicas {
		c := v.core(replica)
		wasIdle := c.running == nil
		if probes[i] = c.probeSince(since, view, replica); wasIdle && c.running != nil {
			due = append(due, c.running)
		}
	}
	v.start(due)
	return probes
}

// start needs the lock. Its goroutines end within two probe timeouts.
func (v *Versions) start(due []*probe) {
	now := time.Now()
	byNode := map[*cluster.Node][]*probe{}
	for _, p := range due {
		if p.began = now; now.Before(p.core.lukeUntil) {
			go v.probeByLuke(p)
		} else {
			byNode[p.replica.Node] = append(byNode[p.replica.Node], p)
		}
	}
	for _, probes := range byNode {
		go v.probeByMetrics(probes)
	}
}

// probeByMetrics probes cores of one node, and leaves to Luke those that its metrics lack.
func (v *Versions) probeByMetrics(probes []*probe) {
	replicas := make([]*cluster.Replica, len(probes))
	for i, p := range probes {
		replicas[i] = p.replica
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	stamps, err := askMetrics(ctx, probes[0].view.AsGateway(), replicas)

	v.mu.Lock()
	defer v.mu.Unlock()
	var due []*probe
	for i, p := range probes {
		if stamps[i].Known() || errors.Is(err, context.DeadlineExceeded) {
			due = append(due, p.finish(stamps[i], err)...)
		} else {
			p.core.lukeUntil = time.Now().Add(metricsPause)
			go v.probeByLuke(p)
		}
	}
	v.start(due)
}

func (v *Versions) probeByLuke(p *probe) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	stamp, err := askLuke(ctx, p.view.AsGateway(), p.replica)
	if isRefusal(err) {
		v.warning.Do(func() {
			v.log.Warn("cannot confirm an index's version, so nothing is cached and duplicates are not tracked; solrgate doctor says why", "error", err)
		})
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	v.start(p.finish(stamp, err))
}
