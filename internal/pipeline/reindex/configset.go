package reindex

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

const overlayFile = "configoverlay.json"

// configset is files by their paths. It is copied through this process, because
// Solr copies a trusted one only for an authenticated caller.
type configset map[string][]byte

// isManaged picks the files behind Solr's managed resources: synonyms, stop
// words, and learning to rank's features and models.
func isManaged(name string) bool {
	return name == "_rest_managed.json" || strings.HasPrefix(name, "_schema_") && path.Ext(name) == ".json"
}

func anyFile(string) bool { return true }

// configsetFor returns the chosen configset, or the model's, with the model's
// managed resources.
func (s *site) configsetFor(ctx context.Context, chosen string, model *cluster.Collection) (files configset, err error) {
	files, own := configset{}, "_default"
	if model != nil {
		own = model.Configset
	}
	if strings.ContainsAny(chosen, `/\`) {
		err = files.readFolder(chosen)
	} else if err = s.download(ctx, cmp.Or(chosen, own), "", anyFile, files); solr.StatusOf(err) == http.StatusNotFound {
		err = fmt.Errorf("there is no configset %s; for a folder, write ./%[1]s", cmp.Or(chosen, own))
	}
	if err == nil && files["solrconfig.xml"] == nil {
		err = fmt.Errorf("configset %s has no solrconfig.xml", cmp.Or(chosen, own))
	}
	if err == nil && chosen != "" && model != nil {
		err = s.download(ctx, own, "", isManaged, files)
	}
	// It could mark the copy as immutable.
	delete(files, "configsetprops.json")
	return files, err
}

func (files configset) readFolder(dir string) error {
	folder := os.DirFS(dir)
	if _, err := fs.Stat(folder, "conf/solrconfig.xml"); err == nil {
		folder = os.DirFS(path.Join(dir, "conf"))
	}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch isHidden := name != "." && strings.HasPrefix(path.Base(name), "."); {
		case err == nil && isHidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && !isHidden && !entry.IsDir():
			files[name], err = fs.ReadFile(folder, name)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("configset %s: %w", dir, err)
	}
	return nil
}

func (s *site) download(ctx context.Context, name, dir string, isWanted func(string) bool, into configset) error {
	children, err := s.znodeChildren(ctx, path.Join("/configs", name, dir))
	if err != nil {
		return err
	}
	for child, stat := range children {
		switch file := path.Join(dir, child); {
		case !isWanted(file):
		case stat.Children > 0:
			err = s.download(ctx, name, file, isWanted, into)
		case stat.DataLength == 0:
			into[file] = []byte{}
		default:
			into[file], err = s.readZooKeeper(ctx, "/data", path.Join("/configs", name, file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// upload adds files to a configset, which it makes if need be.
func (s *site) upload(ctx context.Context, name string, files configset) error {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		entry, err := archive.Create(file)
		if err == nil {
			_, err = entry.Write(files[file])
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	_, err := s.sendToCluster(ctx, router.Message{
		Path: "/admin/configs", Query: "action=UPLOAD&overwrite=true&name=" + name, ContentType: "application/octet-stream", Body: zipped.String(),
	})
	return err
}

// suspendCommits overrides the automatic commits in the overlay, and returns the
// Config API's commands that undo that.
func (files configset) suspendCommits() (undo solr.Object, err error) {
	overlay := map[string]any{}
	if text := files[overlayFile]; len(text) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&overlay); err != nil || overlay == nil {
			return nil, fmt.Errorf("%s is no JSON object", overlayFile)
		}
	}
	for _, kind := range []string{"autoCommit", "autoSoftCommit"} {
		section := overlay
		for _, step := range []string{"props", "updateHandler", kind} {
			inner, _ := section[step].(map[string]any)
			if inner == nil {
				inner = map[string]any{}
			}
			section[step], section = inner, inner
		}
		for _, limit := range []string{"maxTime", "maxDocs"} {
			property := "updateHandler." + kind + "." + limit
			command := solr.Entry{Name: "unset-property", Value: property}
			if before, isSet := section[limit]; isSet {
				text, _ := json.Marshal(before) // It has just been decoded.
				command = solr.Entry{Name: "set-property", Value: solr.Object{{Name: property, Value: solr.Raw(text)}}}
			}
			undo, section[limit] = append(undo, command), -1
		}
	}
	files[overlayFile], err = json.Marshal(overlay)
	return undo, err
}

// carryManaged brings over the changes to managed resources that were made
// during the load.
func (r *run) carryManaged(ctx context.Context, s *site) error {
	model, err := s.model(ctx)
	if model == nil {
		return err
	}
	name, theirs := s.progress.Next, configset{}
	if err := s.download(ctx, model.Configset, "", isManaged, theirs); err != nil {
		return err
	}
	maps.DeleteFunc(theirs, func(file string, text []byte) bool { return bytes.Equal(s.uploaded[file], text) })
	if len(theirs) == 0 {
		return nil
	}
	r.tell(s, "carrying over %s, changed during the load; documents loaded before were analysed without that", some(slices.Sorted(maps.Keys(theirs))))
	if err := s.upload(ctx, name, theirs); err != nil {
		return err
	}
	return s.admin(ctx, solr.Params{"action": {"RELOAD"}, "name": {name}})
}
