package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
)

// maxWaiting rounds may wait out a node that hangs, when nothing else can answer
// them. More would take up the places of searches that do not need that node.
const maxWaiting = 64

// race is one round under way. A single goroutine takes every decision; those
// of the attempts only call and decode.
type race struct {
	view    *View
	round   place
	handler string
	read    func(call int, reply decoded) error
	calls   []contest

	began time.Time
	ended chan *attempt
	// open counts the calls without a result, and out the attempts under way.
	open, out int
	isWaiting bool
}

// contest is one call, with the attempts that compete to answer it.
type contest struct {
	Call
	place    int
	attempts []*attempt
	isHedged bool

	isSettled bool
	replica   *cluster.Replica
	elapsed   time.Duration
	err       error
}

type attempt struct {
	contest   *contest
	replica   *cluster.Replica
	core      *core
	stopwatch stopwatch
	began     time.Time
	// hasLost means that it was overdue when another attempt answered.
	isOut, isOverdue, hasLost bool
	outcome                   outcome

	// Its own goroutine sets these, before it is sent on ended.
	reply decoded
	err   error
	took  time.Duration
}

func (r *race) run(ctx context.Context) {
	r.began, r.ended, r.open = time.Now(), make(chan *attempt, len(r.calls)), len(r.calls)
	r.view.router.spare.earn(len(r.calls))
	for i := range r.calls {
		c := &r.calls[i]
		switch replicas := c.Target.Replicas; {
		case len(replicas) == 0:
			r.settle(c, nil, ErrNoReplica)
		case len(replicas) > 1 && r.view.standing(replicas[0], 0) >= silent:
			next, _ := r.untried(c) // It has got worse since it answered an earlier phase.
			r.launch(ctx, c, next, asFirst)
		default:
			r.launch(ctx, c, replicas[0], asFirst)
		}
	}
	timer := time.NewTimer(minPatience)
	defer timer.Stop()
	for r.open > 0 {
		select {
		case a := <-r.ended:
			r.receive(ctx, a)
		case <-timer.C:
			r.eachOpen(func(c *contest) { r.review(ctx, c) })
			timer.Reset(min(max(time.Since(r.began)/8, minPatience/4), silentAfter/2))
		case <-ctx.Done():
			r.eachOpen(func(c *contest) { r.abandon(c, ctx.Err()) })
		}
	}
}

// finish sees to it that the attempts which are still out report their outcomes.
func (r *race) finish() {
	if r.isWaiting {
		r.view.router.waiting.Leave(1)
	}
	if r.out == 0 {
		return
	}
	r.read = nil // Lets go of the search.
	go func() {
		for range r.out {
			r.judge(<-r.ended)
		}
	}()
}

func (r *race) eachOpen(do func(*contest)) {
	for i := range r.calls {
		if !r.calls[i].isSettled {
			do(&r.calls[i])
		}
	}
}

func (r *race) settle(c *contest, replica *cluster.Replica, err error) {
	c.isSettled, c.replica, c.elapsed, c.err = true, replica, time.Since(r.began), err
	r.open--
}

func (r *race) abandon(c *contest, why error) {
	replica := c.attempts[len(c.attempts)-1].replica
	r.settle(c, replica, fmt.Errorf("%s: %w", replica.URL, why))
}

// untried returns the best replica that the call has not been to, or nil.
func (r *race) untried(c *contest) (best *cluster.Replica, its standing) {
	its = down
	for _, replica := range c.Target.Replicas {
		if slices.ContainsFunc(c.attempts, func(a *attempt) bool { return a.replica == replica }) {
			continue
		}
		if s := r.view.standing(replica, 0); best == nil || s < its {
			best, its = replica, s
		}
	}
	return best, its
}

func (r *race) launch(ctx context.Context, c *contest, replica *cluster.Replica, cause occasion) {
	a := &attempt{contest: c, replica: replica, core: r.view.router.core(replica), began: time.Now(), outcome: notSent}
	c.attempts = append(c.attempts, a)
	if isHung(replica.Node) && !r.mayWait() {
		a.err = fmt.Errorf("%s: %w", replica.URL, errHung)
		r.retry(ctx, a)
		return
	}
	a.isOut = true
	r.out++
	ctx, a.stopwatch = r.view.start(ctx, step{phase: c.Phase, round: r.round, replica: replica, cause: cause})
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				a.err = fmt.Errorf("%s: panic: %v", replica.URL, cause)
			}
			a.took = time.Since(a.began)
			r.ended <- a
		}()
		growStack(c.place)
		a.reply, a.err = r.view.askCore(ctx, replica, r.handler, c.Params)
	}()
}

// growStack takes at once the stack that a call needs. Growing it step by step
// from deep within the call is a fifteenth of the gateway's work.
//
//go:noinline
func growStack(at int) byte {
	var frame [12 << 10]byte
	return frame[at%len(frame)]
}

func (r *race) mayWait() bool {
	r.isWaiting = r.isWaiting || !r.view.hasWayOut && r.view.router.waiting.Enter(1, maxWaiting)
	return r.isWaiting
}

func (r *race) receive(ctx context.Context, a *attempt) {
	c := a.contest
	a.isOut = false
	r.out--
	if a.err == nil && !c.isSettled {
		if err := r.read(c.place, a.reply); err != nil {
			a.err = fmt.Errorf("%s: %w", a.replica.URL, err)
		}
	}
	r.judge(a)
	switch {
	case c.isSettled:
	case a.outcome == answered:
		r.settle(c, a.replica, nil)
		r.judgeLosers(a)
		if a.stopwatch.cause == asHedge {
			r.view.router.hedgeWins.Add(ctx, 1)
		}
	case a.outcome == rejected:
		r.settle(c, a.replica, a.err)
	default:
		r.retry(ctx, a)
	}
}

// judge tells the core how an attempt ended.
func (r *race) judge(a *attempt) {
	a.outcome, a.reply = outcomeOf(a.err), decoded{}
	a.stopwatch.stopAfter(a.took, a.err)
	a.core.ended(a.outcome, a.isOverdue)
	switch {
	case a.outcome == answered && !a.hasLost:
		a.core.timed(a.contest.Phase, a.began, a.took, false, r.peer(a), r.view.options.WarmUp)
	case a.hasLost && (a.took >= hungAfter || !errors.Is(a.err, context.DeadlineExceeded)):
		a.core.blame(a.outcome)
	}
}

// judgeLosers holds it against the others that the call could be answered.
func (r *race) judgeLosers(winner *attempt) {
	for _, a := range winner.contest.attempts {
		switch {
		case !a.isOut:
			a.core.blame(a.outcome)
		case a.isOverdue:
			a.hasLost = true
			a.core.timed(a.contest.Phase, a.began, 0, true, winner.core, r.view.options.WarmUp)
		}
	}
}

// peer returns the core that would be asked instead, or nil.
func (r *race) peer(a *attempt) *core {
	for _, replica := range a.contest.Target.Replicas {
		if replica != a.replica {
			return r.view.router.core(replica)
		}
	}
	return nil
}

// retry follows a failure with the next replica, or makes it the call's result.
func (r *race) retry(ctx context.Context, failure *attempt) {
	c := failure.contest
	if slices.ContainsFunc(c.attempts, func(a *attempt) bool { return a.isOut }) {
		return
	}
	next, its := r.untried(c)
	deadline, _ := ctx.Deadline()
	switch {
	case next == nil, ctx.Err() != nil, !time.Now().Before(deadline):
	case failure.outcome == notSent:
		r.launch(ctx, c, next, asRetry)
		return
	case r.view.hasRepeats(len(r.calls)) && (failure.outcome != refusedAsBusy || its < busy || r.view.router.spare.spend()):
		r.repeat(ctx, c, next, asRetry)
		return
	}
	// A reply says more than a replica that could not even be reached.
	for _, a := range c.attempts {
		if a.outcome < failure.outcome && a.outcome != notSent || failure.outcome == notSent {
			failure = a
		}
	}
	r.settle(c, failure.replica, failure.err)
}

func (r *race) repeat(ctx context.Context, c *contest, replica *cluster.Replica, cause occasion) {
	r.view.repeats.Add(1)
	r.view.router.recordRepeat(ctx, cause.String())
	r.launch(ctx, c, replica, cause)
}

// review decides what to do about a call that is taking its time.
func (r *race) review(ctx context.Context, c *contest) {
	hope, areOverdue, areHung := down, true, true
	for _, a := range c.attempts {
		if !a.isOut {
			continue
		}
		if !a.isOverdue && time.Since(a.began) >= a.core.patience(a.contest.Phase, r.peer(a)) {
			a.isOverdue = true
			a.core.becameOverdue()
			a.replica.Node.Check()
		}
		hope, areOverdue, areHung = min(hope, r.view.standing(a.replica, 0)), areOverdue && a.isOverdue, areHung && isHung(a.replica.Node)
	}
	isStuck := hope == silent || hope == down && (areOverdue || areHung)
	if !isStuck && !areOverdue {
		return
	}
	switch next, its := r.untried(c); {
	case isStuck && its < hope:
		r.repeat(ctx, c, next, asRetry) // A node that has stopped bears no load, so this adds none.
	case isStuck && hope == down && !r.mayWait():
		r.abandon(c, errHung)
	case its < stalled && !c.isHedged && !r.view.Policy.NoHedging && r.view.hasRepeats(len(r.calls)) && r.view.router.spare.spend():
		c.isHedged = true
		r.repeat(ctx, c, next, asHedge)
	}
}
