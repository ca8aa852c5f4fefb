package dedup

import (
	"maps"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
)

// snapshot is a scope's map at one moment. It never changes once published.
type snapshot struct {
	// began is when the catch-up that made it did.
	began time.Time
	// ids are those on more than one shard.
	ids []string
	// overflows means that there are more than are listed.
	overflows bool
	// replicas are by URL. Each is followed on its own, since they open their
	// searchers at different times.
	replicas map[string]*replicaState
	schema   *cluster.Schema
	// memo holds filters by the holdings that they came from.
	memo *lru.Cache[string, []string]
}

// isMade is false for the empty snapshot that stands where no catch-up has ended.
func (s *snapshot) isMade() bool { return s.replicas != nil }

type replicaState struct {
	stamp     cache.Stamp
	watermark watermark
	// held is nil if the replica missed the last catch-up.
	held *holdings
}

// holdings are a replica's copies of the ids. Replicas that agree share them.
type holdings struct{ copies map[string]Copy }

func (h *holdings) agrees(other *holdings) bool {
	return maps.EqualFunc(h.copies, other.copies, func(a, b Copy) bool { return Compare(a, b) == 0 })
}

// covers reports whether the map was made from just those states of the
// replicas. With nil stamps, any state will do.
func (s *snapshot) covers(replicas []*cluster.Replica, stamps []cache.Stamp) bool {
	for i, replica := range replicas {
		if state := s.replicas[replica.URL]; state == nil || state.held == nil || stamps != nil && state.stamp != stamps[i] {
			return false
		}
	}
	return true
}

// holdingsOf returns the replica's, or else those of another of the shard, or nil.
func (s *snapshot) holdingsOf(shard *cluster.Shard, preferred *cluster.Replica) *holdings {
	for _, replica := range append([]*cluster.Replica{preferred}, shard.Replicas...) {
		if replica != nil && s.replicas[replica.URL] != nil && s.replicas[replica.URL].held != nil {
			return s.replicas[replica.URL].held
		}
	}
	return nil
}

// heldIn returns the ids of which any replica of the shard has a copy.
func (s *snapshot) heldIn(shard *cluster.Shard) (ids []string) {
	for _, replica := range shard.Replicas {
		if state := s.replicas[replica.URL]; state != nil && state.held != nil {
			ids = slices.AppendSeq(ids, maps.Keys(state.held.copies))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (s *snapshot) holdingsIn(in *scope) []*holdings {
	all := make([]*holdings, len(in.shards))
	for i, shard := range in.shards {
		all[i] = s.holdingsOf(shard, in.replicas[i])
	}
	return all
}
