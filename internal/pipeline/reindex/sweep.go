package reindex

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// sweep deletes the collections that reindex has made and no alias names, with
// their configsets. Until a build has succeeded it keeps those that were once live.
func (r *run) sweep(ctx context.Context, hasSucceeded bool) error {
	return r.each(ctx, func(s *site, ctx context.Context) error {
		for _, name := range s.family() {
			if err := s.survey(ctx); err != nil {
				return err
			}
			if !s.isSpare(name) {
				continue
			}
			past, err := s.progressOf(ctx, name)
			if err != nil {
				return err
			}
			if past.Phase == phaseDone && !hasSucceeded {
				continue
			}
			r.tell(s, "deleting %s, which no alias names", name)
			if err := errors.Join(r.lock.withdraw(ctx, func(c claim) bool { return c.site == s && c.collection == name }), r.lock.confirm(ctx)); err != nil {
				return err
			}
			if err := s.admin(ctx, solr.Params{"action": {"DELETE"}, "name": {name}}); err != nil {
				return err
			}
		}
		return s.sweepConfigsets(ctx)
	})
}

// isSpare picks a collection that reindex has made, no alias names, and this run does not read.
func (s *site) isSpare(collection string) bool {
	for _, members := range s.aliases {
		if slices.Contains(members, collection) {
			return false
		}
	}
	return s.generated.MatchString(collection) && collection != s.progress.Source
}

func (s *site) sweepConfigsets(ctx context.Context) error {
	names, err := s.znodeNames(ctx, "/configs")
	if err = cmp.Or(err, s.survey(ctx)); err != nil {
		return err
	}
	for _, name := range names {
		if s.generated.MatchString(name) && !slices.Contains(s.collections, name) {
			// Solr refuses to delete one that is in use, and litter does no harm.
			_, _ = s.sendToCluster(ctx, router.Message{Path: "/admin/configs", Query: "action=DELETE&name=" + name})
		}
	}
	return nil
}
