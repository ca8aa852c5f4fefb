// Package proxy is the gateway's HTTP edge: the listener, the table of paths,
// health, and the pass-through to Solr.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

// Options configure a Gateway.
type Options struct {
	// Timeout bounds a search, and the wait for a delegated one to begin.
	Timeout time.Duration
	// SessionHeader and SessionCookie, if set, identify a session.
	SessionHeader, SessionCookie string
	// HealthCollections must all be whole for /health to pass.
	HealthCollections []string
	// DrainDelay is how long requests are still taken after /readyz has begun
	// to fail.
	DrainDelay time.Duration
	Log        *slog.Logger
}

// Gateway answers HTTP requests.
type Gateway struct {
	options   Options
	router    *router.Router
	searcher  *search.Searcher
	telemetry *telemetry
	draining  atomic.Bool
}

// New returns a gateway in front of the router's cluster.
func New(r *router.Router, searcher *search.Searcher, options Options) (*Gateway, error) {
	t, err := newTelemetry()
	if err != nil {
		return nil, fmt.Errorf("gateway metrics: %w", err)
	}
	return &Gateway{options: options, router: r, searcher: searcher, telemetry: t}, nil
}

// handle is the table of paths.
func (g *Gateway) handle(ctx context.Context, r *request) (answer *reply) {
	defer func() {
		if cause := recover(); cause != nil {
			g.options.Log.Error("panic", "path", r.path, "cause", cause, "stack", string(debug.Stack()))
			answer = errorReply(nil, solr.Errorf(http.StatusInternalServerError, "internal error in solrgate"))
		}
	}()
	switch {
	case isBelow(r.path, transport.Prefix), isV2(r.path), r.path == "/":
		ctx, span := g.telemetry.start(ctx, r)
		answer = g.handleSolr(ctx, r)
		g.telemetry.finish(ctx, span, r, answer)
		return answer
	case r.path == "/health":
		return g.health(r)
	case r.path == "/readyz":
		return g.ready()
	case r.path == "/livez":
		return textReply(http.StatusOK, "ok")
	}
	return errorReply(nil, solr.Errorf(http.StatusNotFound, "no such path: Solr is under %s/", transport.Prefix))
}

func isV2(path string) bool { return isBelow(path, "/api") || isBelow(path, "/v2") }

func isBelow(path, root string) bool {
	rest, found := strings.CutPrefix(path, root)
	return found && (rest == "" || rest[0] == '/')
}

// call is a request to Solr on its way through the gateway.
type call struct {
	*request
	view *router.View
	// name and handler are the parts of /solr/NAME/HANDLER. name is a list of
	// collections, aliases or cores, and empty for a path that has none.
	name, handler string
	// params are those of the URL and, for a read, of the body.
	params solr.Params
	// isRead means that the request may be sent twice, and that its whole body
	// is in buffered. GET does not mean that: Solr takes commits and admin
	// actions by GET.
	isRead   bool
	buffered string
}

func (g *Gateway) handleSolr(ctx context.Context, r *request) *reply {
	c := &call{request: r, params: solr.Params{}}
	queryErr := c.params.ParseQuery(r.query)
	c.name, c.handler = splitPath(r.path)
	c.view = g.router.View(ctx, c.name, c.params, router.Caller{Authorization: r.header.Get("Authorization"), Session: g.session(r)})

	answer := g.dispatch(ctx, c, queryErr)
	if answer.plan == "" && c.isRead {
		answer.plan = search.TwoPhase
	}
	if answer.plan != "" {
		answer.header.Set(headerPlan, strings.TrimSuffix(answer.plan+": "+answer.reason, ": "))
	}
	answer.header.Set(headerRegion, c.view.Region)
	if len(c.view.Collections) > 0 {
		answer.collection = c.view.Collections[0].Name
	}
	return answer
}

func (g *Gateway) dispatch(ctx context.Context, c *call, paramsErr error) *reply {
	c.isRead = isSearchMethod(c.method) && !isBelow(c.handler, "/update") && (c.handler == "/get" || search.Handles(ctx, c.view, c.handler))
	if c.isRead {
		if refusal := c.bufferBody(); refusal != nil {
			return errorReply(c.params, refusal)
		}
		paramsErr = errors.Join(paramsErr, c.readBodyParams())
	}
	switch refusal := c.view.CheckShards(c.params); {
	case refusal != nil:
		return errorReply(c.params, refusal)
	case !c.isRead:
		return g.delegate(ctx, c, g.unplanned(ctx, c, search.ReasonHandler, c.params))
	case paramsErr != nil:
		return g.delegate(ctx, c, g.unplanned(ctx, c, search.ReasonUnparsed, nil))
	}
	return g.search(ctx, c)
}

func isSearchMethod(method string) bool {
	return method == http.MethodGet || method == http.MethodPost || method == http.MethodHead
}

// splitPath takes /solr/NAME/HANDLER apart. Solr's node-wide paths and the
// admin UI's files have no name.
func splitPath(escaped string) (name, handler string) {
	path, err := url.PathUnescape(escaped)
	rest, isSolr := strings.CutPrefix(path, transport.Prefix+"/")
	if err != nil || !isSolr {
		return "", ""
	}
	name, handler, _ = strings.Cut(rest, "/")
	switch name {
	case "admin", "css", "img", "js", "libs", "partials", "ui", "____v2":
		handler = ""
	}
	if handler == "" {
		return "", ""
	}
	return name, "/" + strings.TrimSuffix(handler, "/")
}

func (g *Gateway) session(r *request) string {
	if name := g.options.SessionHeader; name != "" {
		if session := r.header.Get(name); session != "" {
			return session
		}
	}
	if name := g.options.SessionCookie; name != "" {
		cookies := http.Request{Header: http.Header{"Cookie": r.header.Clone()["Cookie"]}}
		if cookie, err := cookies.Cookie(name); err == nil {
			return cookie.Value
		}
	}
	return ""
}
