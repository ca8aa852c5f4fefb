package update

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/router"
)

// Change adds a whole document, or deletes one.
type Change struct {
	// ID is the unique key of the document to delete. An add is placed by what
	// its document says.
	ID string
	// Document is a JSON object as /update takes it, or nil for a delete.
	Document []byte
}

// Rejection is a change that Solr will never take as it is.
type Rejection struct {
	// Index is its place in the batch.
	Index int
	Cause *solr.Error
}

var (
	errNoOneTarget = errors.New("the name does not stand for exactly one collection")
	errStandalone  = errors.New("it is not in SolrCloud")
)

// Send applies a batch to the view's one collection, in order per id, with
// params, such as commitWithin. A nil error means that Solr has taken every
// change but the rejected ones, which are in order. Any other error joins a
// *TargetError for each shard that is down or busy, or refuses the account, and
// sending the batch again is harmless.
//
// Finding a rejected change repeats those before it, so a batch must hold no
// atomic update and no _version_. Changes are placed by the shards of the
// view's collection as it stands: take a new view for each attempt.
func Send(ctx context.Context, view *router.View, batch []Change, params solr.Params) ([]Rejection, error) {
	if len(view.Collections) != 1 {
		return nil, &TargetError{Region: view.Region, Collection: view.Names(), Err: errNoOneTarget}
	}
	request := &Request{Handler: "/update", Params: params.Clone(), Header: http.Header{}}
	request.Params.Set("maxErrors", "0") // A tolerant chain would drop a bad document and succeed.
	p := newPlan(ctx, view, request.Handler, request.Params)
	if p.config == nil {
		_, err := view.Config(ctx, view.Collections[0])
		return nil, &TargetError{Region: view.Region, Collection: view.Collections[0].Name, Err: cmp.Or(err, errStandalone)}
	}
	t := newTarget(view, p, jsonwire.Commands, request, 0)
	t.sifts = true
	t.apply(ctx, t.itemsOf(batch))
	t.commit(ctx)

	slices.SortFunc(t.rejected, func(a, b Rejection) int { return a.Index - b.Index })
	var failures []error
	for _, failure := range t.failures {
		failures = append(failures, failure)
	}
	return slices.CompactFunc(t.rejected, func(a, b Rejection) bool { return a.Index == b.Index }), errors.Join(failures...)
}

// SendTo is Send with one shard in place of the view's collection, so that it
// gets the changes that the gateway is free to place.
func SendTo(ctx context.Context, view *router.View, shard *cluster.Shard, batch []Change, params solr.Params) ([]Rejection, error) {
	narrowed, collection := *view, *shard.Collection
	collection.Shards, narrowed.Collections = []*cluster.Shard{shard}, []*cluster.Collection{&collection}
	return Send(ctx, &narrowed, batch, params)
}

// itemsOf rejects the changes that are no JSON objects.
func (t *target) itemsOf(batch []Change) []item {
	fields := fieldsOf([]*target{t})
	// Each reader stands at the start of an item of its list.
	adds, deletes := t.format.NewReader(fields), t.format.NewReader(fields)
	step := func(reader command.Reader, punctuation string) {
		_, _ = reader.Next([]byte(punctuation), &command.Command{})
	}
	step(adds, "[")
	step(deletes, "{")
	step(deletes, `"delete":[`)

	items := make([]item, 0, len(batch))
	for i, change := range batch {
		reader, text := adds, bytes.TrimSpace(change.Document)
		if change.Document == nil {
			reader, text = deletes, t.format.BareDelete(change.ID)
		}
		it := item{index: i}
		n, err := 0, errors.New("it does not start with a brace")
		if change.Document == nil || bytes.HasPrefix(text, []byte("{")) {
			n, err = reader.Next(text, &it.Command)
		}
		if step(reader, ","); err == nil && n < len(text) {
			err = errors.New("text after the end")
		}
		if err != nil {
			t.rejected = append(t.rejected, Rejection{i, solr.Errorf(http.StatusBadRequest, "the document is no JSON object: %v", err)})
			continue
		}
		it.hasNewField, fields.HasMetNew = fields.HasMetNew, false
		items = append(items, it)
	}
	return items
}
