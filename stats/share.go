package stats

import (
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

// share is one replica's part of a query's statistics. It needs nothing from
// other shards, so it stays true while they change.
type share struct {
	// terms and fields are as the shard wrote them.
	terms, fields string
	// parsed is the query as a shard of the collection printed it, or "" if the
	// handler does not print queries.
	parsed string
	// named means that the shard was not asked the query, but for terms by name.
	named bool
}

func (s share) Bytes() int { return len(s.terms) + len(s.fields) + len(s.parsed) }

// shardState is one shard's part in a gathering.
type shardState struct {
	target router.Target
	share
	counts   counts
	replica  *cluster.Replica
	recalled bool
	// hasStrayed means that some of the share is not from the target's first replica.
	hasStrayed bool
	err        error
}

// isOpen means that the shard may still be asked.
func (s *shardState) isOpen() bool { return !s.recalled && s.err == nil }

// isWorthKeeping is true for a new share that is all from the replica that has a mark.
func (s *shardState) isWorthKeeping() bool { return s.isOpen() && s.replica != nil && !s.hasStrayed }

func (s *shardState) recall(known share) {
	s.share, s.replica, s.recalled = known, s.target.Replicas[0], true
	s.counts, _ = parseCounts(known.terms, known.fields) // It parsed when it came.
}

// extend adds one round's result to the share. It copies, since the reply's strings
// keep all of the reply alive.
func (s *shardState) extend(result router.Result[share]) {
	if s.replica, s.err = result.Replica, result.Err; s.err != nil {
		return
	}
	s.hasStrayed = s.hasStrayed || s.replica != s.target.Replicas[0]
	more := result.Value
	join := func(list, rest string) string { return strings.Trim(list+"!"+rest, "!") }
	s.terms, s.fields = join(s.terms, more.terms), join(s.fields, more.fields)
	if more.parsed != "" {
		s.parsed = more.parsed
	}
	s.counts, s.err = parseCounts(s.terms, s.fields)
}
