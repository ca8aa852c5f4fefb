package proxy

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

// maxHeadBytes reaches the counts of any reply but one that echoes a huge request.
const maxHeadBytes = 1 << 20

// markInexact says what may differ from one index.
func (r *reply) markInexact(what []string) {
	if len(what) > 0 {
		r.header.Set(headerInexact, strings.Join(what, ", "))
	}
}

var v2Search = regexp.MustCompile(`^(?:/api|/v2|/solr/____v2)/(?:c|collections)/([^/]+)(/select|/query)/?$`)

// unplanned lets a request that is passed on unread be marked all the same.
func (g *Gateway) unplanned(ctx context.Context, c *call, reason search.Reason, routing solr.Params) search.Delegation {
	view, request := c.view, search.Request{Handler: c.handler, Params: c.params, Received: c.received}
	if path := v2Search.FindStringSubmatch(c.path); path != nil {
		view, request.Handler = g.router.View(ctx, path[1], c.params, view.Caller()), path[2]
	}
	return g.searcher.Unplanned(view, request, reason, routing)
}

// qualify marks Solr's own answer. From that to a search, it withdraws the claim
// of an exact count if that may be wrong.
func (r *reply) qualify(what []string, isSearch bool) error {
	if r.markInexact(what); !isSearch || !slices.Contains(what, search.InexactCounts) {
		return nil
	}
	var body io.Reader = r.stream
	if r.header.Get("Content-Encoding") == "gzip" {
		r.header.Del("Content-Encoding")
		unzipped, err := gzip.NewReader(body)
		if err != nil && !errors.Is(err, io.EOF) { // The reply to HEAD is empty.
			return err
		}
		if err == nil {
			body = unzipped
		}
	}
	head, err := io.ReadAll(io.LimitReader(body, maxHeadBytes))
	r.header.Del("Etag")
	r.length, r.stream = -1, struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(wire.ClearExact(string(head))), body), r.stream}
	return err
}
