package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

// In an overload every search is slow or fails, and a line for each would add to it.
const (
	linesPerSecond = 5
	lineBurst      = 50
)

// journal gives a request at most one line in the log.
type journal struct {
	log *slog.Logger
	// Each has its own, so that one kind of trouble cannot hide another.
	slow, failed, partial ration
}

// ration bounds the lines of one kind, and counts those that it has held back.
type ration struct {
	limiter *rate.Limiter
	skipped atomic.Int64
}

func newJournal(log *slog.Logger) *journal {
	j := &journal{log: log}
	for _, r := range []*ration{&j.slow, &j.failed, &j.partial} {
		r.limiter = rate.NewLimiter(linesPerSecond, lineBurst)
	}
	return j
}

func (r *ration) take() (skipped int64, isAllowed bool) {
	if !r.limiter.Allow() {
		r.skipped.Add(1)
		return 0, false
	}
	return r.skipped.Swap(0), true
}

func (j *journal) note(ctx context.Context, c *call, answer *reply, took time.Duration) {
	level, message, budget := slog.LevelWarn, "", (*ration)(nil)
	switch limit := c.options.SlowSearch; {
	case answer.isPartial:
		message, budget = "partial answer", &j.partial
	case answer.failure != nil, answer.status >= http.StatusInternalServerError:
		message, budget = "no whole answer", &j.failed
	case limit > 0 && took >= limit && c.kind.onlyReads():
		message, budget = "slow search", &j.slow
	default:
		level, message = slog.LevelDebug, "request"
	}
	if !j.log.Enabled(ctx, level) {
		return
	}
	skipped, isDetailed := int64(0), true
	if budget != nil {
		skipped, isDetailed = budget.take()
	}
	switch {
	case answer.isPartial:
		skipped = 0 // Past its ration it loses only its details.
	case !isDetailed:
		return
	}

	line := summary(ctx, c, answer, took)
	if skipped > 0 {
		line = append(line, slog.Int64("skipped", skipped))
	}
	if isDetailed {
		rounds := c.timeline.Rounds()
		line = append(line, slog.String("query", shownQuery(c.params)),
			slog.Float64("outside_rounds_ms", milliseconds(outside(rounds, took))), slog.Any("rounds", shownRounds(rounds)))
	}
	j.log.LogAttrs(ctx, level, message, line...)
}

func summary(ctx context.Context, c *call, answer *reply, took time.Duration) []slog.Attr {
	line := []slog.Attr{
		slog.String("request_id", c.timeline.ID), slog.String("path", shown(c.path, maxShownName)),
		slog.String("region", answer.header.Get(headerRegion)), slog.Int("status", answer.status),
		slog.String("plan", answer.header.Get(headerPlan)), slog.Float64("took_ms", milliseconds(took)),
	}
	if span := trace.SpanContextFromContext(ctx); span.HasTraceID() {
		line = append(line, slog.String("trace_id", span.TraceID().String()))
	}
	if answer.inexact != "" {
		line = append(line, slog.String("inexact", answer.inexact))
	}
	if answer.failure != nil {
		line = append(line, slog.String("error", shown(answer.failure.Error(), maxShownText)))
	}
	return line
}
