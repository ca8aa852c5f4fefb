package audit

import (
	"errors"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
)

// backups are the files of one repair. Each shard has its own, because under the
// implicit router a document does not say where it came from.
type backups struct {
	dir, collection string
	files           map[string]*os.File
}

// save appends an add command for each document, a line each, so that the file
// can be posted to /update however the repair ends. They are on disk when it
// returns the file's name.
func (b *backups) save(shard string, docs []solr.Object) (string, error) {
	file, err := b.fileOf(shard)
	if err != nil {
		return "", err
	}
	var lines []byte
	for _, doc := range docs {
		lines = jsonwire.Append(lines, solr.Object{{Name: "add", Value: solr.Object{{Name: "doc", Value: doc}}}}, jsonwire.Style{})
	}
	if _, err := file.Write(lines); err != nil {
		return "", err
	}
	return file.Name(), file.Sync()
}

func (b *backups) fileOf(shard string) (*os.File, error) {
	if file := b.files[shard]; file != nil {
		return file, nil
	}
	// CreateTemp makes a private file, and never opens one that exists.
	name := url.QueryEscape(b.collection+"."+shard) + time.Now().UTC().Format(".20060102T150405Z") + ".*.jsonl"
	file, err := os.CreateTemp(b.dir, name)
	if err != nil {
		return nil, err
	}
	if b.files == nil {
		b.files = map[string]*os.File{}
	}
	b.files[shard] = file
	// A file outlasts a crash only if its entry in the folder does.
	dir, err := os.Open(b.dir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return file, dir.Sync()
}

func (b *backups) names() (names []string) {
	for _, file := range b.files {
		names = append(names, file.Name())
	}
	slices.Sort(names)
	return names
}

func (b *backups) close() (err error) {
	for _, file := range b.files {
		err = errors.Join(err, file.Close())
	}
	return err
}
