package cache

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Luke and the searcher's metrics both give the version of the searcher that
// serves: through soft commits, slow warming and replication.

var errNoStartTime = errors.New("its node does not say when the core was loaded")

// isRefusal picks the errors that asking again at once would not mend.
func isRefusal(err error) bool { return router.IsCallersFault(err) || errors.Is(err, errNoStartTime) }

// askLuke works on any core, with only the read permission.
func askLuke(ctx context.Context, view *router.View, replica *cluster.Replica) (Stamp, error) {
	reply, err := view.Ask(ctx, replica, "probe", "/admin/luke", "wt=javabin&numTerms=0&show=index")
	if err != nil {
		return Stamp{}, err
	}
	index := solr.Entries(reply.Get("index"))
	return stampOf(ctx, replica, index.Get("version"), index.Get("numDocs"))
}

// askMetrics covers several cores of a node for less than Luke takes for one,
// but only on Solr 9. A stamp is zero if the reply lacks it.
func askMetrics(ctx context.Context, view *router.View, replicas []*cluster.Replica) ([]Stamp, error) {
	prefixes := make([]string, len(replicas))
	params := []byte("wt=javabin")
	for i, replica := range replicas {
		prefixes[i] = registryOf(replica, view.Map.Standalone) + ":SEARCHER.searcher."
		for _, name := range []string{"indexVersion", "numDocs"} {
			params = append(append(append(params, "&key="...), url.QueryEscape(prefixes[i])...), name...)
		}
	}
	reply, err := view.AskNode(ctx, replicas[0].Node, "probe", "/admin/metrics", string(params))
	values := solr.Entries(reply.Get("metrics"))
	stamps := make([]Stamp, len(replicas))
	for i, replica := range replicas {
		stamps[i], _ = stampOf(ctx, replica, values.Get(prefixes[i]+"indexVersion"), values.Get(prefixes[i]+"numDocs"))
	}
	return stamps, err
}

// registryOf is right for a core that Solr has named. Any other has no such registry.
func registryOf(replica *cluster.Replica, standalone bool) string {
	if standalone {
		return "solr.core." + replica.Core
	}
	collection, shard := replica.Shard.Collection.Name, replica.Shard.Name
	return "solr.core." + collection + "." + shard + "." + strings.TrimPrefix(replica.Core, collection+"_"+shard+"_")
}

func stampOf(ctx context.Context, replica *cluster.Replica, version, documents any) (stamp Stamp, err error) {
	var hasVersion bool
	stamp.version, hasVersion = version.(int64)
	count, hasCount := documents.(int32)
	if stamp.Documents = int64(count); !hasVersion || !hasCount {
		return Stamp{}, errors.New(replica.URL + " gave no index version")
	}
	if stamp.started = replica.AwaitStarted(ctx); stamp.started == "" {
		return Stamp{}, errNoStartTime
	}
	return stamp, nil
}
