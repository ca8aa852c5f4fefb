package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
)

// Direction says which way a Change goes.
type Direction int

// Fix switches ExactStatsCache on, and Undo takes back what Fix did.
const (
	Fix Direction = iota
	Undo
)

// Configset is the unit of a change. Without ZooKeeper, each collection counts
// as having its own.
type Configset struct {
	Name string
	// collections are all that use it, asked for or not.
	collections []*cluster.Collection
}

// Configsets returns those of the named collections and aliases. Without names
// it returns all, except that a Fix leaves out those with no scores to merge.
func (d *Doctor) Configsets(names []string, direction Direction) ([]Configset, error) {
	subjects, err := d.subjects(names)
	if err != nil {
		return nil, err
	}
	nameOf := func(c *cluster.Collection) string { return cmp.Or(c.Configset, c.Name) }
	users := map[string][]*cluster.Collection{}
	for _, name := range slices.Sorted(maps.Keys(d.view.Map.Collections)) {
		collection := d.view.Map.Collections[name]
		users[nameOf(collection)] = append(users[nameOf(collection)], collection)
	}
	var configsets []Configset
	for _, s := range subjects {
		if len(names) > 0 && s.collections == nil {
			return nil, fmt.Errorf("the alias %q names a collection that does not exist", s.name)
		}
		if s.isAlias || len(names) == 0 && direction == Fix && !d.needsStatistics(s.collections[0]) {
			continue
		}
		if name := nameOf(s.collections[0]); users[name] != nil {
			configsets = append(configsets, Configset{name, users[name]})
			delete(users, name)
		}
	}
	return configsets, nil
}

// Change is what is left to do to one configset. It is worked out from the
// cluster alone, so after an interruption it is the rest of the work.
type Change struct {
	Configset
	direction Direction
	// through is the core that files are read through.
	through *cluster.Replica
	// file is to have the text patched. It is nil if the files are as they should be.
	file    *configFile
	patched string
	// including is solrconfig.xml, if the statsCache is in a file that it includes.
	including *configFile
	reloads   []*cluster.Collection
	// mayStayExact is set for an undo that leaves the class to a property.
	mayStayExact bool
	// loaded holds the statsCache classes that the cores have now.
	loaded map[string]bool
	// mayUseZooKeeper is set if a refused upload is not the end.
	mayUseZooKeeper bool
	// ByHand says why the change cannot be applied from here, if it cannot.
	ByHand string
}

// IsEmpty reports whether there is nothing to do.
func (c *Change) IsEmpty() bool { return c.file == nil && c.reloads == nil }

// Plan works out a change, and only reads.
func (d *Doctor) Plan(ctx context.Context, configset Configset, direction Direction) (*Change, error) {
	c := &Change{Configset: configset, direction: direction, loaded: map[string]bool{}, mayUseZooKeeper: d.ZooKeeper != ""}
	var err error
	if c.through, err = anyReplica(activeShards(c.collections...)...); err != nil {
		return nil, err
	}
	var running, exact, inexact []*cluster.Collection
	for _, collection := range c.collections {
		caches, err := d.statsCaches(ctx, collection)
		if err != nil {
			return nil, err
		}
		for class := range caches {
			c.loaded[class] = true
		}
		if len(caches) > 0 {
			running = append(running, collection)
		}
		if caches[cluster.ExactStatsCache] != nil {
			exact = append(exact, collection)
		}
		if inexactCores(caches) != nil {
			inexact = append(inexact, collection)
		}
	}
	files, err := d.readConfigFiles(ctx, c.through)
	switch {
	case err != nil && (direction == Fix && inexact == nil || direction == Undo && exact == nil):
		return c, nil // The cores are as they should be, which is all that can be seen.
	case err != nil:
	case direction == Fix:
		err = c.planFix(files, inexact)
	default:
		err = c.planUndo(files, exact)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, direction.byHand())
	}
	if c.file != nil {
		c.reloads = running
	}
	if slices.ContainsFunc(files[1:], (*configFile).hasStatsCache) {
		c.including = files[0]
	}
	c.ByHand, err = d.whyByHand(ctx, c)
	return c, err
}

func (d Direction) byHand() string {
	if d == Undo {
		return "Take ExactStatsCache out by hand, with any \"solrgate doctor\" comment, and reload."
	}
	return "By hand, make " + exactElement + " the one statsCache within <config>, and reload."
}

func (c *Change) planFix(files []*configFile, inexact []*cluster.Collection) error {
	c.reloads = inexact
	holders := slices.DeleteFunc(slices.Clone(files), func(f *configFile) bool { return !f.hasStatsCache() })
	switch {
	case inexact == nil && slices.ContainsFunc(holders, (*configFile).usesProperty):
		return nil // The property already says ExactStatsCache.
	case len(holders) > 1:
		return fmt.Errorf("both %s and %s have a statsCache", holders[0].name, holders[1].name)
	case len(holders) == 1:
		return c.patch(holders[0], (*outline).fixed)
	case inexact != nil && !c.loaded[""]:
		// A second statsCache would keep the cores from loading.
		return errors.New("the cores have a statsCache that is in none of the files that could be read")
	}
	return c.patch(files[0], (*outline).fixed)
}

func (c *Change) planUndo(files []*configFile, exact []*cluster.Collection) error {
	if i := slices.IndexFunc(files, func(f *configFile) bool { return f.markers != nil }); i >= 0 {
		marker, _, _ := files[i].markedElement()
		c.mayStayExact = strings.Contains(files[i].at(marker), "${")
		return c.patch(files[i], (*outline).undone)
	}
	c.mayStayExact = slices.ContainsFunc(files, (*configFile).usesProperty)
	if !slices.ContainsFunc(files, (*configFile).namesExact) {
		c.reloads = exact // An undo ended between the upload and the reloads.
	}
	return nil
}

func (c *Change) patch(file *configFile, edit func(*outline) (string, error)) error {
	patched, err := edit(file.outline)
	if err != nil {
		return fmt.Errorf("cannot patch %s: %w", file.name, err)
	}
	if patched != file.text {
		c.file, c.patched = file, patched
	}
	return nil
}

func (f *configFile) hasStatsCache() bool { return f.statsCaches != nil }

func (f *configFile) usesProperty() bool { return f.statsCacheMentions("${") }

func (f *configFile) namesExact() bool { return f.statsCacheMentions(cluster.ExactStatsCache) }

func (f *configFile) statsCacheMentions(text string) bool {
	return slices.ContainsFunc(f.statsCaches, func(s statsCache) bool { return strings.Contains(f.at(s.span), text) })
}

func (d *Doctor) whyByHand(ctx context.Context, c *Change) (string, error) {
	if d.view.Map.Standalone {
		return "Solr without ZooKeeper takes no uploads. Make this change by hand in the conf folder of each core, and reload the cores.", nil
	}
	if c.file == nil {
		return "", nil
	}
	immutable, err := d.isImmutable(ctx, c.through)
	if immutable {
		return "The configset is marked immutable. Make this change by hand where it is kept, and then run this again to reload.", nil
	}
	return "", err
}
