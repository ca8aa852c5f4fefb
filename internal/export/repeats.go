package export

import (
	"context"
	"fmt"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// IsUnique reports whether the core proves that no two of its documents share a
// term of an indexed field. It walks the terms, up to the first that they do,
// and unlike a Source's other requests leaves an entry in the filterCache.
func (s *Source) IsUnique(ctx context.Context, replica *cluster.Replica, field string) bool {
	if s.paging == exportHandler {
		return false
	}
	params := PlainParams(AllDocuments)
	params.Set("wt", "javabin")
	params.Set("rows", "0")
	params.Set("json.facet", fmt.Sprintf(`{shared:{type:terms,field:%q,method:stream,sort:"index asc",mincount:2,limit:1,cacheDf:-1}}`, field))
	ctx, cancel := context.WithTimeout(ctx, s.stallTimeout)
	defer cancel()
	reply, err := s.view.Ask(ctx, replica, "scan", s.paging, params.Encode())
	facets := solr.Entries(reply.Get("facets"))
	buckets, listed := solr.Entries(facets.Get("shared")).Get("buckets").([]any)
	return err == nil && (listed && len(buckets) == 0 || solr.Text(facets.Get("count")) == "0")
}
