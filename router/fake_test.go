package router

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/transport"
)

// The tests that use these run on synctest's clock.

const (
	usualLatency = 5 * time.Millisecond
	testTimeout  = 20 * time.Second
)

// behaviour is how a fake node treats one call to a core.
type behaviour func(core, params string) (delay time.Duration, status int)

func prompt(string, string) (time.Duration, int) { return usualLatency, http.StatusOK }

func delayed(by time.Duration) behaviour {
	return func(string, string) (time.Duration, int) { return usualLatency + by, http.StatusOK }
}

func answering(status int) behaviour {
	return func(string, string) (time.Duration, int) { return usualLatency, status }
}

// hangUp is a status that stands for no reply at all.
const hangUp = 0

type fakeNode struct {
	mu        sync.Mutex
	behaviour behaviour
	isDead    bool
	// resumed is open while the node is paused.
	resumed chan struct{}
	starts  int
	// searches leaves out probes.
	searches int
}

func (n *fakeNode) set(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
}

func (n *fakeNode) behave(b behaviour) { n.set(func() { n.behaviour = b }) }
func (n *fakeNode) pause()             { n.set(func() { n.resumed = make(chan struct{}) }) }
func (n *fakeNode) resume()            { n.set(func() { close(n.resumed); n.resumed = nil }) }
func (n *fakeNode) kill()              { n.set(func() { n.isDead = true }) }
func (n *fakeNode) restart()           { n.set(func() { n.isDead, n.starts = false, n.starts+1 }) }

// takeSearches returns how many have come since it was last called.
func (n *fakeNode) takeSearches() (count int) {
	n.set(func() { count, n.searches = n.searches, 0 })
	return count
}

func (n *fakeNode) Query(ctx context.Context, q transport.Query) (transport.Reply, error) {
	n.mu.Lock()
	behave, isDead, resumed, starts := n.behaviour, n.isDead, n.resumed, n.starts
	if strings.HasPrefix(q.Params, "search") && !isDead {
		n.searches++
	}
	n.mu.Unlock()
	if isDead {
		return transport.Reply{}, transport.ErrNotSent
	}
	deadline, _ := ctx.Deadline()
	timeout := time.After(time.Until(deadline))
	if resumed != nil {
		select {
		case <-resumed:
		case <-timeout:
			return transport.Reply{}, context.DeadlineExceeded
		}
	}
	if q.Path == "/admin/cores" {
		time.Sleep(time.Millisecond)
		return transport.Reply{Status: http.StatusOK, Body: fmt.Sprintf(`{"status":{"a":{"startTime":"%d"},"b":{"startTime":"%[1]d"},"other":{"startTime":"%[1]d"}}}`, starts)}, nil
	}
	delay, status := behave(strings.Split(q.Path, "/")[1], q.Params)
	select {
	case <-time.After(delay):
	case <-timeout:
		return transport.Reply{}, context.DeadlineExceeded
	}
	if status == hangUp {
		return transport.Reply{}, io.ErrUnexpectedEOF
	}
	return transport.Reply{Status: status, Body: string(javabin.Append(nil, solr.Object{}))}, nil
}

func (*fakeNode) Stream(context.Context, transport.Exchange) (*http.Response, error) {
	return nil, transport.ErrNotSent
}

func (*fakeNode) Close() {}

// fakeRegion has the collections "c", of shards a and b, and "other", of one.
// Each node holds a replica of every shard.
type fakeRegion struct {
	*Router
	nodes []*fakeNode
}

// onFakeClock runs a test that can start regions, and waits for all that they start.
func onFakeClock(t *testing.T, test func(t *testing.T, start func(name string, nodes int, options Options) *fakeRegion)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer time.Sleep(2 * testTimeout) // For the attempts that were left behind.
		defer stop()
		test(t, func(name string, nodes int, options Options) *fakeRegion {
			region, byHost := &fakeRegion{}, map[string]*fakeNode{}
			static := cluster.StaticShards{"c": {}, "other": {}}
			for i := range nodes {
				host := fmt.Sprint(name, i)
				byHost[host] = &fakeNode{behaviour: prompt}
				region.nodes = append(region.nodes, byHost[host])
				for core, collection := range map[string]string{"a": "c", "b": "c", "other": "other"} {
					static[collection][core] = append(static[collection][core], "http://"+host+"/solr/"+core)
				}
			}
			log := slog.New(slog.DiscardHandler)
			watcher, err := cluster.NewWatcher(cluster.Options{
				Static: static, Interval: 500 * time.Millisecond, Log: log,
				Connect: func(base *url.URL, _ transport.Options) transport.Client { return byHost[base.Host] },
			})
			if err != nil {
				t.Fatal(err)
			}
			options.Region = name
			if region.Router, err = New(watcher, options, log); err != nil {
				t.Fatal(err)
			}
			// What falls on one instant runs in any order, so the watcher's ticks, the
			// monitor's and the test's steps are set apart, and by no whole number of
			// milliseconds, or a search would still end on a tick.
			const apart = 113*time.Millisecond + 7*time.Microsecond
			go watcher.Run(ctx)
			time.Sleep(apart)
			go region.Monitor(ctx)
			time.Sleep(apart)
			time.Sleep(time.Second)
			return region
		})
	})
}

// fakeAnswer is the outcome of one round in one region.
type fakeAnswer struct {
	region string
	// node answered the first shard.
	node string
	err  error
	took time.Duration
}

func (a fakeAnswer) Status() (int, bool) {
	switch {
	case a.err == nil:
		return http.StatusOK, false
	case IsBusy(a.err):
		return http.StatusTooManyRequests, false
	}
	return http.StatusServiceUnavailable, true
}

func (fakeAnswer) Discard() {}

func search(regions Regions, collection, query string) fakeAnswer {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	defer cancel()
	params := solr.Params{"q": {query}}
	answer := Read(ctx, regions.Views(regions[0].View(ctx, collection, params, Caller{}), params), func(view *View) fakeAnswer {
		round := Round[bool]{Phase: "test", Handler: "/select", Read: func(solr.Object) (bool, error) { return true, nil }}
		for _, target := range view.likelyTargets(params) {
			round.Calls = append(round.Calls, Call{Target: target, Params: "search " + query})
		}
		results := view.Scatter(ctx, round)
		answer := fakeAnswer{region: view.Region, node: results[0].Replica.Node.Host}
		for _, result := range results {
			if result.Err != nil {
				answer.err = result.Err
			}
		}
		return answer
	})
	answer.took = time.Since(began)
	return answer
}

// tally sums up many answers.
type tally struct {
	searches, failures int
	// by counts by node and by region.
	by      map[string]int
	slowest time.Duration
	// slow counts those that took more than twice the usual.
	slow int
}

// drive has four clients search for a while, each query a session of its own.
func drive(length time.Duration, collection string, regions ...*fakeRegion) tally {
	var all Regions
	for _, region := range regions {
		all = append(all, region.Router)
	}
	var mu sync.Mutex
	var clients sync.WaitGroup
	sum, end := tally{by: map[string]int{}}, time.Now().Add(length)
	for client := range 4 {
		clients.Go(func() {
			time.Sleep(time.Duration(client) * 50 * time.Microsecond) // Out of step, so that they take turns in one order.
			for n := 0; time.Now().Before(end); n++ {
				answer := search(all, collection, fmt.Sprint(client, n))
				mu.Lock()
				sum.searches++
				sum.by[answer.node]++
				sum.by[answer.region]++
				sum.slowest = max(sum.slowest, answer.took)
				if answer.err != nil {
					sum.failures++
				}
				if answer.took > 2*usualLatency {
					sum.slow++
				}
				mu.Unlock()
				time.Sleep(15 * time.Millisecond)
			}
		})
	}
	clients.Wait()
	return sum
}

func (s tally) share(of string) float64 { return float64(s.by[of]) / float64(s.searches) }

func expect(t *testing.T, holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Errorf(format, args...)
	}
}
