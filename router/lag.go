package router

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	// Finding the highest version reads all of them, once after each commit. So it
	// is done only for shards in use, and may take a while.
	lagIdleTime = 10 * time.Minute
	lagTimeout  = 30 * time.Second
)

// lag is a version that a replica has still to show. It is judged by how long
// that takes: the gap between two versions says only how rare writes are.
type lag struct {
	owed     int64
	since    time.Time
	isBehind bool
}

func (l *lag) observe(shown, newest int64, limit time.Duration) {
	now := time.Now()
	isLate := now.Sub(l.since) > limit
	switch {
	case shown == newest:
		*l = lag{}
	case l.since.IsZero():
		l.owed, l.since = newest, now
	case shown >= l.owed && shown < newest:
		// One that keeps arriving late stays behind.
		*l = lag{owed: newest, since: now, isBehind: isLate}
	default:
		l.isBehind = l.isBehind || isLate
	}
}

func (v *View) checkLag(ctx context.Context) {
	shards := map[*cluster.Shard]bool{}
	for url, c := range v.router.cores.all {
		replica := v.Map.ReplicaAt(url)
		c.locked(func() {
			if replica == nil || v.options.MaxLag == 0 || len(replica.Shard.Replicas) < 2 {
				c.lag = lag{}
			} else if c.lag.isBehind || time.Since(c.used) < lagIdleTime {
				shards[replica.Shard] = true
			}
		})
	}
	for shard := range shards {
		v.compareReplicas(ctx, shard)
	}
}

// newestDocument is the one with the highest version that a replica shows.
type newestDocument struct {
	id      string
	version int64
}

func (v *View) compareReplicas(ctx context.Context, shard *cluster.Shard) {
	config := v.router.watcher.KnownConfig(shard.Collection)
	if config == nil {
		return
	}
	shown := map[*cluster.Replica]newestDocument{}
	var leader *cluster.Replica
	for _, replica := range shard.Replicas {
		if !replica.Healthy() || replica.Node.Silence() >= silentAfter {
			continue
		}
		if own, known := v.newestOn(ctx, replica, config.Schema.UniqueKey); known {
			shown[replica] = own
		}
		if replica.Leader {
			leader = replica
		}
	}
	if len(shown) < 2 {
		return
	}
	// A delete lowers the highest version, so a replica that has missed one looks
	// ahead. The newest that counts is one which the leader still has.
	documents := slices.SortedFunc(maps.Values(shown), func(a, b newestDocument) int { return cmp.Compare(b.version, a.version) })
	documents = slices.Compact(documents)
	for len(documents) > 1 && leader != nil && v.hasDeleted(ctx, leader, documents[0]) {
		documents = documents[1:]
	}
	for replica, own := range shown {
		c := v.router.core(replica)
		c.locked(func() { c.lag.observe(own.version, documents[0].version, v.options.MaxLag) })
	}
}

func (v *View) newestOn(ctx context.Context, replica *cluster.Replica, uniqueKey string) (newest newestDocument, known bool) {
	reply, _ := v.askPlainly(ctx, replica, lagTimeout, solr.Params{"q": {"*:*"}, "sort": {solr.VersionField + " desc"}, "rows": {"1"}, "fl": {uniqueKey, solr.VersionField}})
	list, known := reply.Get("response").(*solr.DocumentList)
	if known && len(list.Docs) > 0 {
		newest.id = solr.Text(list.Docs[0].Fields.Get(uniqueKey))
		newest.version, known = list.Docs[0].Fields.Get(solr.VersionField).(int64)
	}
	return newest, known
}

// hasDeleted asks by real-time get, which sees past the last commit.
func (v *View) hasDeleted(ctx context.Context, replica *cluster.Replica, document newestDocument) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	reply, err := v.Ask(ctx, replica, "check", "/get", "wt=javabin&distrib=false&fl=_version_&id="+url.QueryEscape(document.id))
	return err == nil && reply.Get("doc") == nil
}
