package audit

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/router"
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

// sendDeletes gives each delete its own _route_. Left to itself, Solr would take
// it to the shard of the id's hash, or to every shard, and so to the winner,
// which may even have the same version. A _route_ parameter would not survive
// being forwarded to a new leader.
func (r *repairer) sendDeletes(ctx context.Context, s *shard, removals ...*removal) error {
	deletes := make([]any, len(removals))
	for i, m := range removals {
		deletes[i] = solr.Object{{Name: "id", Value: m.id}, {Name: versionField, Value: m.stale.Version}, {Name: "_route_", Value: r.routes[s]}}
	}
	return r.update(ctx, s, solr.Entry{Name: "delete", Value: deletes})
}

func (r *repairer) update(ctx context.Context, s *shard, command solr.Entry) error {
	body := jsonwire.Append(nil, solr.Object{command}, jsonwire.Style{})
	_, err := r.call(ctx, s.leader, router.Message{Path: "/update", Query: "wt=json", ContentType: "application/json", Body: string(body)})
	return err
}

func isConflict(err error) bool {
	var refusal *solr.Error
	return errors.As(err, &refusal) && refusal.Status == http.StatusConflict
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
		if err := r.update(ctx, s, solr.Entry{Name: "commit", Value: solr.Object{}}); err != nil {
			return fmt.Errorf("committing the removals: %w", err)
		}
		if !r.view.Map.Standalone {
			break // SolrCloud passes a commit on to the whole collection.
		}
	}
	return nil
}
