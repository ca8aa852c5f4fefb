// Package export reads many documents from cores, and merges the cores' sorted
// streams into one: a Source as rows of a few fields by the uniqueKey, and Shares
// as tuples in any order that /export has. Memory does not grow with the number
// of documents, a slow reader slows the cores, and a stream that is incomplete
// for any reason ends in an error.
package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// stallTimeout is how long a core may keep a reader waiting for its next byte.
const stallTimeout = time.Minute

// Source reads the same fields from any core that has a given config. It is
// safe for concurrent use, and asks Solr not to cache its queries.
type Source struct {
	view   *router.View
	fields []field
	// streaming serves long answers and paging short ones. Either stands in
	// where the config or the schema rules the other out.
	streaming, paging string
}

type field struct {
	name string
	kind kind
}

// Selection picks the documents that match all of its queries. Each names its
// own parser.
type Selection []string

// AllDocuments selects children too.
var AllDocuments = Selection{"{!lucene}*:*"}

// NewSource returns a source of the uniqueKey and the named fields, which must
// be single numbers, dates or strings.
func NewSource(view *router.View, config *cluster.Config, names ...string) (*Source, error) {
	if config.Schema.UniqueKey == "" {
		return nil, errors.New("the schema has no uniqueKey")
	}
	s := &Source{view: view}
	hasDocValues := true
	for i, name := range slices.Concat([]string{config.Schema.UniqueKey}, names) {
		declared, exists := config.Schema.Field(name)
		kind := kindOfClass[declared.Class]
		if i == 0 && kind == kindMissing {
			// An analysed key serves for as long as its terms sort as its text
			// does, which Merge checks.
			kind, hasDocValues = kindText, false
		}
		switch {
		case !exists:
			return nil, fmt.Errorf("the schema has no field %s", name)
		case declared.MultiValued:
			return nil, fmt.Errorf("field %s is multi-valued", name)
		case kind == kindMissing:
			return nil, fmt.Errorf("field %s is a %s, and not a number, date or string", name, declared.Class)
		case !declared.Stored && !declared.DocValues:
			return nil, fmt.Errorf("field %s is not stored and has no docValues", name)
		}
		s.fields = append(s.fields, field{name, kind})
		hasDocValues = hasDocValues && declared.DocValues
	}
	s.paging = config.PlainHandler()
	s.streaming = s.paging
	if hasDocValues && config.IsExportPlain() {
		s.streaming = exportHandler
	}
	if s.streaming == "" {
		return nil, ErrNoPlainHandler
	}
	if s.paging == "" {
		s.paging = s.streaming
	}
	return s, nil
}

// Top returns a core's first rows in the order of a sort parameter, and how
// many documents are selected in all.
func (s *Source) Top(ctx context.Context, replica *cluster.Replica, selection Selection, sort string, limit int) (rows []Row, total int64, err error) {
	params := s.params(selection, sort)
	params.Set("rows", strconv.Itoa(limit))
	reply, err := s.open(ctx, replica, s.paging, params)
	if err != nil {
		return nil, 0, inShard(replica, err)
	}
	defer reply.close()
	for int64(len(rows)) < min(int64(limit), reply.numFound) {
		row, err := reply.next()
		if errors.Is(err, io.EOF) {
			err = errCutShort
		}
		if err != nil {
			return nil, 0, inShard(replica, err)
		}
		rows = append(rows, slices.Clone(row))
	}
	// /export takes no limit, so it may have to be cut off.
	if s.paging != exportHandler || int64(len(rows)) == reply.numFound {
		if _, err := reply.next(); err == nil {
			return nil, 0, inShard(replica, errors.New("more documents came than were asked for"))
		} else if !errors.Is(err, io.EOF) {
			return nil, 0, inShard(replica, err)
		}
	}
	return rows, reply.numFound, nil
}

// Count returns how many documents a core has, children included.
func (s *Source) Count(ctx context.Context, replica *cluster.Replica) (int64, error) {
	_, total, err := s.Top(ctx, replica, AllDocuments, s.fields[0].name+" asc", 0)
	return total, err
}

// IsSnapshot reports whether Merge gives each replica's rows of one moment.
func (s *Source) IsSnapshot() bool { return s.streaming == exportHandler }

// CanSortByPosition reports whether Top takes _docid_ in its sort.
func (s *Source) CanSortByPosition() bool { return s.paging != exportHandler }

func (s *Source) params(selection Selection, sort string) solr.Params {
	params := PlainParams(selection)
	var names []string
	for _, f := range s.fields {
		if !slices.Contains(names, f.name) {
			names = append(names, f.name)
		}
	}
	params.Set("fl", strings.Join(names, ","))
	params.Set("sort", sort)
	return params
}

func inShard(replica *cluster.Replica, err error) error {
	return fmt.Errorf("shard %s (%s): %w", replica.Shard.Name, replica.Core, err)
}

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
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	reply, err := s.view.Ask(ctx, replica, "scan", s.paging, params.Encode())
	facets := solr.Entries(reply.Get("facets"))
	buckets, listed := solr.Entries(facets.Get("shared")).Get("buckets").([]any)
	return err == nil && (listed && len(buckets) == 0 || solr.Text(facets.Get("count")) == "0")
}
