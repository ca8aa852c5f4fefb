// Command dist builds an archive in dist/ for each OS/ARCH that it is given, and
// their checksums. One commit and one release of Go give the same bytes anywhere.
// It is run by make dist, from the root of a git clone.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	outDir  = "dist"
	program = "./cmd/solrgate"
)

func main() {
	log.SetFlags(0)
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run(ctx context.Context, platforms []string) error {
	// Only tracked files, so that a password left in configs/ is not shipped.
	listed, err := output(ctx, nil, "git", "ls-files", "-z", "--error-unmatch", "LICENSE", "README.md", "CHANGELOG.md", "configs", "docs")
	if err != nil {
		return err
	}
	manual := map[string][]byte{}
	for name := range strings.SplitSeq(strings.TrimSuffix(listed, "\x00"), "\x00") {
		if manual[name], err = os.ReadFile(name); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(outDir), os.Mkdir(outDir, 0o755)); err != nil {
		return err
	}
	var sums []byte
	for _, platform := range platforms {
		r, err := build(ctx, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		archive, err := r.archive(manual)
		if err != nil {
			return err
		}
		file := r.name + ".tar.gz"
		if err := os.WriteFile(filepath.Join(outDir, file), archive, 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), file)
		fmt.Println(filepath.Join(outDir, file))
	}
	return os.WriteFile(filepath.Join(outDir, "SHA256SUMS"), sums, 0o644)
}

func build(ctx context.Context, platform string) (r release, err error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	if goos == "" || goarch == "" {
		return r, errors.New("a platform is OS/ARCH, such as linux/amd64")
	}
	// The builder's own settings must not reach the binary.
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off"}
	file := filepath.Join(outDir, binaryName)
	defer os.Remove(file)
	if _, err := output(ctx, env, "go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", file, program); err != nil {
		return r, err
	}
	if r.binary, err = os.ReadFile(file); err != nil {
		return r, err
	}
	info, err := buildinfo.Read(bytes.NewReader(r.binary))
	if err != nil {
		return r, err
	}
	r.name = strings.Join([]string{binaryName, info.Main.Version, goos, goarch}, "_")
	if r.time, err = commitTime(info); err != nil {
		return r, err
	}
	r.notices, err = notices(ctx, env, program)
	return r, err
}

func commitTime(info *buildinfo.BuildInfo) (time.Time, error) {
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			return time.Parse(time.RFC3339, setting.Value)
		}
	}
	return time.Time{}, errors.New("the binary records no commit: build in a git clone, and not in a linked worktree")
}

func output(ctx context.Context, env []string, name string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, name, args...)
	command.Env, command.Stderr = append(os.Environ(), env...), os.Stderr
	text, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", name, args[0], err)
	}
	return string(text), nil
}
