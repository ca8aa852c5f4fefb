package search

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// followUp is a round after the first phase.
type followUp struct {
	plan      *plan
	questions []*question
}

// reader takes a shard's reply, or nil if the shard ran out of time, after which
// it should be asked nothing more. An error is the shard's, or a Reason.
type reader func(reply solr.Object) error

// question is one request of a follow-up round.
type question struct {
	shard *shardResult
	phase string
	// Either params are final, or components are still joining shared.
	params  string
	shared  solr.Params
	joined  []component
	readers []reader
	// refused, if set, takes the place of a failure when the shard cannot parse the request.
	refused func()
	// isPassing means that the reply is not worth remembering.
	isPassing bool
	// answeredBy is set before the readers are called.
	answeredBy *cluster.Replica
}

// recount has a component join the request in which a shard runs the query again
// for no documents. It returns that request's parameters, for the component to add to.
func (f *followUp) recount(shard *shardResult, c component, read reader) solr.Params {
	i := slices.IndexFunc(f.questions, func(q *question) bool { return q.shard == shard && q.shared != nil })
	if i < 0 {
		i, f.questions = len(f.questions), append(f.questions, &question{shard: shard, phase: "refinement", shared: f.plan.countingParams()})
	}
	q := f.questions[i]
	q.joined, q.readers = append(q.joined, c), append(q.readers, read)
	return q.shared
}

// alone sends a shard a request of a component's own, with the shard's statistics
// and its filter for stale copies.
func (f *followUp) alone(shard *shardResult, params solr.Params, read reader) {
	f.questions = append(f.questions, &question{shard: shard, phase: "refinement", params: shard.runs(params.Encode()), readers: []reader{read}})
}

// attempt is alone for a query that the caller did not write, and that may make no sense.
func (f *followUp) attempt(shard *shardResult, params solr.Params, refused func(), read reader) {
	f.alone(shard, params, read)
	f.questions[len(f.questions)-1].refused = refused
}

// countingParams run the query for no documents, with every component still on.
func (p *plan) countingParams() solr.Params {
	params := p.forwarded.Clone()
	p.reset(params, "start", "0")
	params.Set("rows", "0")
	params.Set("fl", p.config.Schema.UniqueKey)
	params.Set("shards.purpose", strconv.Itoa(p.purpose(refining)))
	return params
}

// completePage fetches the page's documents and whatever its sections still need.
// It is complete unless a shard failed, or is among the changed: it no longer has
// a hit at the version that was ranked.
func (p *plan) completePage(ctx context.Context, merged *page, shards []*shardResult) (changed []*shardResult, complete bool, err error) {
	if err := p.mergeSections(merged, shards); err != nil {
		return nil, false, err
	}
	next, err := p.refinements(merged)
	if err != nil {
		return nil, false, err
	}
	documents, fetched := p.newFetch(merged.hits), func() {}
	if documents.remembers {
		documents.recall(ctx)
		// A convoy before the other questions would make two rounds of one.
		if len(next.questions) == 0 {
			fetched = documents.share(ctx)
			defer fetched()
		}
	}
	documents.ask(next, shards)
	for {
		answered := next.run(ctx)
		fetched()
		if !answered || documents.changed != nil {
			return slices.DeleteFunc(documents.changed, hasFailed), false, nil
		}
		if next, err = p.refinements(merged); err != nil || len(next.questions) == 0 {
			return nil, err == nil, err
		}
	}
}

// refinements is a round with what the sections still need.
func (p *plan) refinements(merged *page) (*followUp, error) {
	next := &followUp{plan: p}
	for _, s := range merged.sections {
		if err := s.refine(next); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// run reports whether every shard answered.
func (f *followUp) run(ctx context.Context) (answered bool) {
	if len(f.questions) == 0 {
		return true
	}
	p := f.plan
	calls := make([]call, len(f.questions))
	for i, q := range f.questions {
		if q.shared != nil {
			p.muteUnless(q.shared, func(c component) bool { return slices.Contains(q.joined, c) })
			q.params = p.counts(q.shard, q.shared.Encode())
		}
		calls[i] = call{shard: q.shard, phase: q.phase, params: q.params, isPassing: q.isPassing}
	}
	answered = true
	for i, result := range p.scatter(ctx, calls, checkReply) {
		q, reply, err := f.questions[i], result.Value, result.Err
		q.answeredBy, q.shard.isOvertaken = result.Replica, q.shard.isOvertaken || result.Replica != q.shard.replica
		if solr.StatusOf(err) == http.StatusBadRequest && q.refused != nil {
			q.refused()
			continue
		}
		if partial := partialFlag(reply); partial != nil && q.phase != fieldsPhase {
			q.shard.partial, reply = partial, nil // Counts of some of its documents are no better than none.
		}
		for _, read := range q.readers {
			if err == nil {
				err = read(reply)
			}
		}
		if err != nil && q.shard.err == nil {
			q.shard.topHits, q.shard.replica, q.shard.err, answered = topHits{}, result.Replica, err, false
		}
	}
	return answered
}

func checkReply(reply solr.Object) (solr.Object, error) {
	if _, err := documentsOf(reply); err != nil && partialFlag(reply) == nil {
		return nil, err
	}
	return reply, nil
}
