// Package proxy is the gateway's HTTP edge: the listener, the table of paths,
// health, and the pass-through to Solr.
package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/internal/update"
	"github.com/solrgate/solrgate/router"
)

// Options configure a Gateway.
type Options struct {
	Regions router.Regions
	// Searchers has one for each region, by its name.
	Searchers map[string]*search.Searcher
	// Timeout bounds a search, and the wait for a delegated one to begin.
	Timeout time.Duration
	// SlowSearch is the time from which a search is logged, or 0.
	SlowSearch time.Duration
	// SessionHeader and SessionCookie, if set, identify a session.
	SessionHeader, SessionCookie string
	// HealthCollections must all be whole for /health to pass: at home or, with
	// HealthAnywhere, in any region.
	HealthCollections []string
	HealthAnywhere    bool
	// DrainDelay is how long requests are still taken after /readyz has begun
	// to fail.
	DrainDelay time.Duration
	// ReadOnly lets only what is known to be a read through.
	ReadOnly bool
	// WritesUndecided refuses writes, since nobody has said which regions get them.
	WritesUndecided bool
	Writes          update.Options
	// WriteRate is in bytes a second, and nil for no limit.
	WriteRate *rate.Limiter
	Limits    Limits
	// TLS is nil for cleartext.
	TLS *tls.Config
}

// Gateway answers HTTP requests.
type Gateway struct {
	options   atomic.Pointer[Options]
	log       *slog.Logger
	telemetry *telemetry
	journal   *journal
	admission admission
	draining  atomic.Bool
}

// New returns a gateway in front of the regions.
func New(options Options, log *slog.Logger) (*Gateway, error) {
	t, err := newTelemetry()
	if err != nil {
		return nil, fmt.Errorf("gateway metrics: %w", err)
	}
	g := &Gateway{log: log, telemetry: t, journal: newJournal(log)}
	g.Configure(options)
	if err := g.observe(); err != nil {
		return nil, fmt.Errorf("gateway metrics: %w", err)
	}
	return g, nil
}

// Configure sets the options for later requests and connections. Limits.URL
// cannot be raised once Serve has begun.
func (g *Gateway) Configure(options Options) { g.options.Store(&options) }

func (g *Gateway) handle(ctx context.Context, r *request) *reply {
	return g.handleUnder(ctx, r, g.options.Load())
}

// handleUnder is the table of paths.
func (g *Gateway) handleUnder(ctx context.Context, r *request, options *Options) (answer *reply) {
	defer func() { answer.adviseRetry() }()
	defer g.survivePanic(r, &answer)
	switch {
	case isForSolr(r.path):
		return g.handleSolr(ctx, r, options)
	case r.path == "/health":
		return g.health(r)
	case r.path == "/readyz":
		return g.ready()
	case r.path == "/livez":
		return textReply(http.StatusOK, "ok")
	}
	return errorReply(nil, solr.Errorf(http.StatusNotFound, "no such path: Solr is under %s/", transport.Prefix))
}

// survivePanic must itself be deferred.
func (g *Gateway) survivePanic(r *request, answer **reply) {
	cause := recover()
	if cause == nil {
		return
	}
	id := cmp.Or(r.timeline, &router.Timeline{}).ID
	g.log.Error("panic", "request_id", id, "path", shown(r.path, maxShownName), "cause", cause, "stack", string(debug.Stack()))
	*answer = errorReply(nil, solr.Errorf(http.StatusInternalServerError, "internal error in solrgate"))
}
