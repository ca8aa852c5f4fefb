package router

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"go.opentelemetry.io/otel/propagation"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
)

// Others returns a view of names in each region but home, in whatever state it is.
func (rs Regions) Others(ctx context.Context, home *View, names string) (views []*View) {
	for _, r := range rs[1:] {
		caller := home.caller
		if login, found := r.options.Load().Logins[caller.Authorization]; found {
			caller.Authorization = login
		}
		views = append(views, r.View(ctx, names, nil, caller))
	}
	return views
}

// Beside returns the view of other names in the very same map.
func (v *View) Beside(names string) *View {
	other := *v
	other.names, other.Collections = names, v.Map.Resolve(names)
	return &other
}

// Newest returns a collection as it is now, or as it was if it has gone. A long
// upload outlasts its view's map.
func (v *View) Newest(collection *cluster.Collection) *cluster.Collection {
	if newest := v.router.watcher.Map().Collections[collection.Name]; newest != nil {
		return newest
	}
	return collection
}

// Update is a whole body for an update handler.
type Update struct {
	// Handler is a path below a core. Query is URL-encoded.
	Handler, Query string
	Header         http.Header
	// Body may still be read after the reply has come, so it must never change.
	Body []byte
}

func (u Update) exchange(index string) transport.Exchange {
	return transport.Exchange{
		Method: http.MethodPost, Path: transport.Prefix + "/" + index + u.Handler, Query: u.Query, Header: u.Header.Clone(),
		Body: u.open(), Length: int64(len(u.Body)),
	}
}

func (u Update) open() io.ReadCloser { return io.NopCloser(bytes.NewReader(u.Body)) }

// Delegate leaves it to Solr to distribute an update over a collection or alias.
func (v *View) Delegate(ctx context.Context, name string, u Update) (*http.Response, error) {
	return v.Forward(ctx, Delegation{Exchange: u.exchange(name), Body: u.open, Name: name, Handler: u.Handler})
}

// Post sends an update to a shard's leader or, while none can be reached, to
// another replica, which hands it on. It goes on to the next only if
// the last cannot have taken any of it. The error is a *solr.Error.
func (v *View) Post(ctx context.Context, shard *cluster.Shard, u Update) (*http.Response, error) {
	failure := solr.Errorf(http.StatusServiceUnavailable, "no replica is active")
	var tried []string
	for hasRefreshed := false; ctx.Err() == nil; {
		replica := nextWriter(shard, tried)
		if replica == nil && !hasRefreshed {
			hasRefreshed = true
			v.router.watcher.Refresh(ctx)
			if newest := v.Newest(shard.Collection).Shard(shard.Name); newest != nil {
				replica, shard = nextWriter(newest, tried), newest
			}
		}
		if replica == nil {
			break
		}
		tried = append(tried, replica.URL)
		response, err := v.postTo(ctx, replica, u)
		switch {
		case errors.Is(err, transport.ErrNotSent):
			failure = solr.Errorf(http.StatusServiceUnavailable, "no replica can be reached: %v", err)
		case err != nil:
			return nil, solr.Errorf(http.StatusBadGateway, "%s gave no answer, and may or may not have carried out the request: %v", replica.URL, err)
		case response.StatusCode == http.StatusNotFound:
			_ = response.Body.Close()
			failure = solr.Errorf(http.StatusServiceUnavailable, "%s has gone", replica.URL)
		case response.StatusCode == http.StatusOK && !replica.Leader && !v.keepsLeader(ctx, shard):
			// Solr can drop commands as it turns to a new leader, and still say 200.
			_ = response.Body.Close()
			return nil, solr.Errorf(http.StatusBadGateway, "the shard's leader changed, so %s may have carried out only a part of the request", replica.URL)
		default:
			return response, nil
		}
		v.router.watcher.Hint()
	}
	return nil, failure
}

// keepsLeader reports whether the shard still has the active leader that it had.
func (v *View) keepsLeader(ctx context.Context, shard *cluster.Shard) bool {
	v.router.watcher.Refresh(ctx)
	before, newest := shard.Leader(), v.Newest(shard.Collection).Shard(shard.Name)
	return before != nil && newest != nil && newest.Leader() != nil && newest.Leader().URL == before.URL
}

func nextWriter(shard *cluster.Shard, tried []string) (best *cluster.Replica) {
	merit := func(r *cluster.Replica) (n int) {
		if r.Healthy() {
			n += 2
		}
		if r.Leader {
			n++
		}
		return n
	}
	for _, r := range shard.Replicas {
		if r.Active && !slices.Contains(tried, r.URL) && (best == nil || merit(r) > merit(best)) {
			best = r
		}
	}
	return best
}

func (v *View) postTo(ctx context.Context, replica *cluster.Replica, u Update) (*http.Response, error) {
	exchange := u.exchange(replica.Core)
	ctx, watch := v.start(ctx, step{phase: "update", round: noRound, replica: replica})
	v.introduce(ctx, propagation.HeaderCarrier(exchange.Header))
	response, err := v.client(replica.Node).Stream(ctx, exchange)
	watch.stop(failureOf(response, err))
	return response, err
}
