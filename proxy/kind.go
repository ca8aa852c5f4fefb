package proxy

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/stream"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

// kind is what a request does, as far as its method and path tell. GET does not
// mean a read: Solr takes commits and admin actions by GET.
type kind int

const (
	// changing is all that is not on the lists below.
	changing kind = iota
	// inspecting looks at a node, a core or a config of the home region.
	inspecting
	// searching may be answered natively, and lookingUp is always Solr's to answer.
	searching
	lookingUp
	// streaming may run for hours.
	streaming
)

// onlyReads holds unless the parameters say otherwise; see writesBy.
func (k kind) onlyReads() bool { return k >= searching }

func (c *call) kindIn(ctx context.Context, view *router.View) kind {
	switch {
	case !c.isGet() && c.method != http.MethodPost, isBelow(c.handler, "/update"):
		return changing
	case c.isV2, c.handler == "/admin/ping", c.handler == "/get" && !search.Handles(ctx, view, c.handler):
		return lookingUp
	case c.handler == "/export", c.handler == "/stream":
		return streaming
	case c.name != "" && search.Handles(ctx, view, c.handler):
		return searching
	case c.isMoreLikeThis(ctx, view):
		return lookingUp
	case isBelow(c.handler, "/analysis"), c.handler == "/sql":
		return inspecting
	case !c.isGet(), c.changesCluster(), strings.Contains(c.query, "stream."):
		return changing
	case c.name == "" && !strings.Contains(c.path, "update") && !strings.Contains(c.path, "%"),
		slices.ContainsFunc([]string{"/admin", "/config", "/schema"}, func(root string) bool { return isBelow(c.handler, root) }):
		return inspecting
	}
	return changing
}

func (c *call) isMoreLikeThis(ctx context.Context, view *router.View) bool {
	config := configOf(ctx, view)
	return config != nil && slices.Contains(config.MoreLikeThis, c.handler)
}

// isAggregated picks the requests that have a deadline. An export or an admin
// action may rightly take hours.
func (c *call) isAggregated() bool { return c.isRead && c.kind != streaming }

// mayLeaveHome is false for what speaks of one core, which means something else
// or nothing in a region with another layout.
func (c *call) mayLeaveHome() bool { return c.isRead && !c.isForOneCore() }

// isForOneCore picks the exports that mean something else in another region.
func (c *call) isForOneCore() bool {
	return c.handler == "/export" && stream.IsForOneCore(c.home, c.params)
}

// changesCluster picks the requests after which the topology or a config may
// differ. A wrong yes costs one early refresh, and a wrong no half a second.
func (c *call) changesCluster() bool {
	switch strings.TrimSuffix(strings.TrimPrefix(c.path, transport.Prefix), "/") {
	case "/admin/collections", "/admin/configs", "/admin/cores":
		action := strings.ToUpper(c.params.Get("action"))
		onlyLooks := strings.HasPrefix(action, "LIST") || strings.HasSuffix(action, "STATUS") || action == ""
		return !onlyLooks || action == "REQUESTSTATUS" || c.method == http.MethodPost
	}
	if c.isGet() {
		return false
	}
	return isBelow(c.handler, "/config") || isBelow(c.handler, "/schema") || isV2(c.path) && !c.isV2 && !strings.Contains(c.path, "/update")
}
