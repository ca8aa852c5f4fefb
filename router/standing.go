package router

import (
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

// standing is why a replica is passed over, from the least reason to the
// gravest. It sorts and never excludes.
type standing int

const (
	good standing = iota
	// warming and slow replicas keep a share of their sessions.
	warming
	// busy has just answered 429.
	busy
	slow
	// stalled has several overdue calls, and has answered nothing since.
	stalled
	// silent is on a node that seems to have stopped, perhaps only to collect garbage.
	silent
	drained
	lagging
	down
)

func (s standing) String() string {
	return [...]string{"good", "warming", "busy", "slow", "stalled", "silent", "drained", "lagging", "down"}[s]
}

// A node's silence moves calls to other replicas early, which costs little. It
// must last longer before the request does without the shard or the region.
const (
	silentAfter = 200 * time.Millisecond
	hungAfter   = 2 * time.Second
)

func isHung(node *cluster.Node) bool { return node.Silence() >= hungAfter }

// standing takes a session's lot: 0 for the last to leave a replica, and 1 for
// the first.
func (v *View) standing(replica *cluster.Replica, lot float64) standing {
	if !replica.Healthy() {
		return down
	}
	worst := v.nodeStanding(replica.Node)
	if c, known := v.router.cores.load(replica.URL); known {
		worst = max(worst, c.standing(lot, v.options.WarmUp))
	}
	return worst
}

func (v *View) nodeStanding(of *cluster.Node) standing {
	n, known := v.router.nodes.load(of.URL)
	switch silence := of.Silence(); {
	case !of.Reachable(), silence >= hungAfter, known && n.breaker.isOpen.Load():
		return down
	case slices.ContainsFunc(v.options.DrainedNodes, of.Is):
		return drained
	case silence >= silentAfter:
		return silent
	}
	return good
}

// bestStanding is down for no replicas.
func (v *View) bestStanding(replicas []*cluster.Replica) standing {
	best := down
	for _, replica := range replicas {
		if best = min(best, v.standing(replica, 0)); best == good {
			break
		}
	}
	return best
}

// sortByStanding is stable, and asks once about each item since the answer can
// change at any moment.
func sortByStanding[T any](items []T, standingOf func(T) standing) {
	standings := make([]standing, 0, 8)
	for i, item := range items {
		s := standingOf(item)
		at := i
		for at > 0 && standings[at-1] > s {
			at--
		}
		standings = slices.Insert(standings, at, s)
		copy(items[at+1:i+1], items[at:i])
		items[at] = item
	}
}

// IsOut reports whether a node is known to be gone or to hang, and so not worth waiting for.
func IsOut(node *cluster.Node) bool { return !node.Reachable() || isHung(node) }
