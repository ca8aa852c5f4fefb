package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/transport"
)

const (
	// recently is how old a reply may be and still show that its node runs.
	recently = 20 * time.Millisecond
	// deadAfter is how long a node may answer nothing at all before the calls that
	// have no deadline, such as commits, give up on it. Each holds a caller's slot.
	deadAfter = 5 * time.Minute
)

var errDead = fmt.Errorf("the node has answered nothing for %v", deadAfter)

// pulse is what the gateway has heard of a node. ZooKeeper takes half a minute
// to miss one that was killed or paused.
type pulse struct {
	born        time.Time
	unreachable atomic.Bool
	// heard is when any reply last came, and awaited when the oldest probe that
	// has none was sent, or 0. Both count from born.
	heard, awaited atomic.Int64
	probeTook      atomic.Int64
	// flowed is when a streamed reply last gave bytes, which may have lain in a buffer.
	flowed atomic.Int64
}

func (p *pulse) now() time.Duration { return time.Since(p.born) + 1 }

// Reachable is false from a failed connection or probe until a probe succeeds.
func (p *pulse) Reachable() bool { return !p.unreachable.Load() }

// MarkUnreachable lasts until a probe succeeds.
func (p *pulse) MarkUnreachable() { p.unreachable.Store(true) }

// Silence returns for how much longer than usual the node has left a probe
// unanswered without replying to anything else. A node that is slow or busy is
// not silent, and one that refuses connections is not either.
func (p *pulse) Silence() time.Duration {
	awaited := p.awaited.Load()
	if awaited == 0 {
		return 0
	}
	return max(0, p.now()-time.Duration(max(awaited, p.heard.Load())+2*p.probeTook.Load()))
}

func (p *pulse) probeSent() { p.awaited.CompareAndSwap(0, int64(p.now())) }

func (p *pulse) probeEnded(took time.Duration) {
	p.awaited.Store(0)
	p.probeTook.Store(int64(took))
}

func (p *pulse) heardSince(when time.Time) bool {
	return time.Duration(p.heard.Load()) > when.Sub(p.born)+1
}

// whileAlive returns a context that ends once the node has been silent for
// deadAfter. A slow answer from a node that runs may take any time.
func (p *pulse) whileAlive(ctx context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var timer *time.Timer
	timer = time.AfterFunc(math.MaxInt64, func() {
		if left := deadAfter - min(p.Silence(), p.now()-time.Duration(p.flowed.Load())); left > 0 && ctx.Err() == nil {
			timer.Reset(left)
		} else {
			cancel(errDead)
		}
	})
	timer.Reset(deadAfter) // Only now may the function read timer.
	return ctx, func() {
		cancel(nil)
		timer.Stop()
	}
}

// listening is a client whose calls feed a pulse.
type listening struct {
	transport.Client
	pulse *pulse
}

func (l listening) Query(ctx context.Context, q transport.Query) (transport.Reply, error) {
	reply, err := l.Client.Query(ctx, q)
	l.note(err)
	return reply, err
}

func (l listening) Stream(ctx context.Context, x transport.Exchange) (*http.Response, error) {
	ctx, end := l.pulse.whileAlive(ctx)
	response, err := l.Client.Stream(ctx, x)
	if ctx.Err() == nil {
		l.note(err)
	}
	if err != nil {
		end()
		return nil, err
	}
	response.Body = endingBody{response.Body, l.pulse, end}
	return response, nil
}

type endingBody struct {
	io.ReadCloser
	pulse *pulse
	end   func()
}

func (b endingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.pulse.flowed.Store(int64(b.pulse.now()))
	}
	return n, err
}

func (b endingBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}

func (l listening) note(err error) {
	if err == nil {
		l.pulse.heard.Store(int64(l.pulse.now()))
	} else if errors.Is(err, transport.ErrNotSent) {
		l.pulse.MarkUnreachable()
	}
}
