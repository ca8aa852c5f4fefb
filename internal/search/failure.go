package search

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// fatalFailure returns the failure, if any, that the search cannot go on from:
// a *solr.Error for the caller, or a Reason to let Solr answer.
func (p *plan) fatalFailure(shards []*shardResult) error {
	var first *shardResult
	for _, shard := range shards {
		if shard.err == nil {
			continue
		}
		if errors.As(shard.err, new(Reason)) {
			return shard.err
		}
		answered, _ := errors.AsType[*solr.Error](shard.err)
		switch {
		case answered != nil && answered.Setting != "":
			return answered
		case answered != nil && p.isForSolrToSay(answered):
			return ReasonShardRefused
		case router.IsCallersFault(shard.err) && p.tolerant && slices.ContainsFunc(shards, hasAnswered):
			// The collections of an alias may have different fields. Solr
			// tolerates some such errors and not others.
			return ReasonShardRefused
		case router.IsCallersFault(shard.err):
			return answered
		case first == nil:
			first = shard
		}
	}
	if first == nil || p.tolerant && slices.ContainsFunc(shards, p.isUsableWhenTolerant) {
		return nil
	}
	if answered, ok := errors.AsType[*solr.Error](first.err); ok && answered.Section == nil && answered.Status == http.StatusInternalServerError {
		return ReasonShardRefused // It failed while writing, and said why in HTML.
	}
	return first.failure()
}

func hasAnswered(shard *shardResult) bool { return shard.err == nil }

func hasFailed(shard *shardResult) bool { return shard.err != nil }

func answering(shards []*shardResult) []*shardResult {
	return slices.DeleteFunc(slices.Clone(shards), hasFailed)
}

// isForSolrToSay picks the errors that Solr gives before any handler runs, in
// words and headers that a shard's reply does not tell: a login is needed, or
// the map is old and the core has gone.
func (p *plan) isForSolrToSay(err *solr.Error) bool {
	switch err.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return true
	case http.StatusNotFound:
		return !p.view.Map.Standalone
	}
	return err.Section == nil && router.IsCallersFault(err)
}

// isUsableWhenTolerant counts a shard that ran out of timeAllowed too, since
// Solr's answer to that is an empty partial result and not an error.
func (p *plan) isUsableWhenTolerant(shard *shardResult) bool {
	return hasAnswered(shard) || p.isOutOfTime(shard.err)
}

func (p *plan) isOutOfTime(err error) bool {
	return p.timeAllowed >= 0 && errors.Is(err, context.DeadlineExceeded)
}

// isOutage leaves out overload, and a time limit that the caller has chosen.
func (p *plan) isOutage(err error) bool { return !router.IsBusy(err) && !p.isOutOfTime(err) }

// failure returns the shard's error as the caller should see it.
func (s *shardResult) failure() *solr.Error {
	var answered *solr.Error
	switch {
	case errors.Is(s.err, router.ErrNoReplica):
		return noReplicaError(s.target)
	case errors.As(s.err, &answered) && (answered.Section != nil || router.IsBusy(answered)):
		return answered
	case errors.Is(s.err, context.DeadlineExceeded):
		return solr.Errorf(http.StatusGatewayTimeout, "no answer in time from %v", s.err)
	}
	return solr.Errorf(http.StatusServiceUnavailable, "no servers hosting shard: %s (%v)", s.target.Name, s.err)
}

func noReplicaError(target router.Target) *solr.Error {
	return solr.Errorf(http.StatusServiceUnavailable, "no active servers hosting shard: %s", target.Name)
}
