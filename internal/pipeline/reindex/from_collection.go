package reindex

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/spool"
)

// collectionSource copies each region's own collection, since versions and
// direct writes are a region's own.
type collectionSource struct {
	*run
	name string
}

func (r *run) openCollection(ctx context.Context, name string) (source, error) {
	return &collectionSource{r, name}, r.each(ctx, func(s *site, ctx context.Context) error {
		collection, err := s.resolve(name)
		if err != nil {
			return err
		}
		if collection == "" {
			return fmt.Errorf("--from %s is no file, collection or alias", name)
		}
		s.progress = progress{Source: collection, NewestBy: r.NewestBy, DropFields: r.DropFields}
		reader, err := s.newBlockReader(ctx, collection, r.NewestBy)
		if err != nil {
			return err
		}
		if r.DryRun {
			r.tellRemade(s, reader)
		}
		return reader.checkReadable()
	})
}

func (r *run) tellRemade(s *site, reader *blockReader) {
	if len(reader.remade) > 0 {
		r.tell(s, "these are not stored, so they will hold what copyField puts there and nothing that was written straight to them: %s", some(reader.remade))
	}
}

func (c *collectionSource) String() string {
	return fmt.Sprintf("copy the newest copy of each document in %s, and catch up with its writes before the swap and after it", c.name)
}

func (c *collectionSource) hold(context.Context) error { return nil }
func (c *collectionSource) close()                     {}

func (c *collectionSource) begin(ctx context.Context, s *site) (err error) {
	if s.progress.Copied, err = s.lastVersions(ctx, s.progress.Source); err != nil {
		return err
	}
	s.follower = follower{seen: s.progress.Copied, seenAt: time.Now()}
	if s.progress.Source != s.live {
		return c.guard(ctx, s)
	}
	return nil
}

func (c *collectionSource) load(ctx context.Context) error {
	return c.each(ctx, func(s *site, ctx context.Context) error { return c.copy(ctx, s) })
}

type located struct{ ID, Shard string }

func (c *collectionSource) copy(ctx context.Context, s *site) error {
	if err := pipeline.Sleep(ctx, grace-time.Since(s.follower.seenAt)); err != nil {
		return err
	}
	// All that this pass sees is about to be copied.
	p, err := s.startPass(ctx, baseline)
	if err != nil {
		return err
	}
	if from, to := p.from.config.Schema.UniqueKey, p.to.config.Schema.UniqueKey; from != to {
		return fmt.Errorf("the uniqueKey is %s in the source and %s in the new schema", from, to)
	}
	if err := p.from.checkReadable(); err != nil {
		return err
	}
	c.tellRemade(s, p.from) // Only now has all that the source holds been committed.
	// The ids wait in a file, because Solr ends an export that is read slowly.
	var (
		ids   spool.Spool[located]
		stale int
	)
	defer ids.Discard()
	err = p.from.copies.Scan(ctx, p.from.leaders, func(copies []dedup.Copy) error {
		newest := slices.MaxFunc(copies, dedup.Compare)
		if len(copies) > 1 || newest.Repeated {
			stale++
		}
		return ids.Add(located{newest.ID, newest.Replica.Shard.Name})
	})
	if err != nil {
		return err
	}
	c.tell(s, "loading %d documents from %s", ids.Len(), p.from.Name)
	if stale > 0 {
		c.tell(s, "%d ids have several copies, of which only the newest is kept", stale)
	}
	advance, end := c.bar("Loading "+s.Name, ids.Len())
	defer end()
	return ids.Drain(int64(c.Batch), func(batch []located) error {
		defer func() { advance(s.loaded) }()
		return c.copyBatch(ctx, s, p.from, batch)
	})
}

func (c *collectionSource) copyBatch(ctx context.Context, s *site, from *blockReader, batch []located) (err error) {
	byShard := map[string][]string{}
	for _, item := range batch {
		byShard[item.Shard] = append(byShard[item.Shard], item.ID)
	}
	if err := c.limiter.WaitN(ctx, len(batch)); err != nil {
		return err
	}
	// A long load outlasts leaders.
	if from.opened, err = s.open(ctx, from.Name); err != nil {
		return err
	}
	blocks, err := from.fetchAll(ctx, byShard)
	if err != nil {
		return err
	}
	var changes []change
	for _, id := range slices.Sorted(maps.Keys(blocks)) {
		changes = append(changes, changeTo(id, blocks[id]))
	}
	s.loaded += int64(len(changes))
	return s.write(ctx, changes)
}
