package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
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
func compositeRange(key string) (Range, error) {
	id := parseCompositeID(key)
	switch {
	case id.isOverdrawn:
		return Range{}, errors.New("_route_ has a bit count that is no number, or more than 32 bits")
	case id.suffix == key:
		return exactRange(key), nil
	case id.suffixMask == math.MaxUint32:
		return Range{math.MinInt32, math.MaxInt32}, nil
	}
	return Range{int32(id.prefixHash), int32(id.prefixHash | id.suffixMask)}, nil
}

// compositeID is an id as the compositeId router reads it. Each prefix fills
// the next bits of the hash from the top: 16 for "a!", 8 each for "a!b!", or as
// many as "a/4!" says. The suffix fills the rest.
type compositeID struct {
	prefixHash, suffixMask uint32
	suffix                 string
	// isOverdrawn marks bit counts that make no sense. Solr places such a
	// document all the same, by what Java's shifts make of them.
	isOverdrawn bool
}

func parseCompositeID(key string) compositeID {
	first, rest, isComposite := strings.Cut(key, "!")
	if !isComposite {
		return compositeID{suffixMask: math.MaxUint32, suffix: key}
	}
	if rest == "!" {
		rest = "" // Solr reads "a!!" as "a!".
	}
	second, suffix, hasTwoPrefixes := strings.Cut(rest, "!")
	if !hasTwoPrefixes {
		hash, bits := hashPrefix(first, 16)
		id := compositeID{prefixHash: hash & topBits(bits), suffix: rest, isOverdrawn: bits < 0}
		if bits != 32 {
			id.suffixMask = math.MaxUint32 >> (bits & 31)
		}
		return id
	}
	firstHash, firstBits := hashPrefix(first, 8)
	secondHash, secondBits := hashPrefix(second, 8)
	firstMask, bothMask := topBits(firstBits), topBits(firstBits+secondBits)
	return compositeID{
		prefixHash:  firstHash&firstMask | secondHash&(firstMask^bothMask),
		suffixMask:  ^(firstMask | bothMask),
		suffix:      suffix,
		isOverdrawn: firstBits < 0 || secondBits < 0 || firstBits+secondBits > 32,
	}
}

// hashPrefix reads "name" or "name/bits". A bad bit count gives -1.
func hashPrefix(prefix string, usualBits int32) (hash uint32, bits int32) {
	name, count, hasCount := strings.Cut(prefix, "/")
	if !hasCount || name == "" {
		return murmur3.StringSum32(prefix), usualBits
	}
	for _, digit := range count {
		bits = bits*10 + digit - '0'
	}
	if bits > 32 || strings.Trim(count, "0123456789") != "" {
		bits = -1
	}
	return murmur3.StringSum32(name), bits
}

// topBits shifts as Java does, by the count's last five bits.
func topBits(n int32) uint32 {
	if n == 0 {
		return 0
	}
	return math.MaxUint32 << ((32 - n) & 31)
}

// IsHashed reports whether documents are placed by a hash.
func (c *Collection) IsHashed() bool { return c.Router == "compositeId" || c.Router == "plain" }

// HashedField returns the field whose value is hashed in place of the id, or "".
func (c *Collection) HashedField() string {
	if c.Router != "compositeId" {
		return "" // The plain router takes a router.field and ignores it.
	}
	return c.RouterField
}

// Home returns the active shard of a hashed collection on which Solr puts a
// document, or nil if no range holds its hash. The key is the document's id, or
// its value of HashedField.
func (c *Collection) Home(key string) *Shard {
	hashes := exactRange(key)
	if c.Router == "compositeId" && strings.Contains(key, "!") {
		id := parseCompositeID(key)
		hash := int32(id.prefixHash | murmur3.StringSum32(id.suffix)&id.suffixMask)
		hashes = Range{hash, hash}
	}
	for _, shard := range c.Shards {
		if shard.Active && shard.Range != nil && shard.Range.overlaps(hashes) {
			return shard
		}
	}
	return nil
}

// UpdateRoute returns a _route_ that takes a delete by id to this shard and to
// no other, wherever the id itself would lead.
func (s *Shard) UpdateRoute() (string, error) {
	if s.Collection.Router == "implicit" {
		return s.Name, nil
	}
	// Enough for a shard with a millionth of the hashes.
	const attempts = 1 << 24
	for n := 0; s.Collection.IsHashed() && n < attempts; n++ {
		if key := strconv.Itoa(n); s.Collection.Home(key) == s {
			return key, nil
		}
	}
	return "", fmt.Errorf("no _route_ is known to lead to shard %s", s.Name)
}

// StableHome returns the active shard for an id that names none in an implicit
// collection, or nil if there is none. It is a rendezvous hash of the names, so a
// new shard takes ids from the others and moves none between them.
//
// Indexes depend on it: a change here would give every id a second copy.
func (c *Collection) StableHome(id string) (home *Shard) {
	var best uint64
	key := xxhash.Sum64String(id)
	for _, shard := range c.Shards {
		weight := key ^ xxhash.Sum64String(shard.Name)
		weight = (weight ^ weight>>30) * 0xbf58476d1ce4e5b9
		weight = (weight ^ weight>>27) * 0x94d049bb133111eb
		if weight ^= weight >> 31; shard.Active && (home == nil || weight > best) {
			home, best = shard, weight
		}
	}
	return home
}
