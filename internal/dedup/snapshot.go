package dedup

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// maxStale is how many stale copies a shard's filter may list. The shard parses
// the list on every request.
const maxStale = 10_000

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

type replicaState struct {
	stamp cache.Stamp
	mark  mark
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

// filters returns one for each of the scope's shards.
func (s *snapshot) filters(in *scope) []string {
	all := s.holdingsIn(in)
	var key []byte
	for _, held := range all {
		key = fmt.Appendf(key, "%p", held)
	}
	filters, found := s.memo.Get(string(key))
	if !found {
		for _, ids := range stale(s.ids, all) {
			filters = append(filters, filterFor(ids, s.schema))
		}
		s.memo.Add(string(key), filters)
	}
	return filters
}

// stale returns, for each shard's holdings, the ids of which another has a newer copy.
func stale(ids []string, all []*holdings) [][]string {
	newest := make(map[string]Copy, len(ids))
	for _, held := range all {
		if held == nil {
			continue
		}
		for id, c := range held.copies {
			if rival, found := newest[id]; !found || Compare(c, rival) > 0 {
				newest[id] = c
			}
		}
	}
	lists := make([][]string, len(all))
	for i, held := range all {
		if held == nil {
			continue
		}
		for id, c := range held.copies {
			if c != newest[id] {
				lists[i] = append(lists[i], id)
			}
		}
		slices.Sort(lists[i])
	}
	return lists
}

// filterFor hides documents and their children. It has no tag, so no facet can
// exclude it.
func filterFor(ids []string, schema *cluster.Schema) string {
	if len(ids) == 0 {
		return ""
	}
	// A shard reads the list once, and much faster outside quotes. But there it
	// could take an id for a macro.
	separator, list := joinTerms(ids)
	params, value := solr.Params{"solrgate.ids": {list}}, "$solrgate.ids"
	if strings.Contains(list, "${") {
		params, value = solr.Params{}, quoted(list)
	}
	filter := "{!bool must=*:* must_not=$solrgate.stale"
	params.Set("solrgate.stale", termsQuery(schema.UniqueKey, separator, value))
	if rootTestFor(schema) != allAreRoots {
		filter += " must_not=$solrgate.staleBlocks"
		params.Set("solrgate.staleBlocks", termsQuery(solr.RootField, separator, value))
	}
	params.Set("fq", filter+"}")
	return "&" + params.Encode()
}
