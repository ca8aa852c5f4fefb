package router

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
)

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
		response, err := v.sendOnce(ctx, "update", replica.Node, replica, u.exchange(replica.Core))
		switch {
		case errors.Is(err, transport.ErrNotSent):
			failure = solr.Errorf(http.StatusServiceUnavailable, "no replica can be reached: %v", err)
		case err != nil:
			return nil, mayHaveBeenDone(replica.URL, err)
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
