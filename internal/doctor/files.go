package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const solrconfig = "solrconfig.xml"

// configFile is solrconfig.xml, or a file that it includes.
type configFile struct {
	name string
	// stored is the file byte for byte.
	stored   string
	encoding encoding.Encoding
	*outline
}

func parseConfigFile(name, stored string, pluginDepth int) (*configFile, error) {
	// Other encodings extend ASCII, and are patched as they are.
	file := &configFile{name: name, stored: stored, encoding: encoding.Nop}
	switch {
	case strings.HasPrefix(stored, "\xfe\xff"):
		file.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case strings.HasPrefix(stored, "\xff\xfe"):
		file.encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	text, err := file.encoding.NewDecoder().String(stored)
	if err == nil {
		file.outline, err = outlineOf(text, pluginDepth)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// readFile returns a file as it is stored now, which need not be what the core
// has loaded.
func (d *Doctor) readFile(ctx context.Context, through *cluster.Replica, name string) (string, error) {
	content, err := d.read(ctx, through.Node, "/"+through.Core+"/admin/file", solr.Params{"file": {name}})
	if solr.IsDenied(err) {
		err = fmt.Errorf("%s is hidden by the /admin/file handler, or the account lacks config-read: %w", name, err)
	}
	return string(content), err
}

// readConfigFiles returns solrconfig.xml, and then the files that add plugins to it.
func (d *Doctor) readConfigFiles(ctx context.Context, through *cluster.Replica) (files []*configFile, err error) {
	wanted := []include{{href: solrconfig, depth: 1}}
	for i := 0; i < len(wanted); i++ {
		name := wanted[i].href
		stored, err := d.readFile(ctx, through, name)
		if i > 0 && solr.StatusOf(err) == http.StatusNotFound {
			continue // An include can be optional.
		}
		if err != nil {
			return nil, err
		}
		file, err := parseConfigFile(name, stored, wanted[i].depth)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		for _, next := range file.includes {
			isOutside := strings.Contains(next.href, ":") || path.IsAbs(next.href)
			next.href = path.Join(path.Dir(name), next.href)
			if !isOutside && !strings.HasPrefix(next.href, "..") && !slices.Contains(wanted, next) {
				wanted = append(wanted, next)
			}
		}
	}
	return files, nil
}

// isImmutable reads a flag that Solr's own upload pays no attention to.
func (d *Doctor) isImmutable(ctx context.Context, through *cluster.Replica) (bool, error) {
	const name = "configsetprops.json"
	stored, err := d.readFile(ctx, through, name)
	if solr.StatusOf(err) == http.StatusNotFound {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var properties struct{ Immutable any }
	if err := json.Unmarshal([]byte(stored), &properties); err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	return properties.Immutable == true || properties.Immutable == "true", nil
}

// replaceFile writes a file if it still holds what is expected. Solr's upload
// takes no version, so an edit in the moment between the two calls is lost.
func (d *Doctor) replaceFile(ctx context.Context, through *cluster.Replica, name, expected, content string) error {
	stored, err := d.readFile(ctx, through, name)
	if err != nil {
		return err
	}
	if stored != expected {
		return fmt.Errorf("someone else has changed %s meanwhile, so it was left as it is; run this again", name)
	}
	params := solr.Params{"action": {"UPLOAD"}, "name": {through.Shard.Collection.Configset}, "filePath": {name}, "overwrite": {"true"}}
	upload := router.Message{Path: "/admin/configs", Query: params.Encode(), ContentType: "application/octet-stream", Body: content}
	_, err = d.writes.Send(ctx, through.Node, upload)
	if solr.StatusOf(err) == http.StatusBadRequest && d.ZooKeeper != "" {
		return cluster.ReplaceConfigFile(d.ZooKeeper, through.Shard.Collection.Configset, name, expected, content)
	}
	return needing("config-edit", err)
}

// needing names the permission behind a refusal to write.
func needing(permission string, err error) error {
	if solr.IsDenied(err) {
		return fmt.Errorf("this takes Solr's permission %s; give an administrator's account in SOLRGATE_ACCOUNT_USERNAME "+
			"and SOLRGATE_ACCOUNT_PASSWORD: %w", permission, err)
	}
	return err
}
