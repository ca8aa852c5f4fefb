package feed

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/pipeline/snapshot"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/update"
	"github.com/solrgate/solrgate/router"
)

// delivery puts documents into the one collection of a view.
type delivery struct {
	view   *router.View
	params solr.Params
}

// deliver returns the documents that the collection will not take as they are.
func (d delivery) deliver(ctx context.Context, documents []snapshot.Document) ([]update.Rejection, error) {
	batch := make([]update.Change, len(documents))
	for i, document := range documents {
		batch[i] = update.Change{ID: document.ID, Document: document.Body}
	}
	if err := d.evict(ctx, batch); err != nil {
		return nil, err
	}
	rejected, err := update.Send(ctx, d.view, batch, d.params)
	if crashIn(err) != nil {
		return d.oneByOne(ctx, batch)
	}
	return rejected, err
}

// home returns the shard that an added document belongs on, or nil.
func (d delivery) home(change update.Change) *cluster.Shard {
	collection := d.view.Collections[0]
	fields, _ := snapshot.ParseFields(change.Document) // A delete has none.
	text := func(name string) string {
		if unquoted, err := jsontext.AppendUnquote(nil, fields.Get(name)); err == nil {
			return string(unquoted)
		}
		return string(fields.Get(name))
	}
	switch {
	case !collection.IsHashed():
		return cmp.Or(collection.Shard(text(cmp.Or(collection.RouterField, solr.RouteField))), collection.StableHome(change.ID))
	case collection.HashedField() == "":
		return collection.Home(change.ID)
	case fields.Get(collection.HashedField()) == nil:
		return nil
	}
	return collection.Home(text(collection.HashedField()))
}

// evict deletes each document from the shards that it does not belong on, where
// more than its id places it: Solr leaves the old copy when a router.field changes.
func (d delivery) evict(ctx context.Context, batch []update.Change) error {
	collection := d.view.Collections[0]
	if !collection.AllowsDuplicates() {
		return nil
	}
	homes := make([]*cluster.Shard, len(batch))
	for i, change := range batch {
		if change.Document != nil {
			homes[i] = d.home(change)
		}
	}
	for _, shard := range collection.ActiveShards() {
		var deletes []update.Change
		for i, home := range homes {
			if home != nil && home != shard {
				deletes = append(deletes, update.Change{ID: batch[i].ID})
			}
		}
		route, err := shard.UpdateRoute()
		if err != nil {
			return err
		}
		params := d.params.Clone()
		params.Set(solr.RouteField, route)
		if refused, err := update.SendTo(ctx, d.view, shard, deletes, params); err != nil {
			return err
		} else if len(refused) > 0 {
			return fmt.Errorf("removing a copy from %s/%s: %w", collection.Name, shard.Name, refused[0].Cause)
		}
	}
	return nil
}

// crashIn returns Solr's reply if it is a 500.
func crashIn(err error) *solr.Error {
	if said, is := errors.AsType[*solr.Error](err); is && said.Status == http.StatusInternalServerError {
		return said
	}
	return nil
}

// oneByOne tells a document that makes an update processor throw from a shard
// that is broken, for Solr answers 500 to both. A document is to blame only if
// its shard fails on it twice, and takes another just before and after the second time.
func (d delivery) oneByOne(ctx context.Context, batch []update.Change) (rejected []update.Rejection, err error) {
	send := func(i int) ([]update.Rejection, error) { return update.Send(ctx, d.view, batch[i:i+1], d.params) }
	var suspects []int
	witnesses := map[*cluster.Shard]int{}
	for i := range batch {
		switch refusal, err := send(i); {
		case crashIn(err) != nil:
			suspects = append(suspects, i)
		case err != nil:
			return nil, err
		case len(refusal) > 0:
			rejected = append(rejected, update.Rejection{Index: i, Cause: refusal[0].Cause})
		case batch[i].Document != nil:
			witnesses[d.home(batch[i])] = i
		}
	}
	for _, i := range suspects {
		witness, hasWitness := witnesses[d.home(batch[i])]
		if hasWitness {
			if _, err := send(witness); err != nil {
				return nil, err
			}
		}
		refusal, err := send(i)
		if crash := crashIn(err); crash != nil && hasWitness {
			refusal = []update.Rejection{{Cause: crash}}
			_, err = send(witness)
		}
		if err != nil {
			return nil, err
		}
		if len(refusal) > 0 {
			rejected = append(rejected, update.Rejection{Index: i, Cause: refusal[0].Cause})
		}
	}
	return rejected, nil
}
