package dedup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
)

const (
	// smallCommit is how many new documents every search waits for.
	smallCommit = 1000
	// largeCommit is how many of one shard's are still looked up one by one.
	// Past that a scan is cheaper.
	largeCommit = 50_000
	// catchUpTimeout bounds one catch-up, which a hung node could stall.
	catchUpTimeout = time.Minute
)

// catchUp makes the next snapshot from the last. An id can become a duplicate
// only by being written, so what is new on any replica is looked up on all. A
// delete leaves no version behind, so a replica that has changed is asked again
// for the copies that its shard held.
type catchUp struct {
	scope *scope
	last  *snapshot
	// suspects may be duplicates, by the word of a scan or a search.
	suspects []string
	// onLarge is called if there is more to do than after a small commit.
	onLarge func()

	reader *Reader
	// shards has the replicas of each of the scope's.
	shards [][]*replicaChange
	// skipped means that some documents were not read, so a scan is owed.
	skipped bool
}

// replicaChange is one replica's part in a catch-up.
type replicaChange struct {
	replica *cluster.Replica
	replicaState
	// before is zero for a core that is new, or has been loaded again.
	before replicaState
	unread []string
	// isCutShort means that there are more new documents than unread has.
	isCutShort bool
	// hasOlder means that it has gained documents below its watermark.
	hasOlder bool
	total    int64
	copies   map[string]Copy
	err      error
}

func (r *replicaChange) isUnchanged() bool { return r.before.held != nil && r.before.stamp == r.stamp }

func (c *catchUp) run(ctx context.Context, versions *cache.Versions, newestBy string) (*snapshot, error) {
	began := time.Now()
	config, err := c.scope.view.Config(ctx, c.scope.shards[0].Collection)
	if err != nil {
		return nil, err
	}
	if _, exists := config.Schema.Field(newestBy); !exists {
		newestBy = ""
	}
	if c.reader, err = NewReader(c.scope.view.AsGateway(), config, newestBy); err != nil {
		return nil, err
	}
	c.probe(ctx, versions, began)
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	if err := c.each(func(r *replicaChange) error { return c.readNew(ctx, r, smallCommit) }); err != nil {
		return nil, err
	}
	if err := c.readRest(ctx); err != nil {
		return nil, err
	}

	fresh := slices.Clone(c.suspects)
	for _, r := range c.answering() {
		fresh = append(fresh, r.unread...)
	}
	slices.Sort(fresh)
	if fresh = slices.Compact(fresh); len(fresh) > smallCommit {
		c.onLarge()
	}
	if err := c.each(func(r *replicaChange) error { return c.lookUp(ctx, r, fresh) }); err != nil {
		return nil, err
	}
	next := c.snapshot()
	next.began, next.schema = began, config.Schema
	return next, nil
}

// probe lists every replica, and lets those take part that give a stamp.
func (c *catchUp) probe(ctx context.Context, versions *cache.Versions, since time.Time) {
	var asked []*replicaChange
	var replicas []*cluster.Replica
	c.shards = make([][]*replicaChange, len(c.scope.shards))
	for i, shard := range c.scope.shards {
		for _, replica := range shard.Replicas {
			r := &replicaChange{replica: replica, err: fmt.Errorf("%s did not say its index version", replica.URL)}
			if before := c.last.replicas[replica.URL]; before != nil {
				r.before = *before
			}
			c.shards[i] = append(c.shards[i], r)
			if replica.Healthy() {
				asked, replicas = append(asked, r), append(replicas, replica)
			}
		}
	}
	for i, stamp := range versions.Confirm(ctx, c.scope.view, replicas, since) {
		if r := asked[i]; stamp.Known() {
			if r.stamp, r.err = stamp, nil; !stamp.SameCore(r.before.stamp) {
				r.before = replicaState{} // It may have been restored from anything.
			}
		}
	}
}

func (c *catchUp) answering() []*replicaChange {
	return slices.DeleteFunc(slices.Concat(c.shards...), func(r *replicaChange) bool { return r.err != nil })
}

// each does a step on every replica at once. One that fails drops out, and the
// catch-up fails if a shard has none left.
func (c *catchUp) each(step func(*replicaChange) error) error {
	var running sync.WaitGroup
	for _, r := range c.answering() {
		running.Go(func() { r.err = step(r) })
	}
	running.Wait()
	for i, replicas := range c.shards {
		if !slices.ContainsFunc(replicas, func(r *replicaChange) bool { return r.err == nil }) {
			failures := []error{fmt.Errorf("no replica of shard %s answers", c.scope.shards[i].Name)}
			for _, r := range replicas {
				failures = append(failures, r.err)
			}
			return errors.Join(failures...)
		}
	}
	return nil
}

// readNew reads up to so many of the documents that a replica has gained.
func (c *catchUp) readNew(ctx context.Context, r *replicaChange, most int) error {
	if r.watermark = r.before.watermark; r.isUnchanged() {
		return nil
	}
	limit := len(r.before.watermark.recent) + most
	copies, total, err := c.reader.Newest(ctx, r.replica, r.before.watermark.floor, limit)
	if err != nil {
		return err
	}
	r.total, r.isCutShort = total, total > int64(limit)
	r.watermark, r.unread = r.before.watermark.advance(copies, r.isCutShort)

	// Documents that come with old versions, as from a merge or a backup, show only
	// in the size. A second request is needed just where children add to that.
	expected := r.stamp.Documents - r.before.stamp.Documents + int64(len(r.before.watermark.recent))
	if r.before.stamp.Known() && total < expected {
		total, err = c.reader.countAbove(ctx, r.replica, r.before.watermark.floor)
		r.hasOlder = total < expected
	}
	return err
}

// readRest deals with large commits. In each shard only the replica that is
// furthest ahead matters, since the others' documents are among its own.
func (c *catchUp) readRest(ctx context.Context) error {
	var pending []*replicaChange
	for _, replicas := range c.shards {
		lead := leadOf(replicas)
		for _, r := range replicas {
			if r.isCutShort {
				r.unread = nil
			}
		}
		switch {
		case lead.hasOlder:
			c.skipped = true
		case !lead.isCutShort:
		case lead.total > largeCommit || !lead.before.stamp.Known():
			c.skipped = true
		default:
			pending = append(pending, lead)
		}
	}
	if pending == nil {
		return nil
	}
	c.onLarge()
	err := c.each(func(r *replicaChange) error {
		if slices.Contains(pending, r) {
			return c.readNew(ctx, r, largeCommit)
		}
		return nil
	})
	c.skipped = c.skipped || slices.ContainsFunc(pending, func(r *replicaChange) bool { return r.isCutShort || r.err != nil })
	return err
}

// leadOf prefers, among equals, the replica with the least left to read.
func leadOf(replicas []*replicaChange) *replicaChange {
	answering := slices.DeleteFunc(slices.Clone(replicas), func(r *replicaChange) bool { return r.err != nil })
	return slices.MaxFunc(answering, func(a, b *replicaChange) int {
		return cmp.Or(cmp.Compare(a.watermark.newest(), b.watermark.newest()), cmp.Compare(b.total, a.total))
	})
}

// lookUp finds a replica's copies of the fresh ids, and of the known duplicates that it may have gained or lost.
func (c *catchUp) lookUp(ctx context.Context, r *replicaChange, fresh []string) error {
	ids := fresh
	r.copies = map[string]Copy{}
	switch {
	case r.isUnchanged():
		maps.Copy(r.copies, r.before.held.copies)
	case r.before.held == nil || r.isCutShort || r.hasOlder:
		ids = slices.Concat(fresh, c.last.ids)
	default:
		// What its peers have may reach it in any order.
		ids = slices.Concat(fresh, c.last.heldIn(r.replica.Shard))
	}
	copies, err := c.reader.Lookup(ctx, r.replica, ids)
	for _, found := range copies {
		r.copies[found.ID] = found
	}
	return err
}

func (c *catchUp) snapshot() *snapshot {
	memo, _ := lru.New[string, []string](memoSize) // Only a size below 1 fails.
	next := &snapshot{ids: c.duplicates(), replicas: map[string]*replicaState{}, memo: memo}
	c.keep(next)
	if slices.ContainsFunc(stale(next.ids, next.holdingsIn(c.scope)), func(ids []string) bool { return len(ids) > maxStale }) {
		next.ids, next.overflows = nil, true
		c.keep(next)
	}
	return next
}

// duplicates returns, sorted, the ids that replicas of two shards hold.
func (c *catchUp) duplicates() (ids []string) {
	firstShard := map[string]*cluster.Shard{}
	for _, r := range c.answering() {
		for id := range r.copies {
			if first := firstShard[id]; first == nil {
				firstShard[id] = r.replica.Shard
			} else if first != r.replica.Shard {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// keep gives next each replica's state, with its copies of next.ids alone.
func (c *catchUp) keep(next *snapshot) {
	for _, replicas := range c.shards {
		var peers []*holdings
		for _, r := range replicas {
			if r.err != nil {
				next.replicas[r.replica.URL] = &replicaState{stamp: r.before.stamp, watermark: r.before.watermark}
				continue
			}
			held := &holdings{copies: map[string]Copy{}}
			for id, found := range r.copies {
				if _, isDuplicate := slices.BinarySearch(next.ids, id); isDuplicate {
					held.copies[id] = found
				}
			}
			if i := slices.IndexFunc(peers, held.agrees); i >= 0 {
				held = peers[i]
			}
			peers = append(peers, held)
			next.replicas[r.replica.URL] = &replicaState{stamp: r.stamp, watermark: r.watermark, held: held}
		}
	}
}

// leads returns the replica of each shard that a scan should read.
func (c *catchUp) leads() (replicas []*cluster.Replica, documents int64) {
	for _, shard := range c.shards {
		lead := leadOf(shard)
		replicas, documents = append(replicas, lead.replica), documents+lead.stamp.Documents
	}
	return replicas, documents
}

func (c *catchUp) foundChange() bool {
	return slices.ContainsFunc(c.answering(), func(r *replicaChange) bool { return !r.isUnchanged() })
}
