package reindex

import (
	"cmp"
	"context"

	"github.com/solrgate/solrgate/internal/pipeline"
)

// tellPlan says what a run would do, and changes nothing.
func (r *run) tellPlan(ctx context.Context) error {
	rivals, err := (&lock{sites: r.sites}).rivals(ctx)
	if err != nil {
		return err
	}
	for _, value := range rivals {
		r.say("A run holds the lock, or died with it: %s", value)
		break
	}
	unfinished, err := r.interrupted(ctx)
	if err != nil {
		return err
	}
	for _, s := range unfinished {
		r.tell(s, "would first finish the interrupted swap to %s", s.progress.Next)
		s.progress = progress{}
	}
	var from source
	if r.Action == Reindex || r.Action == Build {
		if from, err = r.openSource(ctx); err != nil {
			return err
		}
		defer from.close()
	}
	err = r.each(ctx, func(s *site, ctx context.Context) error {
		r.tell(s, "%s is %s, and %[1]s%[3]s is %[4]s", s.alias, cmp.Or(s.live, "not there"), pipeline.ShadowSuffix, cmp.Or(s.shadow, "not there"))
		if from != nil {
			return r.tellBuild(ctx, s, from)
		}
		return r.tellSwap(ctx, s)
	})
	if err == nil {
		r.say("Nothing was changed.")
	}
	return err
}

func (r *run) tellSwap(ctx context.Context, s *site) (err error) {
	next := s.shadow
	if r.Action == Rollback {
		next, err = s.findPrevious(ctx)
	} else {
		err = s.findBuilt(ctx)
	}
	if err == nil && next == "" {
		r.tell(s, "there is nothing to roll back to")
	} else if err == nil {
		r.tell(s, "would point %s at %s", s.alias, next)
	}
	return err
}

func (r *run) tellBuild(ctx context.Context, s *site, from source) error {
	s.progress.Previous = s.live
	params, files, err := r.design(ctx, s)
	if err != nil {
		return err
	}
	r.tell(s, "would create %s_TIME (%s), with a configset of its own of %d files", s.alias, describe(params), len(files))
	r.tell(s, "would %s", from)
	r.tell(s, "would check its count, its replicas and %d queries, and point %s%s at it", len(r.Checks), s.alias, pipeline.ShadowSuffix)
	if r.Action == Reindex {
		r.tell(s, "would swap the two aliases")
	}
	delete(s.aliases, s.alias+pipeline.ShadowSuffix)
	for _, name := range s.family() {
		if s.isSpare(name) {
			r.tell(s, "would delete %s", name)
		}
	}
	return nil
}
