package reindex

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/pipeline"
	"github.com/solrgate/solrgate/internal/solr"
)

const progressProperty = "solrgate.reindex.progress"

type phase string

const (
	phaseLoading phase = "loading"
	// phaseReady has passed its checks, and has the shadow alias.
	phaseReady phase = "ready"
	// phaseSwapping in any region means that the swap is decided in all.
	phaseSwapping phase = "swapping"
	phaseDone     phase = "done"
	// phaseAbandoned was stopped by a change to the live collection.
	phaseAbandoned phase = "abandoned"
)

// progress is all that a later run needs to finish this one in one region.
type progress struct {
	Phase phase `json:"phase"`
	// Run is the same in every region.
	Run string `json:"run"`
	// Request tells the same command from another.
	Request string `json:"request"`
	// Next takes the place of Previous, which is "" on first use.
	Next     string `json:"next"`
	Previous string `json:"previous,omitempty"`
	// Fingerprint is that of Previous, if it must not change.
	Fingerprint string `json:"fingerprint,omitempty"`

	// Source is the collection to catch up with, if any.
	Source     string   `json:"source,omitempty"`
	NewestBy   string   `json:"newestBy,omitempty"`
	DropFields []string `json:"dropFields,omitempty"`
	// Next has all of the Source's writes up to Copied.
	Copied marks `json:"copied,omitempty"`
	// Duplicates sums the signatures of the Source's ids that had several copies.
	Duplicates uint64 `json:"duplicates,omitempty"`
	// Whatever Next has above Own was written by others.
	Own marks `json:"own,omitempty"`
}

// site is the run's work in one region.
type site struct {
	Region
	calls direct.Client
	alias string
	// generated matches the collections and configsets that reindex has made.
	generated *regexp.Regexp

	// These are as the last survey found them. A name is "" where there is none.
	aliases      map[string][]string
	collections  []string
	live, shadow string

	progress progress
	// uploaded is the configset that the new collection began with.
	uploaded configset
	// loaded is how many documents the new collection must have.
	loaded   int64
	follower follower
}

func newSite(ctx context.Context, region Region, alias string) *site {
	s := &site{Region: region, alias: alias, generated: regexp.MustCompile(`^` + regexp.QuoteMeta(alias) + `_\d{8}_\d{6}_[a-z2-7]{4}$`)}
	s.calls = direct.Client{View: s.view(ctx), Timeout: callTimeout}
	return s
}

func newName(alias string) string {
	return alias + time.Now().UTC().Format("_20060102_150405_") + strings.ToLower(rand.Text()[:4])
}

func (s *site) in(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("region %s: %w", s.Name, err)
}

// survey reads ZooKeeper's own word, since a map may be a moment old.
func (s *site) survey(ctx context.Context) (err error) {
	switch current := s.view(ctx).Map; {
	case !current.Connected:
		return errors.New("the cluster's state cannot be read")
	case current.Standalone:
		return errors.New("reindex needs SolrCloud, for its aliases")
	}
	var described struct{ Collection map[string]string }
	if err := s.znodeJSON(ctx, "/aliases.json", &described); err != nil {
		return err
	}
	s.aliases = map[string][]string{}
	for name, members := range described.Collection {
		s.aliases[name] = solr.SplitList(members, ',')
	}
	if s.collections, err = s.znodeNames(ctx, "/collections"); err != nil {
		return err
	}
	if slices.Contains(s.collections, s.alias+pipeline.ShadowSuffix) {
		return fmt.Errorf("%s%s is a collection, and the name is needed for an alias", s.alias, pipeline.ShadowSuffix)
	}
	if s.live, err = s.resolve(s.alias); err != nil {
		return err
	}
	s.shadow, err = s.resolve(s.alias + pipeline.ShadowSuffix)
	return err
}

// resolve returns the one collection that a name stands for, or "".
func (s *site) resolve(name string) (string, error) {
	names := cluster.Map{Aliases: s.aliases, Collections: map[string]*cluster.Collection{}}
	for _, collection := range s.collections {
		names.Collections[collection] = &cluster.Collection{Name: collection}
	}
	switch found := names.Resolve(name); {
	case len(found) == 1:
		return found[0].Name, nil
	case found == nil && s.aliases[name] == nil:
		return "", nil
	}
	return "", fmt.Errorf("alias %s must name one collection, but names %s", name, some(s.aliases[name]))
}

// family returns the collections that may hold a lock or progress.
func (s *site) family() []string {
	return slices.DeleteFunc(slices.Clone(s.collections), func(name string) bool {
		return name != s.live && name != s.shadow && !s.generated.MatchString(name)
	})
}

// hides reports whether the collection has the alias's own name. While the
// alias exists, only its cores' names reach it.
func (s *site) hides(collection string) bool { return collection == s.alias }

func (s *site) pointLive(ctx context.Context, collection string) error {
	return s.point(ctx, s.alias, collection)
}

// pointShadow falls back on the live collection, where there is no other that an
// alias could name. The gateway and the feed then write once.
func (s *site) pointShadow(ctx context.Context, collection string) error {
	if s.hides(collection) || !slices.Contains(s.collections, collection) {
		collection = s.live
	}
	return s.point(ctx, s.alias+pipeline.ShadowSuffix, collection)
}

// point removes an alias that is to name the collection which it hides.
func (s *site) point(ctx context.Context, alias, collection string) error {
	params := solr.Params{"action": {"CREATEALIAS"}, "name": {alias}, "collections": {collection}}
	if s.hides(collection) {
		params = solr.Params{"action": {"DELETEALIAS"}, "name": {alias}}
	}
	if err := s.admin(ctx, params); err != nil {
		return err
	}
	return s.survey(ctx)
}

func (s *site) save(ctx context.Context, reached phase) error {
	s.progress.Phase = reached
	text, err := json.Marshal(s.progress)
	if err != nil {
		return err
	}
	holder := s.progress.Next
	if s.hides(holder) {
		holder = s.progress.Previous
	}
	return s.setProperty(ctx, holder, progressProperty, string(text))
}

// progressOf returns the zero progress for a collection that has none.
func (s *site) progressOf(ctx context.Context, collection string) (p progress, err error) {
	properties, err := s.properties(ctx, collection)
	if err != nil || properties[progressProperty] == "" {
		return p, err
	}
	if err := json.Unmarshal([]byte(properties[progressProperty]), &p); err != nil {
		return p, fmt.Errorf("property %s of %s: %w", progressProperty, collection, err)
	}
	return p, nil
}
