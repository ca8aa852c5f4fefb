package audit

import (
	"context"

	"github.com/solrgate/solrgate/internal/solr"
)

// absent stands for the version of a document that is not there.
const absent = -1

// versions are those that one replica has, by id.
type versions map[string]int64

func (v versions) of(id string) int64 {
	if version, found := v[id]; found {
		return version
	}
	return absent
}

// latest includes the writes that no commit has followed.
func (a *auditor) latest(ctx context.Context, r *replica, ids []string) (versions, error) {
	key := a.config.Schema.UniqueKey
	docs, err := a.calls.Get(ctx, r.Replica, ids, key, solr.VersionField)
	if err != nil {
		return nil, err
	}
	found := make(versions, len(docs))
	for _, doc := range docs {
		found[solr.Text(doc.Get(key))], _ = doc.Get(solr.VersionField).(int64)
	}
	return found, nil
}

// shardVersions are the latest on several replicas of one shard.
type shardVersions map[*replica]versions

func (a *auditor) latestOn(ctx context.Context, replicas []*replica, ids []string) (shardVersions, error) {
	all := make(shardVersions, len(replicas))
	for _, r := range replicas {
		var err error
		if all[r], err = a.latest(ctx, r, ids); err != nil {
			return nil, err
		}
	}
	return all, nil
}
