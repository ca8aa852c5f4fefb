package search

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
	"github.com/solrgate/solrgate/stats"
)

// Memory is what searches remember, in all regions. It is safe for concurrent use.
type Memory struct {
	statistics *stats.Source
	// shelf has documents and whole answers, which compete by how often they are asked for.
	shelf *cache.Shelf[shelved]
	// replies are shards'. Most are wanted again soon or never,
	// and a shelf would refuse them for those that a commit has spoilt.
	replies          *cache.Recent[wireReply]
	filters          *cache.Store[verdict]
	queries          *cache.Sightings
	budget, maxReply int

	// staleness is for all but statistics, and maxStaleness the most for anything.
	staleness, maxStaleness time.Duration
	// flights has a *flight for each search under way whose answer others could share.
	flights sync.Map
	lanes   lanes

	documentLookups, replyLookups, answerLookups, filterLookups cache.Lookups
}

// shelved is one or the other.
type shelved struct {
	document keptDocument
	answer   *keptAnswer
}

// MemoryOptions bound a Memory.
type MemoryOptions struct {
	Bytes int
	// These are how long before a search an entry may last have been confirmed.
	MaxStaleness, MaxStatisticsStaleness time.Duration
}

// minStatisticsBytes holds whatever the budget, since no other bytes save as much.
const minStatisticsBytes = 16 << 20

// NewMemory gives each kind of entry a part of the budget, so that a flood of
// queries that never repeat cannot push out the documents and terms that they share.
func NewMemory(options MemoryOptions) *Memory {
	statistics := max(options.Bytes/4, minStatisticsBytes)
	part := (options.Bytes - options.Bytes/4) / 48
	return &Memory{
		statistics:   stats.NewSource(statistics, options.MaxStatisticsStaleness),
		shelf:        cache.NewShelf[shelved](38 * part),
		replies:      cache.NewRecent[wireReply](9 * part),
		filters:      cache.NewStore[verdict](part, options.MaxStaleness),
		queries:      cache.NewSightings(),
		lanes:        lanes{byName: map[string]*lane{}},
		budget:       options.Bytes,
		maxReply:     9 * part / 16,
		staleness:    options.MaxStaleness,
		maxStaleness: max(options.MaxStaleness, options.MaxStatisticsStaleness),

		documentLookups: cache.NewLookups("documents"), replyLookups: cache.NewLookups("shards"),
		answerLookups: cache.NewLookups("answers"), filterLookups: cache.NewLookups("empty"),
	}
}

// Budget is the Bytes that it may reach.
func (m *Memory) Budget() int { return m.budget }

// Bytes is about how much it holds.
func (m *Memory) Bytes() int {
	return m.shelf.Bytes() + m.statistics.Bytes() + m.replies.Bytes() + m.filters.Bytes()
}

// recall is one search's use of the Memory.
type recall struct {
	*Memory
	// proof has a place for each target.
	proof *cache.Proof
	// config stands for those of all its collections, and is 0 if nothing may be kept.
	config uint64
	// isRepeatable means that the shards' replies depend on nothing but their indexes.
	isRepeatable bool
	// isNew means that no reply to the query can be remembered, and mayRepeat that
	// one is worth remembering.
	isNew, mayRepeat bool

	hasAsked, hasRecalled bool
	// letIn are the collections on which Solr is known to accept the caller.
	letIn []*cluster.Collection
	// buffer is for a key that is used at once.
	buffer []byte
}

// maxProbePatience is how long a probe may take before the shard is simply asked.
const maxProbePatience = time.Second

func (p *plan) newRecall() *recall {
	replicas := make([]*cluster.Replica, len(p.targets))
	for i, target := range p.targets {
		if len(target.Replicas) > 0 && !router.IsOut(target.Replicas[0].Node) {
			replicas[i] = target.Replicas[0]
		}
	}
	r := &recall{Memory: p.searcher.Memory, buffer: make([]byte, 0, 1024), proof: p.searcher.Versions.NewProof(cache.Request{
		View: p.view, Replicas: replicas, Received: p.request.Received, Patience: p.probePatience, IsHurried: p.patience() > 0,
		MaxStaleness: p.searcher.Memory.maxStaleness,
	})}
	if p.view.Policy.NoCaches || slices.ContainsFunc(p.configs, func(c *cluster.Config) bool { return !c.IsSettled(p.request.Received) }) {
		return r
	}
	r.isRepeatable = p.readsOnlyTheIndex()
	for _, config := range p.configs {
		r.config = r.config*31 + config.Stamp
		r.isRepeatable = r.isRepeatable && cache.IsRepeatable(p.params, config)
	}
	r.isNew, r.mayRepeat = r.queries.See(cache.NewKey(r.buffer, p.view).Number(r.config).Texts(p.params["q"]).Texts(p.params["fq"]))
	return r
}

// readsOnlyTheIndex is false for timings, and for a dictionary that is built apart.
func (p *plan) readsOnlyTheIndex() bool {
	if !p.uses("spellcheck") {
		return !p.uses("debug")
	}
	for _, settings := range p.handler.Spellcheckers {
		if class := cluster.Class(settings.Get("classname")); class != "DirectSolrSpellChecker" && class != "WordBreakSolrSpellChecker" {
			return false
		}
	}
	return !p.uses("debug") && len(p.handler.Spellcheckers) > 0
}

// probePatience is short where another replica could be asked meanwhile.
func (p *plan) probePatience() time.Duration {
	var longest time.Duration
	for _, target := range p.targets {
		longest = max(longest, p.view.Patience(target, topHitsPhase))
	}
	return min(maxProbePatience, cmp.Or(longest, maxProbePatience), cmp.Or(p.patience()/4, maxProbePatience))
}

// key starts the key of an entry. It is valid until the next is made.
func (p *plan) key() cache.Key { return p.keyIn(p.recall.buffer) }

func (p *plan) keyIn(buffer []byte) cache.Key {
	return cache.NewKey(buffer, p.view).Number(p.recall.config).Text(p.request.Handler)
}
