package localsolr

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// machine leaves no conda client on PATH, and a java that reports a version,
// or none at all.
func machine(t *testing.T, javaVersion string) (bin string) {
	t.Helper()
	bin = t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("JAVA_HOME", "")
	if javaVersion != "" {
		script(t, bin, "java", fmt.Sprintf(`echo 'openjdk version "%s" 2025-04-15' >&2`, javaVersion))
	}
	return bin
}

func script(t *testing.T, bin, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
}

// release is laid out like Apache's, with nothing in the files.
func release(t *testing.T, extra ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	deflate := gzip.NewWriter(&out)
	archive := tar.NewWriter(deflate)
	for _, name := range append(extra, "bin/solr", "server/solr-webapp/webapp/WEB-INF/lib/solr-core-9.10.1.jar") {
		if err := archive.WriteHeader(&tar.Header{Name: "solr-9.10.1/" + name, Mode: 0o755}); err != nil {
			t.Fatal(err)
		}
	}
	if archive.Close() != nil || deflate.Close() != nil {
		t.Fatal("cannot write the archive")
	}
	return out.Bytes()
}

// mirror serves an archive, and the checksum of what it should have been.
func mirror(t *testing.T, served, signed []byte) (Options, *atomic.Int32) {
	t.Helper()
	var downloads atomic.Int32
	mux := http.NewServeMux()
	mux.HandleFunc("/9.10.1/solr-9.10.1.tgz", func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = w.Write(served)
	})
	mux.HandleFunc("/9.10.1/solr-9.10.1.tgz.sha512", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "%x *solr-9.10.1.tgz\n", sha512.Sum512(signed))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Options{CacheDir: t.TempDir(), ArchiveURL: server.URL}, &downloads
}

func wantError(t *testing.T, options Options, want string) {
	t.Helper()
	if _, err := Find(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestTheArchiveIsInstalledOnce(t *testing.T) {
	script(t, machine(t, "17.0.15"), "conda", "exit 1") // A client that fails does not end the search.
	options, downloads := mirror(t, release(t), release(t))
	var found *Distribution
	for range 2 {
		var err error
		if found, err = Find(t.Context(), options); err != nil {
			t.Fatal(err)
		}
	}
	launcher, err := os.Stat(filepath.Join(found.Dir, "bin/solr"))
	if err != nil || launcher.Mode()&0o100 == 0 || found.Version != DefaultVersion || downloads.Load() != 1 {
		t.Errorf("got %+v after %d downloads; bin/solr: %v, %v", found, downloads.Load(), launcher, err)
	}

	named, err := Find(t.Context(), Options{Dir: found.Dir, Version: "10.0.0", CacheDir: t.TempDir(), ArchiveURL: options.ArchiveURL})
	if err != nil || *named != *found {
		t.Errorf("a named distribution gave %+v, %v", named, err)
	}
}

func TestABadArchiveLeavesNothing(t *testing.T) {
	machine(t, "21")
	for want, pair := range map[string][2][]byte{
		"does not match its published SHA-512": {release(t, "tampered"), release(t)},
		"escapes":                              {release(t, "../outside"), release(t, "../outside")},
	} {
		options, _ := mirror(t, pair[0], pair[1])
		wantError(t, options, want)
		if left, _ := os.ReadDir(options.CacheDir); len(left) != 1 {
			t.Errorf("beside the lock file there is more: %v", left)
		}
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	options, downloads := mirror(t, release(t), release(t))
	machine(t, "")
	wantError(t, options, "no Java was found. Solr 9.10.1 needs Java 11")
	machine(t, "1.8.0_292")
	wantError(t, options, "is Java 1.8.0_292")
	machine(t, "17.0.15")
	options.Version = "10.0.0"
	wantError(t, options, "needs Java 21")
	options.Version = "9.0.99"
	wantError(t, options, "404 Not Found")
	options.Version = "../9"
	wantError(t, options, "is not a Solr version")
	options.Dir = t.TempDir()
	wantError(t, options, "is not an unpacked Solr distribution")
	if downloads.Load() > 0 {
		t.Error("an archive that could not be run was downloaded")
	}
}
