package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"path"
	"slices"
	"time"
)

const (
	binaryName  = "solrgate"
	noticesName = "THIRD_PARTY_NOTICES"
)

// release is what differs between the archives.
type release struct {
	// name is that of the archive, and of the one folder in it.
	name            string
	time            time.Time
	binary, notices []byte
}

// archive takes no order, owner, mode or time from the machine that it runs on.
func (r release) archive(manual map[string][]byte) ([]byte, error) {
	files := map[string][]byte{binaryName: r.binary, noticesName: r.notices}
	maps.Copy(files, manual)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := tar.Header{Name: path.Join(r.name, name), Size: int64(len(files[name])), Mode: 0o644, ModTime: r.time}
		if name == binaryName {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
