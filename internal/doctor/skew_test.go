package doctor

import (
	"math"
	"testing"
)

func TestSkewOfOneTerm(t *testing.T) {
	shard := func(name string, docFreq, docCount int64) *shardSample {
		return &shardSample{name: name, docCounts: map[string]int64{"t": docCount}, docFreqs: map[string]map[string]int64{"t": {"shark": docFreq}}}
	}
	// The idf of 1, 9 and 10 documents in 10, 10 and 20.
	const rare, common, global = 1.9924302, 0.1466035, math.Ln2
	s := &sample{terms: []term{{"t", "shark"}}, shards: []*shardSample{shard("s1", 1, 10), shard("s2", 9, 10), shard("empty", 0, 0)}}
	skew := s.skew()
	got := []float64{skew.Mean, skew.Worst.IDF, skew.Worst.GlobalIDF}
	for i, want := range []float64{0.1*(rare-global) + 0.9*(global-common), rare, global} {
		if math.Abs(got[i]-want) > 1e-6 || skew.Worst.Shard != "s1" {
			t.Errorf("%+v: %v should be %v", skew, got[i], want)
		}
	}
}
