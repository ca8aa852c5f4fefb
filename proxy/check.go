package proxy

import (
	"context"
	"net/http"
	"time"
)

// CheckRead says why a gateway with these options and read_only would refuse a
// GET, or returns nil. The path and query are escaped. Solr may be asked for a
// config, but sees nothing of the request.
func CheckRead(ctx context.Context, options Options, path, query string) error {
	options.ReadOnly = true
	r := &request{method: http.MethodGet, path: path, query: query, header: http.Header{}, body: http.NoBody, received: time.Now()}
	c := newCall(ctx, r, &options, &admission{})
	defer c.ticket.release()
	if _, refusal := c.screen(ctx); refusal != nil {
		return refusal
	}
	return nil
}
