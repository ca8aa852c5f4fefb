package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/solr"
)

// delete sends the shard's leader a delete for each stale copy. A copy that has
// been written since is left alone by Solr, and is no error.
func (r *repairer) delete(ctx context.Context, s *shard, removals []*removal) error {
	if _, isKnown := r.routes[s]; !isKnown {
		route, err := s.UpdateRoute()
		if err != nil {
			return err
		}
		r.routes[s] = route
		if err := r.checkGuard(ctx, s, *removals[0]); err != nil {
			return err
		}
	}
	if err := r.sendDeletes(ctx, s, removals...); !isConflict(err) {
		return err
	}
	// Solr stops at the first conflict. Those before it now conflict too.
	for _, m := range removals {
		if err := r.sendDeletes(ctx, s, m); err != nil && !isConflict(err) {
			return err
		}
	}
	return nil
}

// checkGuard makes sure that the shard heeds a delete's version, which one
// without an update log does not. The trial is on a copy that is saved and due
// to go anyway.
func (r *repairer) checkGuard(ctx context.Context, s *shard, trial removal) error {
	trial.stale.Version-- // Versions only grow, so no write can match it.
	if err := r.sendDeletes(ctx, s, &trial); err != nil {
		if isConflict(err) {
			return nil
		}
		return err
	}
	// A tolerant update chain answers a conflict with 200.
	latest, err := r.latest(ctx, s.leader, []string{trial.id})
	if err == nil && latest.of(trial.id) == absent {
		return errors.New("the update handler ignores a delete's _version_, so a repair is not safe")
	}
	return err
}

// sendDeletes cannot reach a winner, which is on another shard.
func (r *repairer) sendDeletes(ctx context.Context, s *shard, removals ...*removal) error {
	deletes := make([]any, len(removals))
	for i, m := range removals {
		deletes[i] = direct.GuardedDelete(m.id, m.stale.Version, r.routes[s])
	}
	return r.calls.Post(ctx, s.leader.Replica, "/update", solr.Entry{Name: "delete", Value: deletes})
}

// commit makes the removals visible.
func (r *repairer) commit(ctx context.Context) error {
	if r.summary.Repair.Removed == 0 {
		return nil
	}
	if !r.Commit {
		r.summary.note("Searches see the removed copies until the next commit.")
		return nil
	}
	for s := range r.routes {
		if err := r.calls.Post(ctx, s.leader.Replica, "/update", solr.Entry{Name: "commit", Value: solr.Object{}}); err != nil {
			return fmt.Errorf("committing the removals: %w", err)
		}
		if !r.view.Map.Standalone {
			break // SolrCloud passes a commit on to the whole collection.
		}
	}
	return nil
}

func isConflict(err error) bool { return solr.StatusOf(err) == http.StatusConflict }
