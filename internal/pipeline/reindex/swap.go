package reindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/pipeline"
)

// request identifies the command, and the file that it read.
func (r *run) request() string {
	if r.Action == Rollback {
		return rollbackRequest
	}
	text := fmt.Sprint(r.From, r.Layout, r.File, r.NewestBy, r.DropFields)
	if info, err := os.Stat(strings.TrimPrefix(r.From, "file:")); err == nil {
		text += fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	}
	return fmt.Sprintf("%016x", xxhash.Sum64String(text))
}

func noHold(context.Context) error { return nil }

// swap puts each site's Next in the place of its Previous. hold confirms that
// the source is still as it was loaded.
func (r *run) swap(ctx context.Context, hold func(context.Context) error) error {
	// No region moves unless all are ready to.
	if err := r.each(ctx, func(s *site, ctx context.Context) error { return r.catchUp(ctx, s, everything) }); err != nil {
		return err
	}
	if err := hold(ctx); err != nil {
		return err
	}
	return r.swapSites(ctx, r.sites, recent)
}

// swapSites can be repeated from any point. last is the reach of the pass that
// comes just before an alias moves.
func (r *run) swapSites(ctx context.Context, sites []*site, last reach) error {
	for i, s := range sites {
		err := r.swapSite(ctx, s, last)
		if errors.Is(err, errLiveChanged) {
			// No later run could do better with this build.
			err = errors.Join(err, saveAll(ctx, sites[:i], phaseDone), saveAll(ctx, sites[i:], phaseAbandoned))
		}
		if err != nil {
			return s.in(err)
		}
	}
	// Until now a run that dies is found out, however many regions it has swapped.
	if err := saveAll(ctx, sites, phaseDone); err != nil || r.Action == Rollback {
		return err
	}
	return r.sweep(ctx, true)
}

func saveAll(ctx context.Context, sites []*site, reached phase) error {
	for _, s := range sites {
		if err := s.save(ctx, reached); err != nil {
			return s.in(err)
		}
	}
	return nil
}

func (r *run) swapSite(ctx context.Context, s *site, last reach) error {
	p := &s.progress
	if err := cmp.Or(r.lock.extend(ctx, s, p.Next), s.survey(ctx)); err != nil {
		return err
	}
	if s.live != p.Next {
		if err := r.moveLive(ctx, s, last); err != nil {
			return err
		}
	}
	r.tell(s, "%s is now %s", s.alias, p.Next)
	// What is written to both from here on must not pass for a change.
	if p.Fingerprint != "" && s.shadow != p.Previous {
		if err := pipeline.Sleep(ctx, r.Settle); err != nil {
			return err
		}
		if err := s.checkUnchanged(ctx); errors.Is(err, errLiveChanged) {
			r.warn(s, "%s was written to during the swap, and %s may lack those writes; send them again, or use --rollback", p.Previous, p.Next)
		} else if err != nil {
			return err
		}
	}
	if err := r.lock.confirm(ctx); err != nil {
		return err
	}
	if err := s.pointShadow(ctx, p.Previous); err != nil {
		return err
	}
	if s.hides(p.Previous) {
		r.tell(s, "the alias hides the old collection %s, which is kept for --rollback and gets no more writes", p.Previous)
	} else if p.Previous != "" {
		r.tell(s, "%s%s is now %s", s.alias, pipeline.ShadowSuffix, p.Previous)
	}
	if err := pipeline.Sleep(ctx, r.Settle); err != nil || p.Source == "" {
		return err
	}
	return r.carryLate(ctx, s)
}

func (r *run) moveLive(ctx context.Context, s *site, last reach) (err error) {
	p := &s.progress
	if s.live != p.Previous {
		return fmt.Errorf("%w: someone has pointed %s at %q", errLiveChanged, s.alias, s.live)
	}
	if err := r.catchUp(ctx, s, last); err != nil {
		return err
	}
	if p.Source != "" {
		if p.Own, err = s.lastVersions(ctx, p.Next); err != nil {
			return err
		}
	}
	if err := s.save(ctx, phaseSwapping); err != nil {
		return err
	}
	// Once it is hidden, its properties cannot be set.
	if err := r.lock.withdraw(ctx, func(c claim) bool { return c.site == s && s.hides(c.collection) }); err != nil {
		return err
	}
	if err := r.lock.confirm(ctx); err != nil {
		return err
	}
	return s.pointLive(ctx, p.Next)
}

// interrupted returns the sites that have a swap to finish, with its progress.
func (r *run) interrupted(ctx context.Context) (sites []*site, err error) {
	var decided []progress
	found := map[*site][]progress{}
	for _, s := range r.sites {
		for _, name := range s.family() {
			p, err := s.progressOf(ctx, name)
			if err != nil {
				return nil, s.in(err)
			}
			if found[s] = append(found[s], p); p.Phase == phaseSwapping {
				decided = append(decided, p)
			}
		}
	}
	for _, s := range r.sites {
		for _, p := range found[s] {
			isDecided := slices.ContainsFunc(decided, func(d progress) bool { return d.Run == p.Run })
			if isDecided && (p.Phase == phaseSwapping || p.Phase == phaseReady) {
				sites, s.progress = append(sites, s), p
				break
			}
		}
	}
	return sites, nil
}

// finishInterrupted reports whether that was all that this run was asked for.
func (r *run) finishInterrupted(ctx context.Context) (isDone bool, err error) {
	sites, err := r.interrupted(ctx)
	if len(sites) == 0 {
		return false, err
	}
	r.say("Finishing the swap that an earlier run began.")
	request := sites[0].progress.Request
	for _, s := range sites {
		// A broken collection must not stand in the way of a rollback.
		if p := &s.progress; r.Action == Rollback && r.DiscardWrites {
			p.Source, p.Fingerprint = "", ""
		} else if p.Source != "" && !slices.Contains(s.collections, p.Source) {
			r.warn(s, "%s has been deleted, with any writes that had not been carried over", p.Source)
			p.Source = ""
		}
		if !slices.Contains(s.collections, s.progress.Previous) {
			s.progress.Fingerprint = ""
		}
	}
	if err = r.swapSites(ctx, sites, everything); errors.Is(err, errLiveChanged) {
		r.say("That swap is given up: %v", err)
		return false, nil
	}
	return request == r.request() && r.Action != Build || r.Action == Swap && request != rollbackRequest, err
}

// swapBuilt swaps in what a run with --no-swap has left.
func (r *run) swapBuilt(ctx context.Context) error {
	err := r.each(ctx, func(s *site, ctx context.Context) error {
		if err := s.findBuilt(ctx); err != nil {
			return err
		}
		if p := &s.progress; r.DiscardWrites {
			p.Fingerprint = ""
		} else if p.Previous != "" && p.Fingerprint == "" && p.Source != p.Previous {
			r.tell(s, "writes to %s since the build are not checked: %s has those that went to both aliases, as the feed's do", p.Previous, p.Next)
		}
		return r.checkServing(ctx, s)
	})
	if err != nil {
		return err
	}
	return r.swap(ctx, noHold)
}

func (s *site) findBuilt(ctx context.Context) (err error) {
	if s.shadow != "" {
		s.progress, err = s.progressOf(ctx, s.shadow)
	}
	if err == nil && (s.progress.Phase != phaseReady || s.progress.Request == rollbackRequest || s.progress.Previous != s.live) {
		err = errors.New("no finished build is waiting; make one with --from and --no-swap")
	}
	return err
}
