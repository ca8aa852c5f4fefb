package cluster

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/solrgate/solrgate/internal/solr"
)

// Range is an inclusive span of hashes.
type Range struct{ Min, Max int32 }

func (r Range) overlaps(other Range) bool { return r.Min <= other.Max && other.Min <= r.Max }

// parseRange reads Solr's "80000000-ffffffff", or gives nil.
func parseRange(text string) *Range {
	var low, high uint32
	if _, err := fmt.Sscanf(text, "%x-%x", &low, &high); err != nil {
		return nil
	}
	return &Range{int32(low), int32(high)}
}

// Route returns the shards that a _route_ value selects, sorted by name.
func (c *Collection) Route(route string) ([]*Shard, error) {
	keys := []string{route}
	if strings.Contains(route, ",") {
		keys = solr.SplitList(route, ',')
	}
	selected := map[*Shard]bool{}
	for _, key := range keys {
		shards, err := c.routeKey(key)
		if err != nil {
			return nil, err
		}
		for _, shard := range shards {
			selected[shard] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.Shards), func(s *Shard) bool { return !selected[s] }), nil
}

func (c *Collection) routeKey(key string) ([]*Shard, error) {
	var hashes Range
	switch c.Router {
	case "implicit":
		if shard := c.Shard(key); shard != nil {
			return []*Shard{shard}, nil
		}
		return nil, fmt.Errorf("_route_ names no shard of %s", c.Name)
	case "plain":
		hashes = exactRange(key)
	case "compositeId":
		var err error
		if hashes, err = compositeRange(key); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("unknown router %s", c.Router)
	}
	return slices.DeleteFunc(c.ActiveShards(), func(s *Shard) bool {
		return s.Range == nil || !s.Range.overlaps(hashes)
	}), nil
}

func exactRange(id string) Range {
	hash := int32(murmur3.StringSum32(id))
	return Range{hash, hash}
}

// compositeRange returns the hashes of all ids that share the key's prefixes.
// Each prefix fills the next bits from the top: 16 for "a!", 8 each for
// "a!b!", or as many as "a/4!" says.
func compositeRange(key string) (Range, error) {
	parts := strings.SplitN(key, "!", 3)
	if len(parts) == 1 {
		return exactRange(key), nil
	}
	prefixes := parts[:len(parts)-1]
	if len(parts) == 3 && parts[1] == "" && parts[2] == "" {
		prefixes = parts[:1] // Solr reads "a!!" as "a!".
	}
	var fixed uint32
	used := 0
	for _, prefix := range prefixes {
		bits := 16 / len(prefixes)
		if name, count, found := strings.Cut(prefix, "/"); found && name != "" {
			n, err := strconv.ParseUint(count, 10, 8)
			if err != nil {
				return Range{}, fmt.Errorf("a bad bit count in _route_: %w", err)
			}
			prefix, bits = name, int(n)
		}
		if used+bits > 32 {
			return Range{}, fmt.Errorf("_route_ asks for %d bits of 32", used+bits)
		}
		fixed |= murmur3.StringSum32(prefix) & (lowBits(32-used) &^ lowBits(32-used-bits))
		used += bits
	}
	if used == 0 {
		return Range{math.MinInt32, math.MaxInt32}, nil
	}
	return Range{int32(fixed), int32(fixed | lowBits(32-used))}, nil
}

func lowBits(n int) uint32 { return uint32(1<<n - 1) }
