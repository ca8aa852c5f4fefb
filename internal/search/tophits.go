package search

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
	"github.com/solrgate/solrgate/stats"
)

// shardResult is where one shard stands in a search.
type shardResult struct {
	target router.Target
	// position is the shard's place among the targets, which breaks ties.
	position int

	// These go with each request that runs the query.
	statistics stats.Shard
	// filter hides its stale copies, and picked all but its nearest neighbours.
	filter, picked string
	// ceiling is the rows that it is asked for.
	ceiling int
	// emptiedBy is a filter that is known to match nothing on it, if any is.
	emptiedBy string
	// isOvertaken means that a later commit or another replica has had a part in its answer.
	isOvertaken bool

	topHits
	replica *cluster.Replica
	elapsed time.Duration
	err     error
}

// firstChoice is the replica under whose mark the shard's entries are kept.
func (s *shardResult) firstChoice() *cluster.Replica { return s.target.Replicas[0] }

// hasStandIn means that another replica has answered in its place.
func (s *shardResult) hasStandIn() bool { return s.replica != nil && s.replica != s.firstChoice() }

// nextTarget tries first the replica that last answered.
func (s *shardResult) nextTarget() router.Target { return s.target.StartingWith(s.replica) }

// runs completes the parameters of a request that runs the query.
func (s *shardResult) runs(params string) string {
	return params + s.statistics.Params + s.filter + s.picked
}

// topHits is a shard's answer to the first phase.
type topHits struct {
	// list is kept for its counts.
	list *solr.DocumentList
	hits []hit
	// sortValues has a column for each sort clause, and a row for each hit.
	sortValues [][]any
	// partial is nil, true, or "omitted" if the caller wants all or nothing.
	partial, partialDetails any
	// reply is kept for the components. If partial, it may lack their sections.
	reply     solr.Object
	hasFields bool
	// unmergeable is the Reason why Solr must answer after all.
	unmergeable error
}

// hit is one of a shard's best documents.
type hit struct {
	shard *shardResult
	// rank is its place in that shard's list.
	rank    int
	id      string
	version int64
	score   float32
	// doc is nil until the caller's fields have been fetched, in reply.
	doc   *solr.Document
	reply solr.Object
}

const topHitsPhase = "top-ids"

// fetchTopHits is the first phase: each shard's best hits, with or without the
// fields that the caller wants.
func (p *plan) fetchTopHits(ctx context.Context, shards []*shardResult, withFields bool) {
	calls, tallies := p.topHitsCalls(ctx, shards, withFields)
	keys := p.keys(withFields)
	read := func(reply solr.Object) (topHits, error) {
		top, err := p.readTopHits(reply, keys, withFields)
		if errors.As(err, new(Reason)) {
			return topHits{unmergeable: err}, nil // No fault of the replica's.
		}
		return top, err
	}
	var overtaken []*shardResult
	for i, result := range p.scatter(ctx, calls, read) {
		shard := calls[i].shard
		shard.topHits, shard.replica, shard.elapsed, shard.err = result.Value, result.Replica, result.Elapsed, cmp.Or(result.Err, result.Value.unmergeable)
		for rank := range shard.hits {
			shard.hits[rank].shard = shard
		}
		if shard.err == nil && (shard.emptiedBy != "" && shard.list.NumFound > 0 || tallies[shard] != nil && !shard.graft(tallies[shard])) {
			shard.emptiedBy, shard.isOvertaken, overtaken = "", true, append(overtaken, shard)
		}
	}
	p.lastCounted = time.Now()
	if overtaken != nil {
		p.fetchTopHits(ctx, overtaken, withFields)
	}
}

// topHitsCalls leaves out the shards that can have nothing to say. It returns too the
// remembered facets of those that need only rank their hits again.
func (p *plan) topHitsCalls(ctx context.Context, shards []*shardResult, withFields bool) (calls []call, tallies map[*shardResult]solr.Object) {
	type form struct {
		ceiling     int
		withTallies bool
		emptiedBy   string
	}
	encoded := make(map[form]string, 2)
	encode := func(f form) string {
		if encoded[f] == "" && f.emptiedBy != "" {
			encoded[f] = p.filterAlone(f.emptiedBy, true)
		} else if encoded[f] == "" {
			encoded[f] = p.topHitsParams(withFields, f.withTallies, f.ceiling).Encode()
		}
		return encoded[f]
	}
	phase := topHitsPhase
	if withFields {
		phase = SinglePass
	}
	calls = make([]call, 0, len(shards))
	for _, shard := range shards {
		c := call{shard: shard, phase: phase}
		switch {
		case shard.emptiedBy != "" && !slices.ContainsFunc(tallying, p.uses):
			shard.topHits, shard.replica = topHits{list: &solr.DocumentList{NumFoundExact: true}}, shard.firstChoice()
			continue
		case shard.emptiedBy != "":
			c.params = encode(form{emptiedBy: shard.emptiedBy})
		default:
			printing := p.printing(shard)
			whole := encode(form{ceiling: shard.ceiling, withTallies: true})
			if c.params = shard.runs(whole) + printing; !p.keepsTallies || !p.recall.isRepeatable {
				break
			}
			if known := p.spareTallies(ctx, &c, whole+shard.filter); known != nil {
				if c.params = shard.runs(encode(form{ceiling: shard.ceiling})) + printing; tallies == nil {
					tallies = map[*shardResult]solr.Object{}
				}
				tallies[shard] = known
			}
		}
		calls = append(calls, c)
	}
	return calls, tallies
}

// patience is how long a round waits for a stalled shard when the caller has set
// a time limit and can do without that shard, and otherwise 0. The margin lets a
// shard that kept to the limit deliver what it found.
func (p *plan) patience() time.Duration {
	if !p.tolerant || p.timeAllowed < 0 {
		return 0
	}
	allowed := time.Duration(p.timeAllowed) * time.Millisecond
	return allowed + allowed/10 + 50*time.Millisecond
}

func (p *plan) roundContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if patience := p.patience(); patience > 0 {
		return context.WithTimeout(ctx, patience)
	}
	return ctx, func() {}
}

func (p *plan) readTopHits(reply solr.Object, keys keyFields, withFields bool) (top topHits, err error) {
	top.partial = partialFlag(reply)
	top.partialDetails = solr.Entries(reply.Get("responseHeader")).Get("partialResultsDetails")
	top.reply, top.hasFields = reply, withFields
	if sorts := solr.Entries(reply.Get("sort_values")); len(sorts) > 0 && sorts[0].Name == "_elevate_" {
		return topHits{}, reasonElevation
	}
	if top.list, err = documentsOf(reply); err != nil {
		if top.partial == nil {
			return topHits{}, err
		}
		top.list = &solr.DocumentList{NumFoundExact: true}
	}
	if p.merges() && p.order.needsValues() {
		top.sortValues, err = p.order.readValues(solr.Entries(reply.Get("sort_values")), len(top.list.Docs))
		if err != nil && top.partial != nil {
			return top, nil // It ran out of time before it could say how its hits sort.
		}
		if err != nil {
			return topHits{}, err
		}
	}
	top.hits = make([]hit, len(top.list.Docs))
	for rank, doc := range top.list.Docs {
		if top.hits[rank], err = readHit(doc, keys); err != nil {
			return topHits{}, err
		}
		top.hits[rank].rank = rank
		if withFields {
			p.fields.finish(doc, keys)
			top.hits[rank].doc, top.hits[rank].reply = doc, reply
		}
	}
	top.list.Docs = nil // Lets go of a deep page's worth of keys.
	return top, nil
}

// partialFlag returns a reply's partialResults, or nil if it is whole.
func partialFlag(reply solr.Object) any {
	if partial := solr.Entries(reply.Get("responseHeader")).Get("partialResults"); partial != false {
		return partial
	}
	return nil
}

func documentsOf(reply solr.Object) (*solr.DocumentList, error) {
	if list, found := reply.Get("response").(*solr.DocumentList); found {
		return list, nil
	}
	return nil, errors.New("the reply has no documents section")
}

func readHit(doc *solr.Document, keys keyFields) (h hit, err error) {
	if keys.id.name == "" {
		return h, nil
	}
	id := doc.Fields.Get(keys.id.name)
	if id == nil {
		return h, errors.New("a document came without its uniqueKey, which must be stored or have docValues")
	}
	h.id = solr.Text(id)
	h.version, _ = doc.Fields.Get(keys.version.name).(int64)
	if keys.score.name != "" {
		var scored bool
		if h.score, scored = doc.Fields.Get(keys.score.name).(float32); !scored {
			return h, errors.New("a document came without its score")
		}
	}
	return h, nil
}
