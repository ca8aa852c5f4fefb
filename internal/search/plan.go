package search

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/router"
	"github.com/solrgate/solrgate/stats"
)

// maxListItems bounds the lists whose cost grows with the square of their
// length. Real ones have a handful of items.
const maxListItems = 100

// plan is everything decided about a search before a shard is asked.
type plan struct {
	// searcher is nil for a plan that is only checked.
	searcher *Searcher
	view     *router.View
	request  Request

	// config is that of the first collection, and configs those of all that are searched.
	config  *cluster.Config
	configs []*cluster.Config
	handler *cluster.Handler
	// params are the effective parameters, and forwarded is what the shards
	// must be sent to arrive at the same.
	params, forwarded solr.Params
	targets           []router.Target
	schemas           map[*cluster.Collection]*cluster.Schema
	// schemasDiffer in a field that a component has looked up.
	schemasDiffer bool
	// referenced are the parameters that others refer to.
	referenced map[string]bool
	// shardsExpand means that the shards must expand macros themselves.
	shardsExpand bool

	// jsonFacets is nil if the request has none.
	jsonFacets     solr.Object
	jsonFacetsText string
	hasFewHits     bool

	start, rows int
	// pagesLocally means that start, rows and sort come from within q.
	pagesLocally bool
	order        sortOrder
	fields       fieldList
	parts        []part
	// A component may have costly work done on each document that is fetched, and
	// may need scores that the page does not.
	fetchesMore, scoresMore bool
	// nearest is set for a {!knn} query.
	nearest *nearest
	// expansion is set if groups are expanded.
	expansion *expansion
	// mayElevate means that an elevator is on, and may or may not have a rule to apply.
	mayElevate bool
	singlePass bool
	tolerant   bool
	// timeAllowed is in milliseconds, and negative for no limit.
	timeAllowed int

	needs   stats.Needs
	scoring scoring
	// keepsTallies means that the facets do not depend on the statistics.
	keepsTallies bool

	// Only these change while the search runs.
	recall *recall
	// filters hide stale copies.
	filters dedup.Verdict
	// guess is set until a shard has confirmed the query's terms, and printer is that shard.
	guess       *stats.Guess
	printer     *shardResult
	inexact     inexact
	lastCounted time.Time

	format     wire.Format
	echo       string
	omitHeader bool
	shardsInfo bool
}

// Handles reports whether a path of the view's collections is a search, and
// so whether a request's body is worth reading. Solr's usual names count
// even where the config cannot be read.
func Handles(ctx context.Context, view *router.View, handler string) bool {
	if len(view.Collections) > 0 {
		if config, err := view.Config(ctx, view.Collections[0]); err == nil && config.Handlers[handler] != nil {
			return true
		}
	}
	return isUsualHandler(handler)
}

func isUsualHandler(path string) bool { return path == "/select" || path == "/query" }

// make is the one place that decides between native and delegated. It fills
// in the plan, or returns a *solr.Error for the caller, or else the reason to
// delegate. It calls Solr only for a config that nobody has needed yet.
func (p *plan) make(ctx context.Context) error {
	if err := p.readParams(ctx); err != nil {
		return err
	}
	if p.view.IsLeftToSolr(p.params) {
		return ReasonRollout
	}
	agree := func() error { return p.checkConfigsAgree(ctx) }
	steps := []func() error{
		p.checkFeatures, p.readFeatures, p.readReplyOptions, p.readShardOptions, p.readQuery, agree,
		p.planComponents, p.readGroups, p.readNearest, p.choosePasses, p.readScoring, p.forward,
	}
	if p.isGet() {
		steps = []func() error{p.readReplyOptions, p.readShardOptions, p.readGet, agree, p.forward}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	p.forwardScoring()
	return nil
}

func (p *plan) readParams(ctx context.Context) (err error) {
	if len(p.view.Collections) == 0 {
		return ReasonUnknownCollection
	}
	if p.config, err = p.view.Config(ctx, p.view.Collections[0]); err != nil {
		return ReasonConfigUnreadable
	}
	if p.handler = p.config.Handlers[p.request.Handler]; p.handler == nil {
		return ReasonHandler
	}
	var layers cluster.Layers
	p.params, layers, err = applyConfig(p.config, p.request)
	p.view, p.referenced = p.view.With(ctx, p.params), referencedIn(p.params)
	// A macro or a JSON body can bring an address that the edge did not see. What
	// the operator wrote into the config is not the client's making.
	if p.params.Has("shards") && !slices.Equal(p.params["shards"], layers.Apply(nil)["shards"]) {
		if refusal := p.view.CheckShards(p.params); refusal != nil {
			return refusal
		}
	}
	return err
}

// bestParams are the effective parameters, or failing those the caller's.
func (p *plan) bestParams() solr.Params {
	if p.params != nil {
		return p.params
	}
	return p.request.Params
}

func (p *plan) readReplyOptions() (err error) {
	var known bool
	if p.format, known = p.formatOf(p.params); !known {
		return Reason("wt")
	}

	p.echo = strings.ToLower(p.params.Get("echoParams"))
	if p.params.Has("echoParams") && p.echo != "none" && p.echo != "explicit" && p.echo != "all" {
		return ReasonUnparsed
	}
	p.omitHeader, err = p.params.Bool("omitHeader", false)
	return err
}

func (p *plan) readShardOptions() error {
	distributed, distribErr := p.params.Bool("distrib", true)
	mayBePartial, partialErr := p.params.Bool("partialResults", true)
	var infoErr, timeErr, tolerantErr, targetsErr error
	p.shardsInfo, infoErr = p.params.Bool("shards.info", false)
	p.timeAllowed, timeErr = p.params.Int("timeAllowed", -1)
	needsZooKeeper := p.params.Get("shards.tolerant") == "requireZkConnected"
	if !needsZooKeeper {
		p.tolerant, tolerantErr = p.params.Bool("shards.tolerant", false)
	}
	if p.tolerant {
		p.view = p.view.Tolerant()
	}
	p.targets, targetsErr = p.view.Targets(p.params)

	qt := p.params.Get("qt")
	switch {
	case errors.Join(distribErr, partialErr, infoErr, timeErr, tolerantErr) != nil, p.tolerant && !mayBePartial:
		return ReasonUnparsed
	case !distributed:
		return Reason("distrib")
	case p.request.Handler == "/select" && strings.HasPrefix(qt, "/") && qt != "/select":
		return Reason("qt") // Solr's aggregator sends its shard requests there.
	case errors.Is(targetsErr, router.ErrUnknownCollection):
		return ReasonUnknownCollection
	case targetsErr != nil:
		return Reason("shards")
	case needsZooKeeper && !p.view.Map.Connected:
		return solr.Errorf(http.StatusInternalServerError, "ZooKeeper is not connected")
	}
	return nil
}

func (p *plan) readQuery() error {
	if p.config.Schema.UniqueKey == "" {
		return reasonNoUniqueKey
	}
	paging, err := localPaging(p.params)
	if err != nil {
		return err
	}
	if p.pagesLocally = paging != nil; !p.pagesLocally {
		paging = p.params
	}
	var startErr, rowsErr error
	p.start, startErr = paging.Int("start", 0)
	p.rows, rowsErr = paging.Int("rows", 10)
	if startErr != nil || rowsErr != nil || p.start < 0 || p.rows < 0 {
		return ReasonUnparsed
	}
	if p.order, err = parseSort(paging.Get("sort"), p.config.Schema); err != nil {
		return err
	}
	if p.fields, err = parseFieldList(p.params, p.config.Schema, p.format.Name); err != nil {
		return err
	}
	// A taken name leaves no way to ask for the score.
	if p.fields.taken[scoreField] && p.usesScores() || len(p.fields.scoreNames)+len(p.fields.rawNames) > maxListItems {
		return Reason("fl")
	}
	return nil
}

func (p *plan) choosePasses() (err error) {
	p.singlePass, err = p.params.Bool("distrib.singlePass", p.isSinglePassCheaper())
	// The members of groups come with the first request's fields.
	p.singlePass = p.singlePass || p.isVerbatim() && p.uses("expand")
	return err
}

// localPaging returns q's local parameters if they have any of start, rows and
// sort. Solr then ignores all three of the request's.
func localPaging(params solr.Params) (paging solr.Params, err error) {
	// Other parsers take "{!" for the user's text.
	if parser := params.Get("defType"); parser == "" || parser == "lucene" || parser == "func" {
		paging, _, err = solr.LocalParams(params.Get("q"), params)
	}
	if !slices.ContainsFunc([]string{"start", "rows", "sort"}, paging.Has) {
		paging = nil
	}
	return paging, err
}

// merges is false when one shard's page is the answer as it stands.
func (p *plan) merges() bool { return len(p.targets) > 1 }

func (p *plan) usesScores() bool {
	return len(p.fields.scoreNames) > 0 || p.rows > 0 && p.order.byScore()
}

// documentsPerRequest is about how many stored documents a shard can send for
// the cost of taking one more request.
const documentsPerRequest = 5

func (p *plan) isSinglePassCheaper() bool {
	if !p.merges() || p.rows == 0 || p.fields.onlyKeys && !p.fetchesMore {
		return true
	}
	wasted := len(p.targets)*p.firstCeiling(1/float64(len(p.targets))) - p.rows
	return p.fields.plain && !p.fetchesMore && wasted <= documentsPerRequest*min(len(p.targets), p.rows)
}

// checkConfigsAgree makes sure that one plan holds for every collection that
// the search covers.
func (p *plan) checkConfigsAgree(ctx context.Context) error {
	p.schemas = map[*cluster.Collection]*cluster.Schema{}
	for _, target := range p.targets {
		if len(target.Replicas) == 0 || p.schemas[target.Collection] != nil {
			continue
		}
		other, err := p.view.Config(ctx, target.Collection)
		if err != nil {
			return ReasonConfigUnreadable
		}
		p.configs = append(p.configs, other)
		if p.schemas[target.Collection] = other.Schema; other == p.config {
			continue
		}
		if other.Schema.UniqueKey != p.config.Schema.UniqueKey || other.StatsCache != p.config.StatsCache ||
			!p.order.holdsFor(other.Schema) || !reflect.DeepEqual(other.Handlers[p.request.Handler], p.handler) ||
			p.request.Params.Has("useParams") && !reflect.DeepEqual(other.ParamSets, p.config.ParamSets) {
			return ReasonCollectionsDiffer
		}
	}
	return nil
}
