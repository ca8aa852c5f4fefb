package proxy

import (
	"context"
	"errors"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/solrgate/solrgate/internal/search"
)

// minGzipBytes is the size below which Solr does not compress either.
const minGzipBytes = 2048

// search answers a request to a search handler, or delegates it.
func (g *Gateway) search(ctx context.Context, c *call) *reply {
	searching, cancel := context.WithDeadline(ctx, c.received.Add(g.options.Timeout))
	answer, delegation := g.searcher.Search(searching, c.view, search.Request{Handler: c.handler, Params: c.params, Received: c.received})
	cancel()
	if delegation != nil {
		return g.delegate(ctx, c, *delegation)
	}
	if len(answer.Failures) > 0 {
		g.options.Log.Warn("shards failed", "path", c.path, "status", answer.Status, "error", errors.Join(answer.Failures...))
	}

	r := bodyReply(answer.Status, answer.Format.ContentType, answer.Format.Append(make([]byte, 0, 8<<10), answer.Body))
	r.plan = answer.Plan
	r.markInexact(answer.Inexact)
	r.header.Set("Vary", "Accept-Encoding")
	if len(r.body) >= minGzipBytes && acceptsGzip(c.header.Get("Accept-Encoding")) {
		r.body = fasthttp.AppendGzipBytesLevel(nil, r.body, fasthttp.CompressBestSpeed)
		r.header.Set("Content-Encoding", "gzip")
	}
	return r
}

func acceptsGzip(accepted string) bool {
	for coding := range strings.SplitSeq(accepted, ",") {
		if name, quality, weighted := strings.Cut(coding, ";"); strings.EqualFold(strings.TrimSpace(name), "gzip") {
			return !weighted || strings.ContainsAny(quality, "123456789")
		}
	}
	return false
}
