package proxy

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/solrgate/solrgate/router"
)

// maxExplainedBody is how much of a reply an Explanation has.
const maxExplainedBody = 64 << 10

// Explain runs a GET as it would a client's, but under read_only, so all that is
// not a read gets a 403. The path, such as /solr/films/select, and the query are escaped.
func (g *Gateway) Explain(ctx context.Context, path, query, authorization string) router.Explanation {
	options := *g.options.Load()
	options.ReadOnly = true
	ctx, cancel := context.WithTimeout(ctx, 2*options.Timeout) // The search's own deadline comes first.
	defer cancel()
	header := http.Header{}
	if authorization != "" {
		header.Set("Authorization", authorization)
	}
	r := &request{method: http.MethodGet, path: path, query: escapeLoosely(query), header: header, body: http.NoBody, received: time.Now()}
	if escapeLoosely(path) != path || strings.Contains(path, "?") || !isForSolr(path) {
		r.path = "/" // It is no search, and is refused as such.
	}
	answer := g.handleUnder(ctx, r, &options)
	defer answer.Discard()

	e := router.Explanation{
		Status: answer.status, Plan: answer.plan, Reason: answer.reason, Region: answer.header.Get(headerRegion),
		ContentType: answer.header.Get("Content-Type"), Body: answer.body,
	}
	if t := r.timeline; t != nil {
		e.RequestID, e.Took, e.Rounds = t.ID, t.End(), t.Rounds()
	}
	if answer.inexact != "" {
		e.Inexact = strings.Split(answer.inexact, ", ")
	}
	var err error
	if answer.stream != nil {
		e.Body, err = io.ReadAll(io.LimitReader(answer.stream, maxExplainedBody+1))
	}
	// The body of a remembered answer is shared.
	e.Body, e.IsCut = append([]byte(nil), e.Body[:min(len(e.Body), maxExplainedBody)]...), err != nil || len(e.Body) > maxExplainedBody
	return e
}

// escapeLoosely escapes only what could not have come in a request line.
func escapeLoosely(typed string) string {
	const digits = "0123456789ABCDEF"
	var escaped []byte
	for _, b := range []byte(typed) {
		if b <= ' ' || b >= 0x7f || b == '#' {
			escaped = append(escaped, '%', digits[b>>4], digits[b&15])
		} else {
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}
