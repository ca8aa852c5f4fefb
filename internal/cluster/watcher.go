package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/transport"
)

const (
	// minReadGap gathers a burst of changes or of Refresh calls into one read.
	minReadGap = 50 * time.Millisecond
	// refreshPatience is how long a request waits for a new map.
	refreshPatience = 2 * time.Second
)

// Options say where a cluster is. Exactly one of Seeds, ZooKeeper and Static
// is set.
type Options struct {
	// Seeds are base URLs of nodes to ask for CLUSTERSTATUS.
	Seeds []string
	// ZooKeeper is "host:port,host:port/chroot".
	ZooKeeper string
	Static    StaticShards

	// Rewrite maps an advertised "host:port", or "host", to the one to dial.
	Rewrite map[string]string
	// Authorization is the header value of the gateway's own account.
	Authorization string
	// ForCallers and ForGateway are for a node's two clients.
	ForCallers, ForGateway transport.Options
	// Connect makes those, and is transport.New unless a test fakes the nodes.
	Connect func(*url.URL, transport.Options) transport.Client
	// SysProps are the system properties to read from each node.
	SysProps []string
	// Interval is the time between two looks at the cluster.
	Interval time.Duration
	Log      *slog.Logger
}

// source is where the topology comes from. Only one call runs at a time.
type source interface {
	// read is given the live nodes of the last map.
	read(ctx context.Context, known []*Node) (*state, error)
	close()
}

// Watcher follows one cluster. It is safe for concurrent use.
type Watcher struct {
	options Options
	source  source
	seeds   []*Node
	// nodes belongs to the goroutine that reads the source.
	nodes   map[string]*Node
	current atomic.Pointer[Map]
	// readAt is when the source last answered, or when the watcher was made.
	readAt  atomic.Pointer[time.Time]
	configs configs
	wake    chan struct{}
	started chan struct{}

	mu sync.Mutex
	// nextRead closes when the next read to begin has been published.
	nextRead chan struct{}
}

// NewWatcher returns a watcher that knows only its seeds until Run is called.
func NewWatcher(options Options) (*Watcher, error) {
	w := &Watcher{
		options:  options,
		nodes:    map[string]*Node{},
		wake:     make(chan struct{}, 1),
		started:  make(chan struct{}),
		nextRead: make(chan struct{}),
	}
	var err error
	switch {
	case len(options.Seeds) > 0:
		asGiven := options
		asGiven.Rewrite = nil
		for _, url := range options.Seeds {
			seed, err := newNode(strings.TrimSuffix(url, "/"), &asGiven)
			if err != nil {
				return nil, err
			}
			w.seeds = append(w.seeds, seed)
		}
		w.source = &statusSource{seeds: w.seeds}
	case options.ZooKeeper != "":
		w.source, err = newZKSource(options.ZooKeeper, w.Hint, options.Log)
	case len(options.Static) > 0:
		w.source = staticSource{options.Static}
	default:
		err = errors.New("no source of topology")
	}
	w.current.Store(&Map{Nodes: w.seeds})
	w.readAt.Store(new(time.Now()))
	return w, err
}

// Map returns the latest map, never nil.
func (w *Watcher) Map() *Map { return w.current.Load() }

// Age returns how long it has been since the source last confirmed the map.
func (w *Watcher) Age() time.Duration { return time.Since(*w.readAt.Load()) }

// Account returns the Authorization header of the gateway's own account.
func (w *Watcher) Account() string { return w.options.Authorization }

// Started closes after the first attempt to read the topology, good or bad.
func (w *Watcher) Started() <-chan struct{} { return w.started }

// Hint asks for a new map soon, without waiting for it.
func (w *Watcher) Hint() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Refresh waits for a map that was read after the call began. It gives up
// after a short while, and does not wait for a source that is static or down.
func (w *Watcher) Refresh(ctx context.Context) {
	wait := w.started
	select {
	case <-w.started:
		if current := w.Map(); !current.Connected || current.Standalone {
			return
		}
		w.mu.Lock()
		wait = w.nextRead
		w.mu.Unlock()
		w.Hint()
	default:
	}
	select {
	case <-wait:
	case <-ctx.Done():
	case <-time.After(refreshPatience):
	}
}

// Run follows the cluster until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	var background sync.WaitGroup
	background.Go(func() { w.followTopology(ctx) })
	ticker := time.NewTicker(w.options.Interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		for _, node := range w.Map().Nodes {
			GoUnlessBusy(&background, &node.probing, func() { node.probe(ctx, w.options.SysProps) })
		}
		w.checkConfigs(ctx, &background)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	w.source.close()
	background.Wait()
	for _, node := range w.nodes {
		node.close()
	}
	for _, seed := range w.seeds {
		seed.close()
	}
}

// GoUnlessBusy keeps a slow node from piling up work, or holding up others.
func GoUnlessBusy(group *sync.WaitGroup, busy *atomic.Bool, work func()) {
	if busy.CompareAndSwap(false, true) {
		group.Go(func() {
			defer busy.Store(false)
			work()
		})
	}
}

func (w *Watcher) followTopology(ctx context.Context) {
	for first := true; ctx.Err() == nil; first = false {
		w.mu.Lock()
		published := w.nextRead
		w.nextRead = make(chan struct{})
		w.mu.Unlock()

		w.readTopology(ctx, first)
		close(published)
		if first {
			close(w.started)
		}

		select {
		case <-w.wake:
			time.Sleep(minReadGap)
		case <-time.After(w.options.Interval):
		case <-ctx.Done():
		}
	}
}

func (w *Watcher) readTopology(ctx context.Context, first bool) {
	last := w.Map()
	next, err := w.readMap(ctx, last)
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		if last.Connected || first {
			w.options.Log.Warn("cannot read the topology; serving from the last one known", "error", err)
		}
		stale := *last
		stale.Connected = false
		next = &stale
	case !last.Connected:
		w.options.Log.Info("following the topology", "nodes", len(next.Nodes), "collections", len(next.Collections))
	}
	w.current.Store(next)
	if err == nil {
		w.readAt.Store(new(time.Now()))
	}
}

func (w *Watcher) readMap(ctx context.Context, last *Map) (*Map, error) {
	described, err := w.source.read(ctx, last.Nodes)
	if err != nil {
		return nil, err
	}
	used := make(map[string]*Node, len(w.nodes))
	next, err := described.build(last, func(url string) (node *Node, err error) {
		if node = w.nodes[url]; node == nil {
			if node, err = newNode(url, &w.options); err != nil {
				return nil, err
			}
			w.nodes[url] = node
		}
		used[url] = node
		return node, nil
	})
	if err != nil {
		return nil, err
	}
	for url, node := range w.nodes {
		if used[url] == nil {
			node.close()
		}
	}
	w.nodes = used
	return next, nil
}
