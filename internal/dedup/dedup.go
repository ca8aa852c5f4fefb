// Package dedup finds the ids that live on several shards. For searches it keeps
// a map of them, from which each shard gets a filter that hides its stale copies.
package dedup

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

// Options say which collections are mapped, and how.
type Options struct {
	// NewestBy ranks copies before _version_ does, in schemas that have the field.
	NewestBy string
	// Listed collections are mapped whatever their size and router, and listed
	// aliases across their collections.
	Listed []string
	// MaxDocuments is the size up to which others are mapped.
	MaxDocuments int64
	// ScanRate is in ids a second.
	ScanRate int
	// MaxStaleness is how long before a search a map may last have been confirmed.
	MaxStaleness time.Duration
	Log          *slog.Logger
}

// Maps holds a map for each collection that needs one. It does work only while
// searches ask for it, and is safe for concurrent use.
type Maps struct {
	options  Options
	versions *cache.Versions
	// lifetime ends the work that outlasts a search.
	lifetime context.Context

	mu        sync.RWMutex
	followers map[string]*follower
}

// NewMaps returns maps whose background work ends with ctx.
func NewMaps(ctx context.Context, versions *cache.Versions, options Options) *Maps {
	return &Maps{options: options, versions: versions, lifetime: ctx, followers: map[string]*follower{}}
}

// NewestBy returns the field that ranks copies before _version_ does, or "".
func (m *Maps) NewestBy() string { return m.options.NewestBy }

// Verdict is what the maps say of one search.
type Verdict struct {
	// Filters has, for each target, URL-encoded parameters that hide its stale
	// copies, each after an "&". It is nil if no target has any.
	Filters []string
	// Unfiltered means that there are duplicates which the filters may miss.
	Unfiltered bool
}

// Filter returns that of the target at that place, or "".
func (v Verdict) Filter(place int) string {
	if v.Filters == nil {
		return ""
	}
	return v.Filters[place]
}

// Guess returns at once what was true when last confirmed. A search runs under
// that, and is run again in the rare case that Confirm then differs. Each
// target's first replica is the one that answers.
func (m *Maps) Guess(view *router.View, targets []router.Target, received time.Time) Verdict {
	return m.verdict(view, targets, func(f *follower, s *scope) (*snapshot, bool) {
		return f.guess(s, received.Add(-m.options.MaxStaleness)), false
	})
}

// Confirm returns a verdict that reflects every commit from before the search
// was received, unless it says Unfiltered or knows of no duplicate. Where there
// are duplicates, it reflects those from before the shards answered too, since
// a document that moved meanwhile could be hidden on both shards or on neither.
//
// It may scan a collection, so call it only for a caller whom Solr has let in.
func (m *Maps) Confirm(ctx context.Context, view *router.View, targets []router.Target, received, answered time.Time) Verdict {
	return m.verdict(view, targets, func(f *follower, s *scope) (*snapshot, bool) {
		return f.confirm(ctx, s, received.Add(-m.options.MaxStaleness), answered.Add(-m.options.MaxStaleness))
	})
}

func (m *Maps) verdict(view *router.View, targets []router.Target, read func(*follower, *scope) (*snapshot, bool)) (v Verdict) {
	for _, s := range m.scopes(view, targets) {
		f := m.follower(s)
		known, fresh := read(f, s)
		v.Unfiltered = v.Unfiltered || known.overflows || !fresh && (len(known.ids) > 0 || f.hasSeen())
		if len(known.ids) == 0 {
			continue
		}
		for i, filter := range known.filters(s) {
			if place := s.places[i]; place >= 0 && filter != "" {
				if v.Filters == nil {
					v.Filters = make([]string, len(targets))
				}
				v.Filters[place] = filter
			}
		}
	}
	return v
}

// Saw takes an id that two shards gave for one search, and reports whether
// those shards are ones among which an id means one document.
func (m *Maps) Saw(view *router.View, id string, a, b *cluster.Collection) bool {
	s := &scope{view: view, name: a.Name}
	switch {
	case view.Policy.NoDedup:
		return false
	case m.isListedAlias(view):
		s.name = view.Names()
	case a.Name != b.Name:
		return false
	}
	m.follower(s).saw(id)
	return true
}

// scope is a set of shards among which an id means one document, as one search
// meets it.
type scope struct {
	view *router.View
	// name is that of a collection, or of a listed alias.
	name   string
	listed bool
	// shards are all the active ones: the newest copy may be outside the search.
	shards []*cluster.Shard
	// For each shard: its place among the targets or -1, and the replica whose
	// word counts or nil.
	places   []int
	replicas []*cluster.Replica
}

func (m *Maps) isListedAlias(view *router.View) bool {
	return len(view.Collections) > 1 && slices.Contains(m.options.Listed, view.Names())
}

func (m *Maps) scopes(view *router.View, targets []router.Target) (scopes []*scope) {
	if view.Policy.NoDedup {
		return nil
	}
	if m.isListedAlias(view) {
		return []*scope{newScope(view, view.Names(), true, view.Collections, targets)}
	}
	var done []*cluster.Collection
	for _, target := range targets {
		collection := target.Collection
		if len(collection.Shards) < 2 || slices.Contains(done, collection) {
			continue
		}
		done = append(done, collection)
		listed := slices.ContainsFunc(m.options.Listed, func(name string) bool { return slices.Contains(view.Map.Resolve(name), collection) })
		if listed || collection.AllowsDuplicates() || m.existing(collection.Name) != nil {
			scopes = append(scopes, newScope(view, collection.Name, listed, []*cluster.Collection{collection}, targets))
		}
	}
	return scopes
}

func newScope(view *router.View, name string, listed bool, collections []*cluster.Collection, targets []router.Target) *scope {
	s := &scope{view: view, name: name, listed: listed}
	for _, collection := range collections {
		s.shards = append(s.shards, collection.ActiveShards()...)
	}
	places := make(map[*cluster.Shard]int, len(targets))
	for place, target := range targets {
		if len(target.Replicas) > 0 {
			places[target.Replicas[0].Shard] = place
		}
	}
	s.places, s.replicas = make([]int, len(s.shards)), make([]*cluster.Replica, len(s.shards))
	for i, shard := range s.shards {
		if place, searched := places[shard]; searched {
			s.places[i], s.replicas[i] = place, targets[place].Replicas[0]
			continue
		}
		s.places[i] = -1
		for _, replica := range shard.Replicas {
			if replica.Healthy() && (s.replicas[i] == nil || replica.Leader) {
				s.replicas[i] = replica
			}
		}
	}
	return s
}

func (m *Maps) existing(name string) *follower {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.followers[name]
}

func (m *Maps) follower(s *scope) *follower {
	if f := m.existing(s.name); f != nil {
		return f
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.followers[s.name] == nil {
		maps.DeleteFunc(m.followers, func(name string, _ *follower) bool { return s.view.Map.Resolve(name) == nil })
		m.followers[s.name] = newFollower(m)
	}
	return m.followers[s.name]
}
