package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A tiny program stands in for the gateway, which takes minutes to cross-compile.
func TestTwoClonesGiveTheSameArchive(t *testing.T) {
	shell := func(dir, script string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir = dir
		command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_COMMITTER_DATE=2020-02-03T04:05:06Z")
		text, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return string(text)
	}
	first, second := t.TempDir(), t.TempDir()
	shell(first, `mkdir -p cmd/solrgate configs docs
		echo 'module example.test/tiny' > go.mod
		echo 'package main; func main() { println("it runs") }' > cmd/solrgate/main.go
		printf 'dist\nsecret\n' > .gitignore
		touch LICENSE README.md CHANGELOG.md configs/a.yaml docs/b.md
		git init -q && git add . && git -c user.name=test -c user.email=test@example.test commit -qm first && git tag v1.2.3`)
	shell(second, "umask 077; git clone -q '"+first+"' . && touch configs/secret")

	platform := strings.Join(strings.Fields(shell(first, "go env GOOS GOARCH")), "/")
	var sums [][]byte
	for _, clone := range []string{first, second} {
		t.Chdir(clone)
		must(t, run(t.Context(), []string{platform}))
		sum, err := os.ReadFile("dist/SHA256SUMS")
		must(t, err)
		sums = append(sums, sum)
	}
	if !bytes.Equal(sums[0], sums[1]) {
		t.Errorf("the clones differ:\n%s%s", sums[0], sums[1])
	}

	folder := "solrgate_v1.2.3_" + strings.Replace(platform, "/", "_", 1)
	got := shell(filepath.Join(second, "dist"), `{ sha256sum -c SHA256SUMS || shasum -a 256 -c SHA256SUMS; } >/dev/null 2>&1
		tar xzf *.tar.gz && cd `+folder+` && ./solrgate && find . -type f | LC_ALL=C sort | xargs`)
	if want := "it runs\n./CHANGELOG.md ./LICENSE ./README.md ./THIRD_PARTY_NOTICES ./configs/a.yaml ./docs/b.md ./solrgate\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	info, err := os.Stat(filepath.Join("dist", folder, "LICENSE"))
	must(t, err)
	if want := time.Date(2020, 2, 3, 4, 5, 6, 0, time.UTC); !info.ModTime().Equal(want) {
		t.Errorf("a file is of %v, and its commit of %v", info.ModTime(), want)
	}
}

func TestEveryLinkedModuleHasANotice(t *testing.T) {
	text, err := notices(t.Context(), nil, "../../cmd/solrgate")
	must(t, err)
	for _, title := range []string{`Go: LICENSE`, `github.com/valyala/fasthttp v\S+: LICENSE`, `github.com/prometheus/client_golang v\S+: NOTICE`, `github.com/klauspost/compress v\S+: \S+/LICENSE`} {
		if !regexp.MustCompile("=== " + title + " ===").Match(text) {
			t.Errorf("no notice matches %s", title)
		}
	}
	bare := t.TempDir()
	if _, err := noticesAbove(bare, bare); err == nil {
		t.Error("code without a licence is taken")
	}
}
