package proxy

import (
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

// maxHeadBytes reaches the counts of any reply but one that echoes a huge request.
const maxHeadBytes = 1 << 20

// markInexact says what may differ from one index. In a reply that comes from
// Solr, it also withdraws the claim of an exact count.
func (r *reply) markInexact(what []string) error {
	if len(what) == 0 {
		return nil
	}
	r.header.Set(headerInexact, strings.Join(what, ", "))
	if r.stream == nil || !slices.Contains(what, search.InexactCounts) {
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
