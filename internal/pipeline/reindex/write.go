package reindex

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/internal/update"
)

const (
	maxBatchBytes = 8 << 20
	sendAttempts  = 6
)

func jsonOf(object solr.Object) []byte { return jsonwire.Append(nil, object, jsonwire.Style{}) }

// change is a write to the new collection.
type change struct {
	update.Change
	// shard is where an implicit collection that has such a shard gets it.
	shard string
	// origin names it in an error.
	origin string
	// replaces means that the collection may have the id already.
	replaces bool
}

// changeTo returns a delete for a nil block.
func changeTo(id string, b *block) change {
	made := change{ID: id, origin: fmt.Sprintf("document %q", id)}
	if b != nil {
		made.Document, made.shard = jsonOf(b.doc), b.shard
	}
	return made
}

func replacing(id string, b *block) change {
	made := changeTo(id, b)
	made.replaces = true
	return made
}

// write applies changes to the new collection, and fails if Solr refuses any.
func (s *site) write(ctx context.Context, changes []change) error {
	rejected, err := s.offer(ctx, changes)
	var refusals []string
	for _, rejection := range rejected {
		refusals = append(refusals, fmt.Sprintf("%s: %s", changes[rejection.Index].origin, rejection.Cause.Message))
	}
	if refusals != nil {
		err = errors.Join(fmt.Errorf("%s refuses %s", s.progress.Next, some(refusals)), err)
	}
	return err
}

func (s *site) offer(ctx context.Context, changes []change) (rejected []update.Rejection, err error) {
	for attempt, pause := 1, time.Second; len(changes) > 0; attempt, pause = attempt+1, 2*pause {
		c, openErr := s.open(ctx, s.progress.Next)
		if openErr != nil {
			return nil, openErr
		}
		rejected, err = c.send(ctx, changes)
		if err == nil || solr.IsDenied(err) || attempt == sendAttempts || pipeline.Sleep(ctx, pause) != nil {
			break
		}
	}
	return rejected, err
}

// send takes no id twice, unless its changes name the same shard.
func (c *opened) send(ctx context.Context, changes []change) (rejected []update.Rejection, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var stale []update.Change
	groups := map[*cluster.Shard][]int{}
	for i, next := range changes {
		if next.replaces && next.Document != nil && c.AllowsDuplicates() {
			// It may be moving to another shard.
			stale = append(stale, update.Change{ID: next.ID})
		}
		var home *cluster.Shard
		if c.Router == "implicit" && c.RouterField == "" && next.Document != nil {
			home = c.Shard(next.shard)
		}
		groups[home] = append(groups[home], i)
	}
	if refused, err := update.Send(ctx, c.view, stale, solr.Params{}); err != nil {
		return nil, err
	} else if len(refused) > 0 {
		return nil, refused[0].Cause
	}
	for home, indexes := range groups {
		batch := make([]update.Change, len(indexes))
		for i, index := range indexes {
			batch[i] = changes[index].Change
		}
		var refused []update.Rejection
		if home == nil {
			refused, err = update.Send(ctx, c.view, batch, solr.Params{})
		} else {
			refused, err = update.SendTo(ctx, c.view, home, batch, solr.Params{})
		}
		if err != nil {
			return nil, err
		}
		for _, rejection := range refused {
			rejected = append(rejected, update.Rejection{Index: indexes[rejection.Index], Cause: rejection.Cause})
		}
	}
	slices.SortFunc(rejected, func(a, b update.Rejection) int { return a.Index - b.Index })
	return rejected, nil
}

// writeEverywhere keeps to the rate.
func (r *run) writeEverywhere(ctx context.Context, changes []change) error {
	if err := r.limiter.WaitN(ctx, len(changes)); err != nil {
		return err
	}
	return r.each(ctx, func(s *site, ctx context.Context) error { return s.write(ctx, changes) })
}
