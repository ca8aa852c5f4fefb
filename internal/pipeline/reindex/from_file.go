package reindex

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/pipeline/records"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/stored"
)

// fileSource is the whole truth, so the live collection must not change.
type fileSource struct {
	*run
	path string
	info os.FileInfo
}

func (r *run) openFile(path string) (source, error) {
	info, err := os.Stat(path)
	if err == nil && r.File.FormatOf(path) == "" {
		err = fmt.Errorf("%s: %w", path, records.ErrFormat)
	}
	return &fileSource{r, path, info}, err
}

func (f *fileSource) String() string {
	return fmt.Sprintf("load the file %s, and stop if the live collection changes meanwhile", f.path)
}

func (f *fileSource) begin(ctx context.Context, s *site) error { return f.guard(ctx, s) }
func (f *fileSource) hold(context.Context) error               { return nil }
func (f *fileSource) close()                                   {}

func (f *fileSource) load(ctx context.Context) error {
	first := f.sites[0]
	target, err := first.open(ctx, first.progress.Next)
	if err != nil {
		return err
	}
	reader, err := records.Open(f.path, target.config.Schema.UniqueKey, f.File)
	if err != nil {
		return err
	}
	defer reader.Close()
	advance, end := f.bar("Loading "+f.path, f.info.Size())
	defer end()
	var (
		batch []change
		size  int
		seen  = idSet{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}}
	)
	for {
		record, err := reader.Next()
		isEnd := errors.Is(err, io.EOF)
		if err != nil && !isEnd {
			return err
		}
		if err := checkNumbers(target.config.Schema, record.Fields); err != nil {
			return reader.Bad(record.Line, err)
		}
		next := f.changeOf(record)
		next.replaces = !isEnd && seen.add(record)
		isTwice := next.replaces && slices.ContainsFunc(batch, func(c change) bool { return c.ID == record.ID })
		if isEnd || isTwice || len(batch) == f.Batch || size > maxBatchBytes {
			if err := f.writeEverywhere(ctx, batch); err != nil {
				return err
			}
			advance(reader.Offset())
			batch, size = nil, 0
		}
		if isEnd {
			break
		}
		batch, size = append(batch, next), size+len(next.Document)
	}
	end()
	if seen.repeated > 0 {
		f.say("%s: %d records replace an earlier one with the same id, such as %s", f.path, seen.repeated, some(seen.examples))
	}
	for _, s := range f.sites {
		s.loaded = int64(len(seen.hashes))
	}
	return f.checkSame()
}

var commaNumber = regexp.MustCompile(`^[-+]?\d[\d.]*,\d+(,\d+)*(\.\d+)?$`)

// checkNumbers stops what Solr's default update chain would misread: it takes a
// comma for a separator of thousands wherever it stands, so 1,5 becomes 15.
func checkNumbers(schema *cluster.Schema, doc solr.Object) error {
	for _, entry := range doc {
		for _, value := range solr.ListOf(entry.Value) {
			if err := checkNumbers(schema, solr.Entries(value)); err != nil {
				return err
			}
			text, _ := value.(string)
			if !strings.Contains(text, ",") || !commaNumber.MatchString(text) {
				continue
			}
			if field, isDeclared := schema.Field(entry.Name); !isDeclared || strings.HasSuffix(field.Class, "PointField") || strings.HasPrefix(field.Class, "Trie") {
				return fmt.Errorf("the comma in %s, %q, is ambiguous; write numbers as 1234.5, or declare the field as text", entry.Name, text)
			}
		}
	}
	return nil
}

// checkSame notices a file that was still being written.
func (f *fileSource) checkSame() error {
	now, err := os.Stat(f.path)
	if err == nil && now.Mode().IsRegular() && (now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())) {
		err = fmt.Errorf("%s changed while it was read", f.path)
	}
	return err
}

func (f *fileSource) changeOf(record records.Record) change {
	shard, _ := record.Fields.Get(solr.RouteField).(string)
	return change{
		ID: record.ID, Document: jsonOf(withoutInternals(record.Fields)),
		shard:  shard,
		origin: fmt.Sprintf("%s:%d", f.path, record.Line),
	}
}

// withoutInternals lets an export from Solr be loaded as it is.
func withoutInternals(doc solr.Object) solr.Object {
	doc = slices.DeleteFunc(doc, func(field solr.Entry) bool { return stored.IsInternal(field.Name) || field.Name == solr.RouteField })
	for i, field := range doc {
		switch value := field.Value.(type) {
		case solr.Object:
			doc[i].Value = withoutInternals(value)
		case []any:
			for j, item := range value {
				if child, isChild := item.(solr.Object); isChild {
					value[j] = withoutInternals(child)
				}
			}
		}
	}
	return doc
}

// idSet takes the same room for an id of any length. Its seed differs between
// runs, so two ids that collide fail the count only once.
type idSet struct {
	seed   maphash.Seed
	hashes map[uint64]struct{}
	// repeated counts the records whose id was there already.
	repeated int
	examples []string
}

// add reports whether the id was there already.
func (s *idSet) add(record records.Record) bool {
	before := len(s.hashes)
	s.hashes[maphash.String(s.seed, record.ID)] = struct{}{}
	if len(s.hashes) > before {
		return false
	}
	if s.repeated++; s.repeated <= 5 {
		s.examples = append(s.examples, fmt.Sprintf("%q at line %d", record.ID, record.Line))
	}
	return true
}
