package proxy

import (
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/router"
)

// markInexact says what may differ from one index.
func (r *reply) markInexact(what []string) {
	if len(what) > 0 {
		r.inexact = strings.Join(what, ", ")
		r.header.Set(headerInexact, r.inexact)
	}
}

// qualify marks Solr's own answer. From that to a search, it withdraws the claim
// of an exact count if that may be wrong.
func (r *reply) qualify(what []string, isSearch bool) error {
	if r.markInexact(what); !isSearch || !slices.Contains(what, search.InexactCounts) {
		return nil
	}
	return r.editHead(wire.ClearExact)
}

// editHead replaces the start of a streamed reply, which it leaves uncompressed.
func (r *reply) editHead(edit func(head string) string) (err error) {
	if r.header.Get("Content-Encoding") == "gzip" {
		r.header.Del("Content-Encoding")
		unzipped, err := gzip.NewReader(r.stream)
		if err != nil && !errors.Is(err, io.EOF) { // The reply to HEAD is empty.
			return err
		}
		if err == nil {
			zipped := r.stream
			r.stream = afterClose(unzipped, func() { _ = zipped.Close() })
		}
	}
	r.header.Del("Etag")
	r.length = -1
	r.stream, err = router.EditHead(r.stream, edit)
	return err
}
