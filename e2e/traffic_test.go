package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A search that takes longer than this has failed, on either side.
const searchPatience = 10 * time.Second

var errRefused = errors.New("refused as one too many")

// sample is one search under load. err is set unless the answer was whole.
type sample struct {
	sent        time.Time
	took        time.Duration
	region      string
	zkConnected bool
	err         error
}

type samples []sample

// target is a collection, through Solr or a gateway, in which every search
// finds so many documents.
type target struct {
	url   string
	found int
	// params gives the rest of the nth search.
	params func(n int) string
	// distinct, unless 0, is how many different searches there are.
	distinct int
}

var loadClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}

func (to target) search(ctx context.Context, n int) (s sample) {
	s.sent = time.Now()
	defer func() { s.took = time.Since(s.sent) }()
	ctx, cancel := context.WithTimeout(ctx, searchPatience)
	defer cancel()
	n %= cmp.Or(to.distinct, math.MaxInt)
	r := rand.New(rand.NewPCG(uint64(n), 1))
	url := fmt.Sprintf("%s/select?q=*:* body_t:%s body_t:%s^%d%s", to.url, pick(r, words...), pick(r, words...), n, to.params(n))
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, escaped(url), nil) // The URL is well formed.
	reply, err := loadClient.Do(request)
	if err != nil {
		s.err = err
		return s
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	var body struct {
		ResponseHeader struct{ PartialResults, ZKConnected bool }
		Response       struct {
			NumFound int
			Docs     []struct{ ID string }
		}
	}
	switch {
	case err != nil:
		s.err = err
	case reply.StatusCode == http.StatusTooManyRequests && reply.Header.Get("Retry-After") != "":
		s.err = errRefused
	case json.Unmarshal(text, &body) != nil, body.ResponseHeader.PartialResults, body.Response.NumFound != to.found, len(body.Response.Docs) != 10:
		s.err = fmt.Errorf("%s at %s, %s: %.500s", reply.Status, s.sent.Format("15:04:05.000"), reply.Header.Get("X-Solrgate-Plan"), text)
	}
	s.region, s.zkConnected = reply.Header.Get("X-Solrgate-Region"), body.ResponseHeader.ZKConnected
	return s
}

var searchCount atomic.Int64

// atRate searches on a fixed schedule, so that searches which hang do not hold
// back the rest, until stop is called. That waits for those under way.
func (to target) atRate(ctx context.Context, perSecond float64) (stop func() samples) {
	var mu sync.Mutex
	var all samples
	var running sync.WaitGroup
	var isStopped atomic.Bool
	running.Go(func() {
		for due := time.Now(); !isStopped.Load() && ctx.Err() == nil; due = due.Add(time.Duration(float64(time.Second) / perSecond)) {
			time.Sleep(time.Until(due))
			running.Go(func() {
				s := to.search(ctx, int(searchCount.Add(1)))
				mu.Lock()
				defer mu.Unlock()
				all = append(all, s)
			})
		}
	})
	return func() samples {
		isStopped.Store(true)
		running.Wait()
		return all
	}
}

// flatOut has each client send its next search when it has read the last.
func (to target) flatOut(ctx context.Context, clients int, length time.Duration) samples {
	each := make([]samples, clients)
	var running sync.WaitGroup
	for i := range clients {
		running.Go(func() {
			for began := time.Now(); time.Since(began) < length; {
				each[i] = append(each[i], to.search(ctx, int(searchCount.Add(1))))
			}
		})
	}
	running.Wait()
	return slices.Concat(each...)
}

func (all samples) where(holds func(sample) bool) samples {
	return slices.DeleteFunc(slices.Clone(all), func(s sample) bool { return !holds(s) })
}

func (all samples) failed() samples { return all.where(func(s sample) bool { return s.err != nil }) }

func (all samples) served() samples { return all.where(func(s sample) bool { return s.err == nil }) }

func (all samples) quantile(q float64) time.Duration {
	if len(all) == 0 {
		return 0
	}
	sorted := slices.SortedFunc(slices.Values(all), func(a, b sample) int { return cmp.Compare(a.took, b.took) })
	return sorted[int(q*float64(len(sorted)-1))].took.Round(100 * time.Microsecond)
}

func (all samples) String() string {
	return fmt.Sprintf("%d of %d failed; p99 %v, slowest %v", len(all.failed()), len(all), all.quantile(0.99), all.quantile(1).Round(time.Millisecond))
}
