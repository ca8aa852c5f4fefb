package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/config"
)

const (
	// Files are polled, since a watch misses the swap of a link by which
	// Kubernetes updates them.
	pollInterval = 500 * time.Millisecond
	// retryInterval is for settings that may be right once Solr has changed too.
	retryInterval = 5 * time.Second
)

// reloader is where later settings come from.
type reloader struct {
	load    func() (config.Settings, error)
	hangUps chan os.Signal
}

// run applies the settings anew on SIGHUP, and when their files have changed and
// then stood still, until ctx ends.
func (r reloader) run(ctx context.Context, first *config.Settings, apply func(*config.Settings) error, log *slog.Logger) {
	files := first.Files()
	seen := look(files)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var retry <-chan time.Time
	for hasChanged := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-r.hangUps:
		case <-retry:
		case <-ticker.C:
			now := look(files)
			isStill := slices.EqualFunc(seen, now, isSameFile)
			if seen, hasChanged = now, hasChanged || !isStill; !isStill || !hasChanged {
				continue
			}
		}
		hasChanged, retry = false, nil
		settings, err := r.loadAgain(first)
		if named := settings.Files(); !slices.Equal(named, files) && named != nil {
			files, seen = named, look(named)
		}
		if err == nil {
			err = apply(&settings)
		}
		if errors.Is(err, errNotConnected) {
			retry = time.After(retryInterval)
		}
		if err != nil {
			log.Error("the new settings are not used; the old stay in force", "error", err)
		} else {
			log.Info("the new settings are in force")
		}
	}
}

func (r reloader) loadAgain(first *config.Settings) (config.Settings, error) {
	// A pipe would read as empty, and empty settings can be valid.
	for _, info := range look(first.Files()) {
		if info != nil && !info.Mode().IsRegular() {
			return config.Settings{}, fmt.Errorf("%s is not a file that can be read again", info.Name())
		}
	}
	settings, err := r.load()
	if err == nil && (settings.Listen != first.Listen || settings.AdminListen != first.AdminListen || settings.Limits.URL != first.Limits.URL) {
		err = errors.New("listen, admin_listen and limits.url need a restart")
	}
	return settings, err
}

// look has nil for a file that is missing.
func look(files []string) []os.FileInfo {
	infos := make([]os.FileInfo, len(files))
	for i, file := range files {
		infos[i], _ = os.Stat(file)
	}
	return infos
}

func isSameFile(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
