// Package audit finds what is wrong with where a collection's documents are:
// ids on several shards, documents outside their shard's hash range, and
// replicas that disagree. It can remove the stale copies of duplicate ids.
//
// One scan reads every replica. What needs a second look waits in a temporary
// file until the scan has ended, so memory is flat and no stream is held up.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/spool"
	"github.com/solrgate/solrgate/router"
)

const callTimeout = 2 * time.Minute

// Options say what to do besides looking.
type Options struct {
	// NewestBy is the field that ranks an id's copies, or "" for _version_.
	NewestBy string
	// Repair removes stale copies, after saving them to files in BackupDir.
	Repair    bool
	BackupDir string
	// Commit ends a repair that removed anything with a commit.
	Commit bool
}

// Run audits each of the view's collections on its own. It reports whether
// nothing wrong remains, which means nothing if there is an error.
func Run(ctx context.Context, view *router.View, options Options, report *Report) (isClean bool, err error) {
	switch {
	case !view.Map.Connected:
		return false, errors.New("the cluster's state cannot be read")
	case len(view.Collections) == 0:
		return false, fmt.Errorf("%w %q", router.ErrUnknownCollection, view.Names())
	}
	isClean = true
	for _, collection := range view.Collections {
		a := &auditor{Options: options, view: view, calls: direct.Client{View: view, Timeout: callTimeout}, collection: collection, report: report}
		a.summary.Collection = collection.Name
		if err := a.run(ctx); err != nil {
			return false, fmt.Errorf("collection %s: %w", collection.Name, err)
		}
		isClean = isClean && a.summary.Remaining == 0
	}
	return isClean, nil
}

// auditor audits one collection.
type auditor struct {
	Options
	view       *router.View
	calls      direct.Client
	collection *cluster.Collection
	report     *Report

	config *cluster.Config
	reader *dedup.Reader
	shards map[string]*shard
	// replicas are the active ones, and down the names of the rest.
	replicas map[*cluster.Replica]*replica
	down     []string
	// checksPlacement is false where a document does not show where it belongs.
	checksPlacement bool
	// sawRank means that some document has a value in NewestBy.
	sawRank bool
	summary summary
}

// shard has the replicas that take part. The leader's documents are the shard's.
type shard struct {
	*cluster.Shard
	leader    *replica
	followers []*replica
}

// indexing returns the leader, and then the followers that may index for
// themselves.
func (s *shard) indexing() []*replica {
	return append([]*replica{s.leader}, slices.DeleteFunc(slices.Clone(s.followers), (*replica).copiesIndex)...)
}

type replica struct {
	*cluster.Replica
	shard *shard
	// highest is the highest version that the scan saw here.
	highest int64
	// behind counts the ids that differ only until it next copies its leader.
	behind int64
}

// copiesIndex reports whether a follower fetches its leader's index files, with
// which it can be late but never at odds.
func (r *replica) copiesIndex() bool { return r.Type != "NRT" }

func (a *auditor) run(ctx context.Context) error {
	if err := a.prepare(ctx); err != nil {
		return err
	}
	var (
		suspects   spool.Spool[suspect]
		duplicates spool.Spool[duplicate]
	)
	defer suspects.Discard()
	defer duplicates.Discard()
	if err := a.scan(ctx, &suspects, &duplicates); err != nil {
		return err
	}
	if err := a.compareReplicas(ctx, &suspects); err != nil {
		return err
	}
	var err error
	if len(a.down) > 0 {
		err = fmt.Errorf("the audit is incomplete, because these replicas are not active: %s", strings.Join(a.down, ", "))
	} else if a.Repair {
		err = a.repair(ctx, &duplicates)
	}
	a.summary.Complete = err == nil
	return errors.Join(err, a.report.summarize(a.summary))
}

func (a *auditor) prepare(ctx context.Context) error {
	a.shards, a.replicas = map[string]*shard{}, map[*cluster.Replica]*replica{}
	for _, described := range a.collection.ActiveShards() {
		if err := a.addShard(described); err != nil {
			return fmt.Errorf("shard %s: %w", described.Name, err)
		}
	}
	a.summary.Shards, a.summary.Replicas = len(a.shards), len(a.replicas)
	var err error
	if a.config, err = a.view.Config(ctx, a.collection); err != nil {
		return fmt.Errorf("reading the config: %w", err)
	}
	a.checksPlacement = a.collection.IsHashed()
	routeField := a.collection.HashedField()
	if routeField != "" && !keepsItsText(a.config.Schema, routeField) {
		a.summary.note("Hash ranges were not checked: router.field %s is not a retrievable string or integer.", routeField)
		a.checksPlacement, routeField = false, ""
	}
	a.reader, err = dedup.NewRouteReader(a.view, a.config, a.NewestBy, routeField)
	return err
}

// keepsItsText reports whether a field gives back the text that Solr hashed.
func keepsItsText(schema *cluster.Schema, name string) bool {
	field, _ := schema.Field(name)
	return (field.Stored || field.DocValues) && !field.MultiValued &&
		slices.Contains([]string{"StrField", "UUIDField", "IntPointField", "LongPointField", "TrieIntField", "TrieLongField"}, field.Class)
}

func (a *auditor) addShard(described *cluster.Shard) error {
	s := &shard{Shard: described}
	a.shards[s.Name] = s
	for _, member := range described.Replicas {
		if !member.Active {
			a.down = append(a.down, member.Core)
			continue
		}
		r := &replica{Replica: member, shard: s}
		a.replicas[member] = r
		if s.leader == nil && (member.Leader || len(described.Replicas) == 1) {
			s.leader = r
		} else {
			s.followers = append(s.followers, r)
		}
	}
	switch {
	case s.leader != nil:
		return nil
	case s.followers == nil:
		return router.ErrNoReplica
	}
	return errors.New("no active leader")
}
