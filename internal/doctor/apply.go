package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/terminal"
	"github.com/solrgate/solrgate/router"
)

var errInterrupted = errors.New("interrupted before every collection was reloaded; run this again to finish")

// content returns the patched file in its own encoding.
func (c *Change) content() (string, error) { return c.file.encoding.NewEncoder().String(c.patched) }

// Save writes the patched file, if there is one, to its configset's folder
// within dir, and returns its path.
func (c *Change) Save(dir string) (string, error) {
	if c.file == nil {
		return "", nil
	}
	// Both names come from Solr.
	name, err := filepath.Localize(c.Name + "/" + c.file.name)
	if err != nil {
		return "", fmt.Errorf("%s: %w", c.file.name, err)
	}
	content, err := c.content()
	if err != nil {
		return "", err
	}
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return "", err
	}
	return name, os.WriteFile(name, []byte(content), 0o600)
}

// Apply uploads the file and reloads the collections. If one of them does not
// take the change, the old file is put back.
func (d *Doctor) Apply(ctx context.Context, c *Change, progress io.Writer) error {
	if c.file != nil {
		if err := d.upload(ctx, c); err != nil {
			return err
		}
		fmt.Fprintf(progress, "Uploaded %s.\n", terminal.Printable(c.file.name))
	}
	d.touchIncluding(ctx, c)
	for i, collection := range c.reloads {
		err := d.reload(ctx, collection)
		if err == nil {
			err = d.verify(ctx, c, collection)
		}
		switch {
		case err == nil:
			fmt.Fprintln(progress, terminal.Printable(c.reloaded(collection)))
		case ctx.Err() != nil:
			return errInterrupted
		case c.file == nil:
			return err
		case solr.IsDenied(err):
			return errors.Join(err, d.restore(ctx, c, c.reloads[:i], progress))
		default:
			// Some of this collection's cores may have reloaded.
			return errors.Join(err, d.restore(ctx, c, c.reloads[:i+1], progress))
		}
	}
	return nil
}

func (d *Doctor) upload(ctx context.Context, c *Change) error {
	content, err := c.content()
	if err != nil {
		return err
	}
	err = d.replaceFile(ctx, c.through, c.file.name, c.file.stored, content)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if solr.StatusOf(err) == http.StatusBadRequest {
		return fmt.Errorf("%w\nNothing has changed. Uploads can be switched off, and Solr 9 takes one into a trusted\nconfigset only from a user "+
			"who has logged in. To store the file in ZooKeeper itself, run this with\n  --zk %s\nin place of --solr", err, d.zooKeeperOf(ctx, c.through.Node))
	}
	return err
}

// zooKeeperOf is only for advice: the address is as the node sees it.
func (d *Doctor) zooKeeperOf(ctx context.Context, node *cluster.Node) string {
	reply := struct{ ZKHost string }{"HOSTS"}
	_ = d.readJSON(ctx, node, "/admin/info/system", nil, &reply)
	return reply.ZKHost
}

// touchIncluding uploads solrconfig.xml unchanged, since a node goes on using
// what it has parsed, includes and all, until that file has a new version.
func (d *Doctor) touchIncluding(ctx context.Context, c *Change) {
	if c.including != nil {
		// Someone else's upload does as well. If there was none, verify will tell.
		_ = d.replaceFile(ctx, c.through, solrconfig, c.including.stored, c.including.stored)
	}
}

func (d *Doctor) restore(ctx context.Context, c *Change, reloaded []*cluster.Collection, progress io.Writer) error {
	content, err := c.content()
	if err == nil {
		err = d.replaceFile(ctx, c.through, c.file.name, content, c.file.stored)
	}
	if err != nil {
		return fmt.Errorf("the old %s could not be put back: %w", c.file.name, err)
	}
	fmt.Fprintf(progress, "Put the old %s back.\n", terminal.Printable(c.file.name))
	d.touchIncluding(ctx, c)
	for _, collection := range reloaded {
		if failure := d.reload(ctx, collection); failure != nil {
			err = errors.Join(err, fmt.Errorf("with the old file too, %w", failure))
		}
	}
	return err
}

func (d *Doctor) reload(ctx context.Context, collection *cluster.Collection) error {
	replica, err := anyReplica(collection.ActiveShards()...)
	if err != nil {
		return fmt.Errorf("reloading %s: %w", collection.Name, err)
	}
	params := solr.Params{"action": {"RELOAD"}, "name": {collection.Name}, "wt": {"json"}, "json.nl": {"map"}}
	body, err := d.writes.Send(ctx, replica.Node, router.Message{Path: "/admin/collections", Query: params.Encode()})
	// The status is 200 even if every core has failed.
	var reply struct{ Failure map[string]any }
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	if err != nil {
		return fmt.Errorf("reloading %s: %w", collection.Name, needing("collection-admin-edit", err))
	}
	if len(reply.Failure) > 0 {
		return fmt.Errorf("reloading %s: %v%s", collection.Name, reply.Failure[slices.Min(slices.Collect(maps.Keys(reply.Failure)))], d.loadFailure(ctx, collection))
	}
	return nil
}

// loadFailure returns the cause that a failed reload's reply leaves out, if a
// node will say.
func (d *Doctor) loadFailure(ctx context.Context, collection *cluster.Collection) string {
	for _, replica := range healthyReplicas(collection.ActiveShards()...) {
		if failures, _ := d.loadFailures(ctx, replica.Node); failures[replica.Core] != "" {
			return ": " + strings.TrimSpace(failures[replica.Core])
		}
	}
	return ""
}

func (d *Doctor) verify(ctx context.Context, c *Change, collection *cluster.Collection) error {
	caches, err := d.statsCaches(ctx, collection)
	if cores := inexactCores(caches); cores != nil && c.direction == Fix {
		return fmt.Errorf("after a reload, ExactStatsCache is still not reported by %s", list(cores))
	}
	if cores := caches[cluster.ExactStatsCache]; cores != nil && c.direction == Undo && !c.mayStayExact {
		return fmt.Errorf("after a reload, ExactStatsCache is still reported by %s", list(cores))
	}
	return err
}

func (c *Change) reloaded(collection *cluster.Collection) string {
	shards := collection.ActiveShards()
	working := len(healthyReplicas(shards...))
	message := fmt.Sprintf("Reloaded %s.", collection.Name)
	if c.direction == Fix {
		message = fmt.Sprintf("Reloaded %s: %s with ExactStatsCache.", collection.Name, count(working, "core"))
	}
	others := -working
	for _, shard := range shards {
		others += len(shard.Replicas)
	}
	if others > 0 {
		message += fmt.Sprintf(" Run this again once its %s can be reached.", count(others, "other core"))
	}
	return message
}
