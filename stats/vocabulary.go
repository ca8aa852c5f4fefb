package stats

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Rare words never stop coming, and each costs a round. So once a replica has been asked
// for a field's terms by name so often that listing them all would have cost no more,
// they are listed. A large index, or one that commits often, never gets that far.
const (
	// termsPerRequest is about how many terms a shard lists for the cost of one request.
	termsPerRequest = 250
	// firstListing is the least number of terms that is asked for.
	firstListing = 1 << 15
	// maxListing bounds the reply, which takes some 200 bytes a term while it is read.
	maxListing = 1 << 17
	// bytesPerTerm is about what a term takes once it is packed.
	bytesPerTerm = 17
	// spareBytes are left for the replicas that only count their misses.
	spareBytes     = 64 << 10
	listingTimeout = 30 * time.Second
)

// vocabulary is what is known of all the terms of one field on one replica.
type vocabulary struct {
	// packed has, for each term, its length, text and counts. slots is a hash table of
	// where each starts, which is never at 0. It is nil until they have been listed.
	packed string
	slots  []uint32
	terms  int
	// exceeds is a number of terms that the field is known to have more than.
	exceeds int
	// misses counts the requests by name, and is negative once a listing has begun.
	misses atomic.Int64
}

func (v *vocabulary) Bytes() int { return 64 + len(v.packed) + 4*cap(v.slots) }

func (v *vocabulary) isListed() bool { return v != nil && v.slots != nil }

// slotsFor goes through the places where a term may be. Some slots are always empty.
func (v *vocabulary) slotsFor(text string) iter.Seq[*uint32] {
	return func(yield func(*uint32) bool) {
		for i := maphash.String(slotSeed, text); yield(&v.slots[i%uint64(len(v.slots))]); {
			i++
		}
	}
}

var slotSeed = maphash.MakeSeed()

func (v *vocabulary) countsOf(wanted string) (c termCounts) {
	for start := range v.slotsFor(wanted) {
		if *start == 0 {
			break
		}
		if length, rest := uvarint(v.packed[*start:]); rest[:length] == wanted {
			c.docs, rest = uvarint(rest[length:])
			c.total, _ = uvarint(rest)
			break
		}
	}
	return c
}

func uvarint(packed string) (n int64, rest string) {
	value, length := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen64)]))
	return int64(value), packed[length:]
}

// pack returns nil unless the terms add up to the field's own sums. That proves the list
// whole, whatever the handler's parameters or a commit have done to it.
func pack(listed solr.Object, field fieldCounts) *vocabulary {
	packed := []byte{0}
	var sum termCounts
	v := &vocabulary{slots: make([]uint32, len(listed)*3/2+1), terms: len(listed)}
	for i, entry := range listed {
		docs, _ := solr.Entries(entry.Value).Get("df").(int64)
		total, _ := solr.Entries(entry.Value).Get("ttf").(int64)
		if docs < 1 || total < 1 || i > 0 && entry.Name <= listed[i-1].Name {
			return nil
		}
		for start := range v.slotsFor(entry.Name) {
			if *start == 0 {
				*start = uint32(len(packed))
				break
			}
		}
		sum = termCounts{sum.docs + docs, sum.total + total}
		packed = append(binary.AppendUvarint(packed, uint64(len(entry.Name))), entry.Name...)
		packed = binary.AppendUvarint(binary.AppendUvarint(packed, uint64(docs)), uint64(total))
	}
	if sum != field.ofAllTerms() {
		return nil
	}
	v.packed = string(packed)
	return v
}

// listing is the work of fetching one vocabulary.
type listing struct {
	view    *router.View
	replica *cluster.Replica
	mark    cache.Mark
	field   string
	counts  fieldCounts
}

// missed notes a request by name, and starts the listing if it is due.
func (s *Source) missed(entry *cache.Entry[*vocabulary], l listing) {
	known, found := entry.Peek(l.mark)
	if !found {
		known = &vocabulary{}
		if last := entry.Last(l.mark); last != nil {
			known.exceeds = max(last.exceeds, last.terms/4)
		}
		entry.Fill(l.mark, known)
	}
	limit := min(max(firstListing, 4*min(known.exceeds, maxListing)), entry.Room(l.mark)/bytesPerTerm, maxListing)
	misses := known.misses.Add(1)
	if known.isListed() || limit <= known.exceeds || misses < int64(limit/termsPerRequest) || !s.isListing.CompareAndSwap(false, true) {
		return
	}
	known.misses.Store(math.MinInt64)
	later := entry.Again()
	go func() { // It ends within listingTimeout.
		defer s.isListing.Store(false)
		listed := l.fetch(limit, misses)
		if listed.Bytes()+spareBytes > later.Room(l.mark) {
			listed = &vocabulary{exceeds: maxListing} // Keeping it would lose the other replicas' too.
		}
		later.Fill(l.mark, listed)
		later.Keep()
	}()
}

func (l listing) fetch(limit int, misses int64) *vocabulary {
	ctx, cancel := context.WithTimeout(context.Background(), listingTimeout)
	defer cancel()
	reply, err := l.view.Ask(ctx, l.replica, "vocabulary", "/terms", solr.Params{
		"wt": {"javabin"}, "distrib": {"false"}, "terms": {"true"}, "terms.fl": {l.field}, "terms.sort": {"index"}, "terms.ttf": {"true"},
		"terms.limit": {strconv.Itoa(limit + 1)},
	}.Encode())
	listed := solr.Entries(solr.Entries(reply.Get("terms")).Get(l.field))
	switch v := pack(listed, l.counts); {
	case router.IsCallersFault(err):
		return &vocabulary{exceeds: maxListing}
	case len(listed) > limit && v == nil:
		v = &vocabulary{exceeds: limit}
		v.misses.Store(misses)
		return v
	case err != nil, v == nil:
		return &vocabulary{} // It has to be earned again.
	default:
		return v
	}
}
