package export

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const (
	exportHandler = "/export"
	streamHandler = "/stream"
)

// ErrStalled means that a core stopped sending without ending its reply.
var ErrStalled = errors.New("the core has stalled")

// exportRows is no limit to /export, which ignores cache=false. It makes the
// result too long for the usual queryResultMaxDocsCached.
const exportRows = "1000"

// open sends one request, and reads its reply up to the first document.
func (s *Source) open(ctx context.Context, replica *cluster.Replica, handler string, params solr.Params) (*reply, error) {
	if handler == exportHandler {
		params = params.Clone()
		params.Set("rows", exportRows)
	}
	return request(ctx, s.view, replica, handler, params.Encode(), s.fields, func(waited time.Duration) bool { return waited >= stallTimeout })
}

// request asks hasStalled about each wait that has lasted another stallCheck.
func request(ctx context.Context, view *router.View, replica *cluster.Replica, handler, params string, fields []field, hasStalled func(waited time.Duration) bool) (*reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel}
	body.waitingSince.Store(int64(time.Since(epoch)))
	go body.watch(hasStalled)
	var err error
	body.ReadCloser, err = view.Send(ctx, replica.Node, router.Message{
		Path:        "/" + replica.Core + handler,
		ContentType: solr.FormType,
		Body:        params,
		Phase:       "export",
		Replica:     replica,
	})
	if err = body.settle(err); err != nil {
		cancel(nil)
		return nil, broken(err)
	}
	r := newReply(body, fields)
	r.close, r.isStream = body.close, handler == streamHandler
	if err := r.start(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

const stallCheck = 500 * time.Millisecond

// epoch lets a moment on the monotonic clock fit an integer.
var epoch = time.Now()

// watchedBody times each read alone, so that a reader may pause between them.
type watchedBody struct {
	io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	// waitingSince is 0 between reads.
	waitingSince atomic.Int64
}

func (b *watchedBody) watch(hasStalled func(waited time.Duration) bool) {
	for ticks := time.Tick(stallCheck); ; {
		select {
		case <-b.ctx.Done():
			return
		case <-ticks:
		}
		if since := time.Duration(b.waitingSince.Load()); since != 0 && hasStalled(time.Since(epoch)-since) {
			b.cancel(ErrStalled)
		}
	}
}

func (b *watchedBody) Read(into []byte) (int, error) {
	b.waitingSince.Store(int64(time.Since(epoch)))
	n, err := b.ReadCloser.Read(into)
	return n, b.settle(err)
}

// settle ends a wait, and returns why it was cut off if it was.
func (b *watchedBody) settle(err error) error {
	b.waitingSince.Store(0)
	if err != nil && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *watchedBody) close() {
	_ = b.Close() // It was only read.
	b.cancel(nil)
}
