package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

const (
	// configIdleTime is how long a config is followed after its last use, so
	// that a gateway pays only for the collections that it serves.
	configIdleTime = 10 * time.Minute
	// blindInterval is how often a config is read again when Solr will not say
	// whether it has changed, or has refused to show it.
	blindInterval = 5 * time.Second
	// replicaPatience is how long a replica may be silent when another could be
	// asked. A collection's first search is waiting meanwhile.
	replicaPatience = 500 * time.Millisecond
)

var errNoReplica = errors.New("no active replica")

// configs holds a *followedConfig for each collection in use, by name.
type configs struct{ sync.Map }

type followedConfig struct {
	first    sync.Once
	checking atomic.Bool
	lastUsed atomic.Int64
	latest   atomic.Pointer[configReading]
}

type configReading struct {
	config *Config
	err    error
	at     time.Time
	// stamp changes whenever the config may have.
	stamp string
}

// Config returns a collection's configuration, or why it cannot be had. The
// first call for a collection reads it; after that it is followed.
func (w *Watcher) Config(ctx context.Context, collection *Collection) (*Config, error) {
	entry, found := w.configs.Load(collection.Name)
	if !found {
		if len(configReplicas(collection)) == 0 {
			return nil, errNoReplica // Not worth remembering: the next map may have one.
		}
		entry, _ = w.configs.LoadOrStore(collection.Name, &followedConfig{})
	}
	followed, _ := entry.(*followedConfig)
	followed.lastUsed.Store(time.Now().Unix())
	// Other requests wait on this read, so one caller's leaving must not end it.
	followed.first.Do(func() { w.readConfig(context.WithoutCancel(ctx), collection, followed) })
	latest := followed.latest.Load()
	return latest.config, latest.err
}

// KnownConfig returns a collection's configuration if it is being followed, or nil.
func (w *Watcher) KnownConfig(collection *Collection) *Config {
	entry, _ := w.configs.Load(collection.Name)
	if followed, found := entry.(*followedConfig); found && followed.latest.Load() != nil {
		return followed.latest.Load().config
	}
	return nil
}

// Changed makes the watcher catch up at once with a change that has just been
// made to the cluster or to a config.
func (w *Watcher) Changed(ctx context.Context) {
	w.Refresh(ctx)
	var probes sync.WaitGroup
	for _, node := range w.Map().Nodes {
		if node.Reachable() {
			// A caller who leaves must not make the node look dead.
			probes.Go(func() { node.probe(context.WithoutCancel(ctx), nil) })
		}
	}
	probes.Wait()
	w.configs.Clear()
}

func (w *Watcher) checkConfigs(ctx context.Context, background *sync.WaitGroup) {
	current := w.Map()
	for key, entry := range w.configs.Range {
		name, _ := key.(string)
		followed, _ := entry.(*followedConfig)
		collection, latest := current.collection(name), followed.latest.Load()
		switch {
		case latest == nil:
		case collection == nil || time.Since(time.Unix(followed.lastUsed.Load(), 0)) > configIdleTime:
			w.configs.Delete(name)
		case !solr.IsDenied(latest.err) || time.Since(latest.at) > blindInterval:
			GoUnlessBusy(background, &followed.checking, func() { w.readConfig(ctx, collection, followed) })
		}
	}
}

// readConfig brings followed up to date from the first replica that answers.
// A config that was read once outlasts any failure except a refusal.
func (w *Watcher) readConfig(ctx context.Context, collection *Collection, followed *followedConfig) {
	last := followed.latest.Load()
	next := &configReading{at: time.Now(), err: errNoReplica}
	replicas := configReplicas(collection)
	for i, replica := range replicas {
		patience := readTimeout
		if i < len(replicas)-1 {
			patience = replicaPatience
		}
		next.stamp, next.err = configStamp(ctx, replica, patience)
		if next.err == nil && last != nil && last.err == nil && last.stamp == next.stamp {
			return
		}
		if next.err == nil {
			next.config, next.err = loadConfig(ctx, replica, next.stamp)
		}
		if next.err == nil || solr.IsDenied(next.err) {
			break
		}
	}
	if next.err != nil && last != nil && last.err == nil && !solr.IsDenied(next.err) {
		return
	}
	if next.err != nil && (last == nil || last.err == nil) {
		w.options.Log.Warn("cannot read a collection's config; its searches are delegated",
			"collection", collection.Name, "error", next.err)
	}
	followed.latest.Store(next)
}

// configReplicas picks a few replicas to ask, in a steady order. Any would do,
// and a first request should not wait for every dead one.
func configReplicas(collection *Collection) []*Replica {
	var healthy, doubtful []*Replica
	for _, shard := range collection.Shards {
		for _, replica := range shard.Replicas {
			if replica.Healthy() {
				healthy = append(healthy, replica)
			} else if replica.Active {
				doubtful = append(doubtful, replica)
			}
		}
	}
	// Start with one replica on each node, since a node fails as a whole.
	var picked []*Replica
	for _, replica := range slices.Concat(healthy, doubtful) {
		if len(picked) < 3 && !slices.ContainsFunc(picked, func(r *Replica) bool { return r.Node == replica.Node }) {
			picked = append(picked, replica)
		}
	}
	return picked
}

// configStamp rests on two facts: a change to the config or the schema reloads
// the core, and a change to params.json moves its version.
func configStamp(ctx context.Context, replica *Replica, patience time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	started := replica.Started()
	if started == "" {
		started = time.Now().Truncate(blindInterval).String()
	}
	var reply struct{ ZnodeVersion struct{ Params int } }
	err := replica.Node.read(ctx, "/"+replica.Core+"/config/znodeVersion", "", &reply)
	stamp := fmt.Sprint(replica.URL, started, reply.ZnodeVersion.Params)
	if err == nil && replica.standalone {
		// Without ZooKeeper, params.json has no version.
		var sets paramSetsReply
		err = replica.Node.read(ctx, "/"+replica.Core+"/config/params", "", &sets)
		stamp += fmt.Sprint(sets)
	}
	return stamp, err
}
