package transport

import (
	"errors"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"
)

// narrowListener lets only a few connections wait to be accepted.
func narrowListener(t *testing.T) net.Listener {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	raw, _ := listener.(*net.TCPListener).SyscallConn()
	if controlErr := raw.Control(func(fd uintptr) { err = syscall.Listen(int(fd), 4) }); controlErr != nil || err != nil {
		t.Fatal(controlErr, err)
	}
	return listener
}

// burst dials so many times at once, and returns how many failed.
func burst(t *testing.T, listener net.Listener, dials int) (failed int) {
	t.Helper()
	d := &dialer{}
	d.last.Store(&connection{made: time.Now().Add(-time.Minute)})
	errs := make([]error, dials)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() {
			var conn net.Conn
			if conn, errs[i] = d.dial(t.Context(), "tcp", listener.Addr().String()); conn != nil {
				t.Cleanup(func() { _ = conn.Close() })
			}
		})
	}
	all.Wait()
	for _, err := range errs {
		if errors.Is(err, ErrNotSent) {
			failed++
		}
	}
	return failed
}

func TestABurstOfDialsOutlastsTheAcceptQueue(t *testing.T) {
	t.Parallel()
	listener := narrowListener(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
			time.Sleep(20 * time.Millisecond) // All of them take longer than dialTimeout.
		}
	}()
	if failed := burst(t, listener, 150); failed > 0 {
		t.Errorf("%d dials failed", failed)
	}
}

func TestDialsEndWhenANodeTakesNoMore(t *testing.T) {
	t.Parallel()
	began := time.Now()
	if failed := burst(t, narrowListener(t), 30); failed == 0 || time.Since(began) > 5*dialTimeout {
		t.Errorf("%d dials failed, after %v", failed, time.Since(began))
	}
}
