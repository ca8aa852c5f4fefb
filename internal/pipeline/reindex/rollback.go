package reindex

import (
	"context"
	"errors"
	"slices"

	"github.com/solrgate/solrgate/internal/pipeline"
)

// rollbackRequest is a rollback's progress.Request.
const rollbackRequest = "rollback"

// rollback copies nothing, so that it cannot spoil the last good collection.
func (r *run) rollback(ctx context.Context) error {
	var sites []*site
	id := newName(r.Alias)
	err := r.each(ctx, func(s *site, ctx context.Context) error {
		previous, err := s.findPrevious(ctx)
		if previous == "" {
			if err == nil {
				r.tell(s, "%s%s names no collection that has been live", s.alias, pipeline.ShadowSuffix)
			}
			return err
		}
		sites, s.progress = append(sites, s), progress{Run: id, Request: r.request(), Next: previous, Previous: s.live}
		// A shard that is down would fail searches. A replica would not.
		_, err = s.open(ctx, previous)
		return err
	})
	if err != nil {
		return err
	}
	if len(sites) == 0 {
		return errors.New("there is nothing to roll back to; a build left by --no-swap is swapped in by --swap")
	}
	if err := saveAll(ctx, sites, phaseReady); err != nil {
		return err
	}
	if err := r.swapSites(ctx, sites, recent); err != nil {
		return err
	}
	r.say("Nothing was copied: what was written since the last swap is there only if it went to both aliases.")
	return nil
}

// findPrevious returns the collection that was live before, or "".
func (s *site) findPrevious(ctx context.Context) (string, error) {
	if (s.shadow == "" || s.shadow == s.live) && slices.Contains(s.collections, s.alias) && !s.hides(s.live) {
		return s.alias, nil
	}
	if s.shadow == "" || s.shadow == s.live || s.live == "" {
		return "", nil
	}
	p, err := s.progressOf(ctx, s.shadow)
	if wasLive := p.Phase == "" || p.Phase == phaseDone || p.Request == rollbackRequest; !wasLive {
		return "", err
	}
	return s.shadow, err
}
