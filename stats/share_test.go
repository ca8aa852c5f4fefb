package stats

import (
	"errors"
	"testing"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

func TestAShareIsKeptOnlyIfAllOfItIsFromTheMarkedReplica(t *testing.T) {
	marked, other := &cluster.Replica{}, &cluster.Replica{}
	for name, test := range map[string]struct {
		rounds []router.Result[share]
		want   bool
	}{
		"both rounds":            {[]router.Result[share]{{Replica: marked}, {Replica: marked}}, true},
		"only the first":         {[]router.Result[share]{{Replica: marked}, {Replica: other}}, false},
		"only the second":        {[]router.Result[share]{{Replica: other}, {Replica: marked}}, false},
		"the other gave nothing": {[]router.Result[share]{{Replica: other, Err: errors.New("down")}, {Replica: marked}}, true},
	} {
		s := shardState{target: router.Target{Replicas: []*cluster.Replica{marked, other}}}
		for _, result := range test.rounds {
			s.extend(result)
		}
		if got := s.isWorthKeeping(); got != test.want {
			t.Errorf("%s: %v, want %v", name, got, test.want)
		}
	}
}
