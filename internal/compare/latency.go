package compare

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

// bucketRatio is the width of a bucket, and so the error of a percentile.
const bucketRatio = 1.01

// latencies counts durations by their logarithm, so it does not grow with them.
type latencies map[int]int

func (l latencies) add(took time.Duration) {
	l[int(math.Round(math.Log(float64(max(took, 1)))/math.Log(bucketRatio)))]++
}

// percentile is in milliseconds.
func (l latencies) percentile(percent int) float64 {
	total := 0
	for _, count := range l {
		total += count
	}
	seen := 0
	for _, bucket := range slices.Sorted(maps.Keys(l)) {
		if seen += l[bucket]; seen*100 >= total*percent {
			return math.Round(math.Pow(bucketRatio, float64(bucket))/1e4) / 100
		}
	}
	return 0
}

func (l latencies) String() string {
	return fmt.Sprintf("%9.1f %9.1f %9.1f", l.percentile(50), l.percentile(95), l.percentile(99))
}

func (l latencies) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]float64{"p50": l.percentile(50), "p95": l.percentile(95), "p99": l.percentile(99)})
}
