package dedup

import (
	"testing"

	"github.com/solrgate/solrgate/internal/cluster"
)

func TestCompareBreaksATieInVersionByName(t *testing.T) {
	at := func(version int64, shard, collection string) Copy {
		return Copy{Version: version, Replica: &cluster.Replica{Shard: &cluster.Shard{Name: shard, Collection: &cluster.Collection{Name: collection}}}}
	}
	oldestFirst := []Copy{at(1, "s1", "a"), at(2, "s2", "a"), at(2, "s1", "b"), at(2, "s1", "a"), at(3, "s9", "z")}
	for i, older := range oldestFirst {
		for _, newer := range oldestFirst[i+1:] {
			if Compare(newer, older) <= 0 || Compare(older, newer) >= 0 {
				t.Errorf("copy %d is not the older", i)
			}
		}
	}
}
