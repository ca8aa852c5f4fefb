package proxy

import (
	"context"
	"errors"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/router"
)

// minGzipBytes is the size below which Solr does not compress either.
const minGzipBytes = 2048

// search answers a request to a search handler, or says why Solr must.
func (c *call) search(ctx context.Context, searcher *search.Searcher, view *router.View) (*reply, *search.Delegation) {
	if refusal := c.ticket.enter(nativeLane, &c.options.Limits); refusal != nil {
		return errorReply(c.params, refusal), nil
	}
	answer, delegation := searcher.Search(ctx, view, c.searchRequest())
	if delegation != nil {
		return nil, delegation
	}

	r := bodyReply(answer.Status, answer.Format.ContentType, answer.Encoded())
	r.plan, r.isOutage, r.failure = answer.Plan, answer.IsOutage, errors.Join(answer.Failures...)
	r.isPartial = answer.IsPartial
	r.markInexact(answer.Inexact)
	r.header.Set("Vary", "Accept-Encoding")
	if len(r.body) >= minGzipBytes && acceptsGzip(c.header.Get("Accept-Encoding")) {
		r.body = answer.Compressed(func() []byte { return fasthttp.AppendGzipBytesLevel(nil, r.body, fasthttp.CompressBestSpeed) })
		r.header.Set("Content-Encoding", "gzip")
	}
	return r, nil
}

func acceptsGzip(accepted string) bool {
	for coding := range strings.SplitSeq(accepted, ",") {
		if name, quality, weighted := strings.Cut(coding, ";"); strings.EqualFold(strings.TrimSpace(name), "gzip") {
			return !weighted || strings.ContainsAny(quality, "123456789")
		}
	}
	return false
}
