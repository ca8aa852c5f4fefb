package transport

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"
)

const (
	// dialTimeout is how long a node may take no connection at all.
	dialTimeout = 2 * time.Second
	// An attempt is given up after minAttempt and a few times what the last one took.
	minAttempt = 100 * time.Millisecond
)

// dialer connects to one node.
//
// Solr lets only 50 connections wait to be accepted. In a burst the kernel drops the
// rest, and a second later tries them all at once again. So while the node is taking
// others, an attempt is soon replaced by a new one, and the timeout does not run.
type dialer struct {
	// tls is nil for cleartext.
	tls  *tls.Config
	last atomic.Pointer[connection]
}

type connection struct {
	made time.Time
	took time.Duration
}

func newDialer(host string, isTLS bool, config *tls.Config) *dialer {
	if !isTLS {
		return &dialer{}
	}
	if config = config.Clone(); config == nil {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if config.ServerName == "" {
		config.ServerName = host
	}
	return &dialer{tls: config}
}

// dial includes the handshake, so that its failure is ErrNotSent too.
func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.connect(ctx, network, address)
	if err == nil && d.tls != nil {
		conn, err = d.secure(ctx, conn)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	return conn, nil
}

func (d *dialer) connect(ctx context.Context, network, address string) (net.Conn, error) {
	began := time.Now()
	for isFirst := true; ; isFirst = false {
		now, last := time.Now(), d.last.Load()
		end := began.Add(dialTimeout)
		isTaking := last != nil && last.made.After(began.Add(-minAttempt))
		if isTaking && last.made.After(began) {
			end = last.made.Add(dialTimeout)
		}
		deadline := end
		if isTaking || isFirst && last != nil {
			patience := minAttempt + 4*last.took
			deadline = now.Add(min(patience+rand.N(patience), end.Sub(now)))
		}
		conn, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, network, address)
		if err == nil {
			d.last.Store(&connection{time.Now(), time.Since(now)})
			return conn, nil
		}
		hasRunOut := !time.Now().Before(end) && d.last.Load() == last
		if time.Now().Before(deadline) || hasRunOut || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (d *dialer) secure(ctx context.Context, raw net.Conn) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	conn := tls.Client(raw, d.tls)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = raw.Close() // Nothing was sent.
		return nil, err
	}
	return conn, nil
}
