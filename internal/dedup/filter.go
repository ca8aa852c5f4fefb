package dedup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// maxStale is how many stale copies a shard's filter may list. The shard parses
// the list on every request.
const maxStale = 10_000

// memoSize allows for replicas that disagree, as they do around a commit.
const memoSize = 8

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
