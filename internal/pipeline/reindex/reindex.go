// Package reindex builds a new collection beside the one that an alias names,
// and swaps it in without losing a write.
//
// Every build is a new collection with a new configset, so nothing is ever
// emptied. Until it has passed its checks no alias names it, and a run that
// dies leaves only litter. From the first alias call on, the progress in the
// collection's properties is enough for another run to finish the swap.
package reindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/pipeline/records"
	"github.com/solrgate/solrgate/internal/terminal"
	"github.com/solrgate/solrgate/router"
)

// Action is what a run is for.
type Action int

const (
	// Reindex builds a shadow and swaps it in.
	Reindex Action = iota
	// Build stops short of the swap.
	Build
	// Swap swaps in what Build has left.
	Swap
	// Rollback swaps the shadow back in, as it is.
	Rollback
)

// Region is one cluster that has the alias, or is to have it.
type Region struct {
	Name   string
	Router *router.Router
}

// Options describe a run.
type Options struct {
	Action Action
	DryRun bool
	Alias  string

	// From is "snapshot", a file, or a collection or alias.
	From string
	// Snapshot is the store's path or URL.
	Snapshot string
	File     records.Options
	// NewestBy ranks the copies of an id in a source collection, and DropFields
	// are left out of its documents.
	NewestBy   string
	DropFields []string

	// DiscardWrites swaps even if the live collection has taken writes that the
	// source lacks, and so needs no answer from it.
	DiscardWrites bool

	Layout Layout
	// Rate is in documents a second, or 0 for no limit.
	Rate  int
	Batch int

	MinDocuments int64
	// Checks must each find a document. They and the Warmers run on every replica.
	Checks, Warmers []string
	// Settle is how long Solr's nodes and gateways may take to see an alias move.
	Settle time.Duration

	Out io.Writer
	// Progress gets a bar, unless it is nil.
	Progress io.Writer
}

var aliasName = regexp.MustCompile(`^[\w.][\w.-]*$`)

type run struct {
	Options
	sites   []*site
	lock    *lock
	limiter *rate.Limiter
	// warnings counts what was done but needs a look.
	warnings int
}

// Run reports whether all went well. If not, and there is no error, the swap is
// done but has left a warning.
func Run(ctx context.Context, regions []Region, options Options) (isClean bool, err error) {
	if !aliasName.MatchString(options.Alias) || strings.HasSuffix(options.Alias, pipeline.ShadowSuffix) {
		return false, fmt.Errorf("--alias takes letters, digits, dots, underscores and hyphens, and must not end in %s", pipeline.ShadowSuffix)
	}
	r := &run{Options: options, limiter: rate.NewLimiter(rate.Inf, 0)}
	if r.Rate > 0 {
		r.Batch = min(r.Batch, max(1, r.Rate/10))
		r.limiter = rate.NewLimiter(rate.Limit(r.Rate), r.Batch)
	}
	for _, region := range regions {
		r.sites = append(r.sites, newSite(ctx, region, r.Alias))
	}
	if err := r.each(ctx, (*site).survey); err != nil {
		return false, err
	}
	if r.DryRun {
		return true, r.tellPlan(ctx)
	}
	if r.lock, ctx, err = acquire(ctx, r.sites, r.say); err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, r.lock.release(ctx)) }()
	if err = r.act(ctx); err != nil && ctx.Err() != nil {
		err = fmt.Errorf("stopped, and can be run again: %w", context.Cause(ctx))
	}
	return r.warnings == 0, err
}

func (r *run) act(ctx context.Context) error {
	if isDone, err := r.finishInterrupted(ctx); isDone || err != nil {
		return err
	}
	switch r.Action {
	case Rollback:
		return r.rollback(ctx)
	case Swap:
		return r.swapBuilt(ctx)
	case Reindex, Build:
	}
	for _, s := range r.sites {
		s.progress = progress{}
	}
	from, err := r.openSource(ctx)
	if err != nil {
		return err
	}
	defer from.close()
	if err := r.build(ctx, from); err != nil {
		return err
	}
	if r.Action == Build {
		r.say("%s is as it was. --swap puts %s in its place.", r.Alias, r.sites[0].progress.Next)
		return r.sweep(ctx, true)
	}
	return r.swap(ctx, from.hold)
}

// build ends with the shadow alias on a collection that has passed its checks.
func (r *run) build(ctx context.Context, from source) error {
	if err := r.fill(ctx, from); err != nil {
		return err
	}
	// The slow part of catching up comes before writers are sent to the shadow.
	err := r.each(ctx, func(s *site, ctx context.Context) error {
		if err := r.check(ctx, s); err != nil {
			return fmt.Errorf("%s has failed a check, and no alias was moved: %w", s.progress.Next, err)
		}
		return r.catchUp(ctx, s, everything)
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(from.hold(ctx), r.lock.confirm(ctx)); err != nil {
		return err
	}
	if err := r.each(ctx, func(s *site, ctx context.Context) error { return s.pointShadow(ctx, s.progress.Next) }); err != nil {
		return err
	}
	if err := cmp.Or(pipeline.Sleep(ctx, r.Settle), from.hold(ctx)); err != nil {
		return err
	}
	return saveAll(ctx, r.sites, phaseReady)
}

// fill creates and loads the new collection in every region.
func (r *run) fill(ctx context.Context, from source) (err error) {
	if err := r.sweep(ctx, false); err != nil {
		return err
	}
	name := newName(r.Alias)
	for _, s := range r.sites {
		s.progress.Run, s.progress.Request, s.progress.Next, s.progress.Previous = name, r.request(), name, s.live
		if err := s.in(from.begin(ctx, s)); err != nil {
			return err
		}
	}
	for _, s := range r.sites {
		restore, createErr := r.create(ctx, s)
		if createErr != nil {
			return s.in(createErr)
		}
		defer func() { err = errors.Join(err, s.in(restore(context.WithoutCancel(ctx)))) }()
		if err := r.lock.extend(ctx, s, name); err != nil {
			return err
		}
		if err := s.save(ctx, phaseLoading); err != nil {
			return s.in(err)
		}
	}
	if err := from.load(ctx); err != nil {
		return err
	}
	return r.each(ctx, func(s *site, ctx context.Context) error { return s.commit(ctx, name) })
}

// each does one step in every region, and stops at the first failure.
func (r *run) each(ctx context.Context, step func(*site, context.Context) error) error {
	for _, s := range r.sites {
		if err := step(s, ctx); err != nil {
			return s.in(err)
		}
	}
	return nil
}

func (r *run) say(format string, args ...any) {
	fmt.Fprintln(r.Out, terminal.Line(fmt.Sprintf(format, args...)))
}

func (r *run) tell(s *site, format string, args ...any) {
	r.say("%s: %s", s.Name, fmt.Sprintf(format, args...))
}

func (r *run) warn(s *site, format string, args ...any) {
	r.warnings++
	r.tell(s, "WARNING: "+format, args...)
}

// bar returns a function that moves a progress bar, and one that removes it.
func (r *run) bar(name string, total int64) (set func(int64), end func()) {
	if r.Progress == nil || total == 0 {
		return func(int64) {}, func() {}
	}
	bar := terminal.NewBar(r.Progress, name, total)
	// A bar that cannot be drawn is no reason to stop.
	return func(done int64) { _ = bar.Set64(min(done, total)) }, func() { _ = bar.Finish() }
}

// some lists the first few of many.
func some(items []string) string { return terminal.List(items, 20) }
