package compare

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

const (
	// inFlight is how many requests are compared at once, so that a cluster which
	// slows down gets fewer.
	inFlight = 4
	// maxFailuresInARow ends a run whose Solr or gateway has gone.
	maxFailuresInARow = 5
)

// Options configure a replay.
type Options struct {
	Solr    *router.Router
	Gateway transport.Client
	// CheckRead says why a GET is not known to be a read. Nothing that it refuses
	// is sent anywhere.
	CheckRead func(ctx context.Context, path, query string) error
	// Authorization is the caller's header, or "".
	Authorization string
	// Rate caps the requests a second to each side.
	Rate float64
	// Max is how many reads to replay. 0 is all.
	Max int
	// Timeout bounds each request.
	Timeout time.Duration
}

// outcome is what became of a line. err ends the run unless the verdict is failed.
type outcome struct {
	place
	skip skip
	// detail may say more about a skip.
	detail string
	trial  trial
	err    error
}

// Run replays the log into the report, in the log's order.
func Run(ctx context.Context, log *Log, options Options, report *Report) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// Nobody waits for the reader, which standard input may block for good.
	pending := make(chan chan outcome, inFlight-1)
	go options.start(ctx, log, pending)

	report.begin(log)
	failures := 0
	for {
		o, more := next(ctx, pending)
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted")
		case !more:
			return report.summary.check()
		case o.err != nil && o.trial.verdict != failed:
			return o.err
		case o.err != nil:
			failures++
		case o.skip == "":
			failures = 0
		}
		if err := report.add(o); err != nil {
			return err
		}
		if failures == maxFailuresInARow {
			return fmt.Errorf("%d requests in a row got no answer: %w", failures, o.err)
		}
	}
}

func next(ctx context.Context, pending <-chan chan outcome) (o outcome, more bool) {
	var result chan outcome
	select {
	case result, more = <-pending:
	case <-ctx.Done():
	}
	if more {
		o = <-result
	}
	return o, more
}

// start begins each line's work as the queue has room for it.
func (o *Options) start(ctx context.Context, log *Log, pending chan<- chan outcome) {
	defer close(pending)
	j := judge{Options: o, pace: rate.NewLimiter(rate.Limit(o.Rate), 1)}
	reads := 0
	for e, err := range log.entries() {
		result := make(chan outcome, 1)
		select {
		case pending <- result:
		case <-ctx.Done():
			return
		}
		if err != nil || e.skip != "" {
			result <- outcome{place: e.place, skip: e.skip, err: err}
			continue
		}
		j.now = strconv.FormatInt(time.Now().UnixMilli(), 10)
		if refusal := j.checkRead(ctx, e.request); refusal != nil {
			result <- outcome{place: e.place, skip: skipNotRead, detail: e.path + ": " + refusal.Error()}
			continue
		}
		if j.leavesCoreOpen(ctx, e.request) {
			result <- outcome{place: e.place, skip: skipAnyCore}
			continue
		}
		reads++
		go j.replay(ctx, e, reads%2 == 0, result)
		if reads == o.Max {
			return
		}
	}
}

func (j judge) replay(ctx context.Context, e entry, gatewayFirst bool, result chan<- outcome) {
	o := outcome{place: e.place}
	o.trial, o.err = j.judge(ctx, e.request, gatewayFirst)
	switch {
	case o.err == nil:
	case errors.Is(o.err, errTooLarge):
		o = outcome{place: e.place, skip: skipTooLarge}
	case !errors.Is(o.err, ErrLogin) && !errors.Is(o.err, errNotGateway):
		o.trial = trial{request: e.request, verdict: failed}
	}
	result <- o
}
