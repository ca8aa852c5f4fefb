// Package dedup finds the ids that live on several shards. For searches it keeps
// a map of them, from which each shard gets a filter that hides its stale copies.
//
// [Maps] has a follower for each scope, which holds the map as a snapshot. A search that
// finds it behind starts a catch-up, which makes the next snapshot from what has been
// written since. Where that is too much, a scan reads every id. Both go through a
// [Reader], which the operator's commands use by itself.
package dedup

import (
	"context"
	"log/slog"
	"maps"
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
	if !m.ShareIDs(view, a, b) {
		return false
	}
	s := &scope{view: view, name: a.Name}
	if m.isListedAlias(view) {
		s.name = view.Names()
	}
	m.follower(s).saw(id)
	return true
}

// ShareIDs reports whether an id means one document in both collections, which may be the same.
func (m *Maps) ShareIDs(view *router.View, a, b *cluster.Collection) bool {
	return !view.Policy.NoDedup && (a.Name == b.Name || m.isListedAlias(view))
}

// Follows reports whether searches of these targets look for stale copies to hide.
func (m *Maps) Follows(view *router.View, targets []router.Target) bool {
	return len(m.scopes(view, targets)) > 0
}

// Counts returns how many ids were on several shards at the last look, for each
// collection or listed alias that has a map.
func (m *Maps) Counts() map[string]int {
	m.mu.RLock()
	followers := maps.Clone(m.followers)
	m.mu.RUnlock()
	counts := map[string]int{}
	for name, f := range followers {
		f.mu.Lock()
		if f.current.isMade() {
			counts[name] = len(f.current.ids)
		}
		f.mu.Unlock()
	}
	return counts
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
