package update

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

var errNoLeader = errors.New("it has no leader to say whether it holds a document")

// holding is what one shard has of some ids.
type holding struct {
	shard    *cluster.Shard
	versions map[string]int64
	err      error
}

// locate returns the shard with the newest copy of each id that has one, by
// real-time get, or nil for no ids. A caller who may not read learns nothing.
func (t *target) locate(ctx context.Context, shards []*cluster.Shard, ids []string) map[string]*cluster.Shard {
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(t.timeout, time.Minute))
	defer cancel()
	holdings := make([]*holding, len(shards))
	for i, shard := range shards {
		holdings[i] = &holding{shard: shard, versions: map[string]int64{}}
	}
	each(holdings, func(h *holding) { h.err = t.look(ctx, h, ids) })

	holders, newest := map[string]*cluster.Shard{}, map[string]int64{}
	for _, h := range holdings {
		if h.err != nil && !solr.IsDenied(h.err) {
			t.fail(h.shard, errors.New(h.err.Error())) // Not wrapped: its status is not about the update.
		}
		for id, version := range h.versions {
			if holders[id] == nil || version > newest[id] {
				holders[id], newest[id] = h.shard, version
			}
		}
	}
	return holders
}

func (t *target) look(ctx context.Context, h *holding, ids []string) error {
	leader := h.shard.Leader()
	if leader == nil {
		return errNoLeader
	}
	const idsPerRequest = 1000
	key := t.config.Schema.UniqueKey
	for some := range slices.Chunk(ids, idsPerRequest) {
		params := solr.Params{
			"ids": {solr.JoinList(some)}, "fl": {key, solr.VersionField}, "distrib": {"false"}, "expandMacros": {"false"}, "wt": {"javabin"},
		}
		reply, err := t.view.Ask(ctx, leader, "locate", "/get", params.Encode())
		if err != nil {
			return err
		}
		found, _ := reply.Get("response").(*solr.DocumentList)
		if found == nil {
			return errors.New("its /get lists no documents")
		}
		for _, doc := range found.Docs {
			h.versions[solr.Text(doc.Fields.Get(key))], _ = doc.Fields.Get(solr.VersionField).(int64)
		}
	}
	return nil
}
