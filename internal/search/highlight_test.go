package search

import (
	"reflect"
	"testing"

	"github.com/solrgate/solrgate/internal/solr"
)

// When one shard fails or commits between the phases, another may be asked a
// second time, for the documents that have moved up into the page.
func TestEachHitHasItsEntryFromItsOwnReply(t *testing.T) {
	shard := &shardResult{}
	want := solr.Object{{Name: "a", Value: "first"}, {Name: "b", Value: "second"}}
	var hits []*hit
	for _, entry := range want {
		hits = append(hits, &hit{shard: shard, id: entry.Name, reply: solr.Object{{Name: "highlighting", Value: solr.Object{entry}}}})
	}
	if got := byDocument(hits, func(reply solr.Object) any { return reply.Get("highlighting") }); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
