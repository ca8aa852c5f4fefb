package search

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// A request costs a shard as much as several documents do. So while one search fetches
// documents, the next few wait, and then fetch theirs as a convoy. That is only a
// shortcut: whatever it does not bring, each search asks for by itself.

const (
	maxRiders = 8
	// maxRiderDocuments is where a search's own requests are full enough.
	maxRiderDocuments = 50
)

// lanes has one for each kind of request for documents that is under way.
type lanes struct {
	mu     sync.Mutex
	byName map[string]*lane
}

type lane struct {
	name     string
	underWay int
	// took is the time of the last fetch that ended.
	took time.Duration
	// waiting is the convoy that has not left yet.
	waiting *convoy
}

type convoy struct {
	riders int
	// departed closes when loads is final, and arrived when documents is.
	departed, arrived chan struct{}
	loads             []load
	// documents are by the keys that they are remembered under.
	documents map[string]keptDocument
}

// load is what a convoy wants of one replica.
type load struct {
	target router.Target
	ids    []string
}

// join returns the convoy to wait for, or nil if the search is to fetch for itself. Sharing
// pays only where fetches are quick, which they are not if they take twice as long as ranking did.
func (all *lanes) join(name string, hits []*hit, ranking time.Duration) (l *lane, c *convoy, isDriver bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if l = all.byName[name]; l == nil {
		l = &lane{name: name}
		all.byName[name] = l
	}
	if l.underWay == 0 || l.took > 2*ranking {
		l.underWay++
		return l, nil, false
	}
	if isDriver = l.waiting == nil; isDriver {
		l.waiting = &convoy{departed: make(chan struct{}), arrived: make(chan struct{})}
	}
	c = l.waiting
	if c.add(hits); c.riders == maxRiders {
		l.dispatch()
	}
	return l, c, isDriver
}

// dispatch needs the lock.
func (l *lane) dispatch() {
	l.underWay++
	close(l.waiting.departed)
	l.waiting = nil
}

// leave ends a fetch, and lets the waiting convoy go.
func (all *lanes) leave(l *lane, began time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	l.underWay, l.took = l.underWay-1, time.Since(began)
	if l.waiting != nil {
		l.dispatch()
	} else if l.underWay == 0 {
		delete(all.byName, l.name)
	}
}

// awaitTurn returns once the convoy has left, which it does after patience at the latest.
func (all *lanes) awaitTurn(l *lane, c *convoy, patience time.Duration) {
	select {
	case <-c.departed:
	case <-time.After(patience):
		all.mu.Lock()
		defer all.mu.Unlock()
		if l.waiting == c {
			l.dispatch()
		}
	}
}

func (c *convoy) add(hits []*hit) {
	c.riders++
	for _, h := range hits {
		i := slices.IndexFunc(c.loads, func(l load) bool { return l.target.Replicas[0].URL == h.shard.replica.URL })
		if i < 0 {
			target := h.shard.target
			target.Replicas = []*cluster.Replica{h.shard.replica}
			i, c.loads = len(c.loads), append(c.loads, load{target: target})
		}
		if !slices.Contains(c.loads[i].ids, h.id) {
			c.loads[i].ids = append(c.loads[i].ids, h.id)
		}
	}
}

// share has a convoy fetch the missing documents, if others are being fetched.
// The search must call done, once or more, when it has fetched the rest.
func (f *fetch) share(ctx context.Context) (done func()) {
	p := f.plan
	var missing []*hit
	var ranking time.Duration
	for _, h := range f.hits {
		if h.doc == nil {
			missing, ranking = append(missing, h), max(ranking, h.shard.elapsed)
		}
	}
	if len(missing) == 0 || len(missing) > maxRiderDocuments || p.recall.proof.IsHurried {
		return func() {}
	}
	// A shard that only another rider needs must not cost this search its deadline.
	patience := 2*ranking + p.probePatience()
	if deadline, _ := ctx.Deadline(); time.Until(deadline) < 4*(ranking+patience) {
		return func() {}
	}
	all, params := &p.recall.lanes, f.params()
	l, c, isDriver := all.join(string(p.documentsKey(p.recall.buffer).Text(params)), missing, ranking)
	if c == nil {
		began := time.Now()
		return sync.OnceFunc(func() { all.leave(l, began) })
	}
	if isDriver {
		all.awaitTurn(l, c, ranking)
		go p.drive(ctx, l, c, params, f.keys) // It ends with ctx at the latest.
	}
	select {
	case <-c.arrived:
		p.recall.hasAsked = true
		f.giveKept(func(key []byte) (keptDocument, bool) {
			doc, found := c.documents[string(key)]
			return doc, found
		})
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return func() {}
}

// drive may outlast its search's wait, so it reads only what does not change in a plan.
func (p *plan) drive(ctx context.Context, l *lane, c *convoy, params string, keys keyFields) {
	defer close(c.arrived)
	defer func() {
		if cause := recover(); cause != nil {
			p.searcher.Log.Error("panic", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	defer p.recall.lanes.leave(l, time.Now())
	round := router.Round[map[string]hit]{Phase: fieldsPhase, Handler: p.request.Handler, Read: func(reply solr.Object) (map[string]hit, error) {
		return readFields(reply, keys)
	}}
	origins := make([]origin, len(c.loads))
	for i, load := range c.loads {
		origins[i] = originOf(load.target.Replicas[0])
		round.Calls = append(round.Calls, router.Call{Target: load.target, Params: withIDs(params, load.ids)})
	}
	c.documents = map[string]keptDocument{}
	buffer := make([]byte, 0, 512)
	for i, result := range p.view.Scatter(ctx, round) {
		for _, fetched := range result.Value {
			if key, kept := p.rememberDocument(buffer, origins[i], &fetched); key != nil {
				c.documents[string(key)] = kept
			}
		}
	}
}
