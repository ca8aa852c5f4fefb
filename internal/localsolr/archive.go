package localsolr

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
)

const apacheArchive = "https://archive.apache.org/dist/solr/solr"

func installFromArchive(ctx context.Context, options Options, root string) error {
	// Finding out after a long download would be unkind.
	if _, err := findJava(ctx, options.Version); err != nil {
		return err
	}
	base := strings.TrimSuffix(cmp.Or(options.ArchiveURL, apacheArchive), "/")
	url := fmt.Sprintf("%s/%s/solr-%s.tgz", base, options.Version, options.Version)

	var published strings.Builder
	if err := download(ctx, url+".sha512", &published, io.Discard); err != nil {
		return err
	}
	file, err := os.CreateTemp(options.CacheDir, "download-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha512.New()
	if err := download(ctx, url, io.MultiWriter(file, hash), options.Progress); err != nil {
		return err
	}
	if !strings.HasPrefix(strings.ToLower(published.String()), hex.EncodeToString(hash.Sum(nil))) {
		return fmt.Errorf("%s does not match its published SHA-512 checksum", url)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unpack(file, root)
}

func download(ctx context.Context, url string, into, progress io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	bar := progressbar.NewOptions64(response.ContentLength, progressbar.OptionSetWriter(progress),
		progressbar.OptionSetDescription(path.Base(url)), progressbar.OptionShowBytes(true), progressbar.OptionThrottle(200*time.Millisecond))
	defer fmt.Fprintln(progress)
	defer bar.Exit() //nolint:errcheck // It only draws.
	if _, err := io.Copy(io.MultiWriter(into, bar), response.Body); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return nil
}

// unpack extracts the files of a .tgz below its top folder into dir, and
// nowhere else.
func unpack(archive io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	inflated, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	for entries := tar.NewReader(inflated); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if entry.Typeflag == tar.TypeReg {
			_, name, _ := strings.Cut(entry.Name, "/")
			if err := extract(root, name, entry.FileInfo().Mode().Perm(), entries); err != nil {
				return err
			}
		}
	}
}

func extract(root *os.Root, name string, mode os.FileMode, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o750); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
