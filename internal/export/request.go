package export

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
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
	ctx, cancel := context.WithCancelCause(ctx)
	body := &watchedBody{ctx: ctx, cancel: cancel, timeout: s.stallTimeout}
	body.alarm = time.AfterFunc(s.stallTimeout, func() { cancel(ErrStalled) })
	var err error
	body.ReadCloser, err = s.view.Send(ctx, replica.Node, router.Message{
		Path:        "/" + replica.Core + handler,
		ContentType: "application/x-www-form-urlencoded; charset=UTF-8",
		Body:        params.Encode(),
	})
	if err = body.settle(err); err != nil {
		cancel(nil)
		return nil, err
	}
	r := newReply(bufio.NewReaderSize(body, 32<<10), s.fields)
	r.close = body.close
	if err := r.start(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// watchedBody times each read alone, so that a reader may pause between them.
type watchedBody struct {
	io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	alarm   *time.Timer
	timeout time.Duration
}

func (b *watchedBody) Read(into []byte) (int, error) {
	b.alarm.Reset(b.timeout)
	n, err := b.ReadCloser.Read(into)
	return n, b.settle(err)
}

// settle ends a wait, and returns why it was cut off if it was.
func (b *watchedBody) settle(err error) error {
	b.alarm.Stop()
	if err != nil && b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	return err
}

func (b *watchedBody) close() {
	_ = b.Close() // It was only read.
	b.cancel(nil)
}
