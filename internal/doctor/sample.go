package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// These bound a measurement, whatever the size of the collection.
const (
	maxSampledShards = 32
	maxSampledFields = 3
	shardsPerWindow  = 2
	termsPerWindow   = 20
)

// windowStarts divide a term dictionary, leaving out the numbers. Asking for a
// field's commonest terms would walk all of it; a window is read in index order
// and only until it has given enough. The last five are for other scripts.
var windowStarts = []string{"a", "d", "h", "m", "r", "t", "α", "а", "о", "א", "ぁ"}

type term struct{ field, text string }

// sample holds some real terms, and what each shard would score them by.
type sample struct {
	fields []string
	terms  []term
	shards []*shardSample
}

type shardSample struct {
	name    string
	replica *cluster.Replica
	// docCounts is by field, and docFreqs by field and term.
	docCounts map[string]int64
	docFreqs  map[string]map[string]int64
}

func (d *Doctor) sampleTerms(ctx context.Context, of subject, config *cluster.Config) (*sample, error) {
	s := &sample{}
	shards := activeShards(of.collections...)
	picked := min(len(shards), maxSampledShards)
	for i := range picked {
		shard := shards[i*len(shards)/picked]
		sampled, err := d.countFields(ctx, shard)
		if err != nil {
			return nil, err
		}
		if of.isAlias {
			sampled.name = shard.Collection.Name + "/" + shard.Name
		}
		s.shards = append(s.shards, sampled)
	}
	s.fields = mainTextFields(config, s.shards)
	if err := d.pickTerms(ctx, s); err != nil || len(s.terms) == 0 {
		return s, err
	}
	var texts []string
	for _, t := range s.terms {
		texts = append(texts, t.text)
	}
	slices.Sort(texts)
	wanted := solr.JoinList(slices.Compact(texts))
	for _, shard := range s.shards {
		var err error
		if shard.docFreqs, err = d.readTerms(ctx, shard, s.fields, solr.Params{"terms.list": {wanted}}); err != nil {
			return nil, err
		}
	}
	// A merge can have dropped a term since it was picked.
	s.terms = slices.DeleteFunc(s.terms, func(t term) bool {
		return !slices.ContainsFunc(s.shards, func(shard *shardSample) bool { return shard.docFreqs[t.field][t.text] > 0 })
	})
	return s, nil
}

func (d *Doctor) countFields(ctx context.Context, shard *cluster.Shard) (*shardSample, error) {
	replica, err := anyReplica(shard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", shard.Name, err)
	}
	var reply struct {
		Fields map[string]struct{ Docs int64 }
	}
	// Naming the fields in fl would make Solr walk their terms.
	if err := d.readCore(ctx, replica, lukeHandler, solr.Params{"numTerms": {"0"}, "includeIndexFieldFlags": {"false"}}, &reply); err != nil {
		return nil, err
	}
	sampled := &shardSample{name: shard.Name, replica: replica, docCounts: map[string]int64{}}
	for name, field := range reply.Fields {
		sampled.docCounts[name] = field.Docs
	}
	return sampled, nil
}

// mainTextFields prefers the fields that handlers search, then the fullest.
func mainTextFields(config *cluster.Config, shards []*shardSample) []string {
	documents, searched := map[string]int64{}, map[string]int{}
	for _, shard := range shards {
		for name, docCount := range shard.docCounts {
			if field, _ := config.Schema.Field(name); docCount > 0 && strings.HasSuffix(field.Class, "TextField") {
				documents[name] += docCount
			}
		}
	}
	for _, handler := range config.Handlers {
		params := handler.Apply(nil)
		for boosted := range strings.FieldsSeq(strings.Join(slices.Concat(params["qf"], params["df"]), " ")) {
			name, _, _ := strings.Cut(boosted, "^")
			searched[name] = 1
		}
	}
	fields := slices.SortedFunc(maps.Keys(documents), func(a, b string) int {
		return cmp.Or(searched[b]-searched[a], cmp.Compare(documents[b], documents[a]), strings.Compare(a, b))
	})
	return fields[:min(len(fields), maxSampledFields)]
}

// pickTerms reads each window on a few shards, which take turns.
func (d *Doctor) pickTerms(ctx context.Context, s *sample) error {
	filled := slices.DeleteFunc(slices.Clone(s.shards), func(shard *shardSample) bool { return shard.documents(s.fields) == 0 })
	turn := 0
	for i, start := range windowStarts {
		for range min(shardsPerWindow, len(filled)) {
			shard := filled[turn%len(filled)]
			turn++
			// Most of a dictionary is misspellings and codes that nobody searches for.
			// A higher bar than this would mean a long walk to find enough.
			leastDocFreq := min(max(shard.documents(s.fields)/100, 5), 50)
			params := solr.Params{
				"terms.sort": {"index"}, "terms.lower": {start},
				"terms.limit": {strconv.Itoa(termsPerWindow)}, "terms.mincount": {strconv.FormatInt(leastDocFreq, 10)},
			}
			if i+1 < len(windowStarts) {
				params.Set("terms.upper", windowStarts[i+1])
			}
			found, err := d.readTerms(ctx, shard, s.fields, params)
			if err != nil {
				return err
			}
			for field, docFreqs := range found {
				for text := range docFreqs {
					s.terms = append(s.terms, term{field, text})
				}
			}
		}
	}
	slices.SortFunc(s.terms, func(a, b term) int { return cmp.Or(strings.Compare(a.field, b.field), strings.Compare(a.text, b.text)) })
	s.terms = slices.Compact(s.terms)
	return nil
}

// documents returns the docCount of the fullest of the fields.
func (s *shardSample) documents(fields []string) (most int64) {
	for _, field := range fields {
		most = max(most, s.docCounts[field])
	}
	return most
}

// readTerms returns docFreqs by field and term.
func (d *Doctor) readTerms(ctx context.Context, shard *shardSample, fields []string, params solr.Params) (map[string]map[string]int64, error) {
	// Another collection of an alias may not know a field at all.
	params.Set("terms.fl", slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return shard.docCounts[field] == 0 })...)
	params.Set("terms", "true")
	params.Set("distrib", "false")
	var reply struct{ Terms map[string]map[string]int64 }
	err := d.readCore(ctx, shard.replica, "/terms", params, &reply)
	return reply.Terms, err
}
