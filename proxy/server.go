package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// idleTimeout ends a connection on which nothing moves. It is Solr's own.
	idleTimeout = 2 * time.Minute
	// ShutdownTimeout is how long requests under way get to finish.
	ShutdownTimeout = 25 * time.Second
)

// Serve answers HTTP/1.0, HTTP/1.1 and HTTP/2 on one listener. When ctx
// ends it drains, closes the listener and returns.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	http1, http2 := g.newHTTP1Server(), g.newHTTP2Server()
	forHTTP1, forHTTP2 := newConnQueue(listener.Addr()), newConnQueue(listener.Addr())
	accepting, stopAccepting := context.WithCancel(context.WithoutCancel(ctx))
	defer stopAccepting()

	var running sync.WaitGroup
	// A connQueue fails only by being closed, which is how these two end.
	running.Go(func() { _ = http1.Serve(forHTTP1) })
	running.Go(func() { _ = http2.Serve(forHTTP2) })
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil { // Most likely out of file descriptors, which passes.
				g.log.Warn("cannot accept a connection", "error", err)
				time.Sleep(100 * time.Millisecond)
				continue
			}
			running.Go(func() { g.sortByProtocol(accepting, conn, forHTTP1, forHTTP2) })
		}
	})

	<-ctx.Done()
	g.draining.Store(true)
	time.Sleep(g.options.Load().DrainDelay)
	closeErr := listener.Close()
	stopAccepting()

	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), ShutdownTimeout)
	defer cancel()
	var http2Err error
	running.Go(func() { http2Err = http2.Shutdown(finishing) })
	http1Err := http1.ShutdownWithContext(finishing)
	_ = forHTTP1.Close() // In case its server had not begun to listen.
	running.Wait()
	return errors.Join(closeErr, http1Err, http2Err)
}

// connQueue is a net.Listener for connections that were accepted elsewhere.
type connQueue struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

func newConnQueue(address net.Addr) *connQueue {
	return &connQueue{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (q *connQueue) put(conn net.Conn) {
	select {
	case q.conns <- conn:
	case <-q.closed:
		_ = conn.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.conns:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error {
	q.closing.Do(func() { close(q.closed) })
	return nil
}

func (q *connQueue) Addr() net.Addr { return q.address }
