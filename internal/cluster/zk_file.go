package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"path"
)

// ReplaceConfigFile writes a file of a configset straight to ZooKeeper, if and
// only if it still holds what is expected.
func ReplaceConfigFile(address, configset, name, expected, content string) error {
	source, err := newZKSource(address, func() {}, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer source.close()
	znode := path.Join(source.chroot, "configs", configset, name)
	stored, stat, err := source.conn.Get(znode)
	if err == nil && string(stored) != expected {
		err = errors.New("someone else has changed it")
	}
	if err == nil {
		_, err = source.conn.Set(znode, []byte(content), stat.Version)
	}
	if err != nil {
		return fmt.Errorf("ZooKeeper %s: %w", znode, err)
	}
	return nil
}
