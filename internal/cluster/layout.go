package cluster

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// NewLayout returns the shards, without replicas, that Solr gives a new
// compositeId collection: shard1 and up, from the lowest hashes to the highest.
// Home places ids in them. There must be at least one.
func NewLayout(shards int) *Collection {
	c := &Collection{Router: "compositeId"}
	// All ids with one prefix share the top half of their hash, and Solr keeps
	// them together unless the shards are too small for that.
	const block = 1 << 16
	step := max(1, math.MaxUint32/int64(shards))
	start, ideal := int64(math.MinInt32), int64(math.MinInt32)
	for start <= math.MaxInt32 {
		end := ideal + step
		ideal = end + 1
		if last := end | (block - 1); step >= 16*block && end != last {
			if down, up := last-block, last+block; end-down < up-end && down > start {
				end = down
			} else {
				end = up
			}
		}
		if len(c.Shards) == shards-1 {
			end = math.MaxInt32
		}
		name := "shard" + strconv.Itoa(len(c.Shards)+1)
		c.Shards = append(c.Shards, &Shard{Collection: c, Name: name, Active: true, Range: &Range{int32(start), int32(end)}})
		start = end + 1
	}
	slices.SortFunc(c.Shards, func(a, b *Shard) int { return strings.Compare(a.Name, b.Name) })
	return c
}
