package router

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
)

const (
	breakerWindow = 10 * time.Second
	// A breaker closes after breakerPause and then so many successes in a row.
	breakerPause     = time.Second
	breakerSuccesses = 2
	// A share of failures counts only among minRequests.
	minRequests = 10
)

var errFailed = errors.New("failed")

// breaker is told outcomes once they are known, so a timeout counts however
// long it took. It forbids nothing: what it has opened on is merely asked last.
type breaker struct {
	circuit *gobreaker.CircuitBreaker[struct{}]
	isOpen  atomic.Bool
}

// newBreaker opens at so many failures in a row, or at a share of them.
func (r *Router) newBreaker(kind string, inARow uint32, share func() float64) *breaker {
	b := &breaker{}
	b.circuit = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		MaxRequests:  breakerSuccesses,
		Interval:     breakerWindow,
		BucketPeriod: breakerWindow / 5,
		Timeout:      breakerPause,
		ReadyToTrip: func(counts gobreaker.Counts) bool {
			ended := counts.TotalFailures + counts.TotalSuccesses
			return counts.ConsecutiveFailures >= inARow || ended >= minRequests && float64(counts.TotalFailures) >= share()*float64(ended)
		},
		OnStateChange: func(_ string, from, to gobreaker.State) {
			if b.isOpen.Store(to != gobreaker.StateClosed); from == gobreaker.StateClosed {
				r.recordTrip(kind)
			}
		},
	})
	return b
}

func half() float64 { return 0.5 }

// An open breaker ignores what it is told, which is the only error here.
func (b *breaker) record(err error) {
	_, _ = b.circuit.Execute(func() (struct{}, error) { return struct{}{}, err })
}

func (b *breaker) succeeded() { b.record(nil) }

func (b *breaker) failed() { b.record(errFailed) }
