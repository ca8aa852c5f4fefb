package search

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// A filter such as a tenant's matches nothing on most shards. Once that is known of a
// shard, it is not asked the query until its index changes. Nor is a shard whose
// statistics show that it holds none of the query's terms.

// nothing is the filter that stands for such a query.
const nothing = "-*:*"

// verdict is what is known of one filter on one replica.
type verdict int8

const (
	// suspected means that a search with the filter found nothing. After a second, the
	// shard is asked about the filter alone.
	suspected verdict = iota
	matchesSome
	matchesNothing
)

func (verdict) Bytes() int { return 0 }

const (
	maxWatchedFilters = 8
	maxWatchedLength  = 1000
)

// watchedFilter is one of a search's filters, with what is known of it.
type watchedFilter struct {
	text     string
	verdicts cache.Entry[verdict]
}

// filterOptions are all the parameters that a simple filter's meaning depends on.
var filterOptions = []string{"df", "q.op", "sow", "TZ", "NOW", "luceneMatchVersion"}

var simpleLocalParams = regexp.MustCompile(`^\{!(?:(?:term|terms|field|prefix|lucene)\b)?(?:\s*(?:tag|cache|cost|f|df|q\.op|separator|method)=[^\s{}]+)*\s*\}`)

func (p *plan) isSimpleFilter(filter string) bool {
	rest := filter[len(simpleLocalParams.FindString(filter)):]
	params := solr.Params{"fq": {filter}}
	return !strings.Contains(rest, "{!") && !strings.Contains(rest, "_:") && !strings.Contains(filter, "$") &&
		!slices.ContainsFunc(p.configs, func(c *cluster.Config) bool { return !cache.IsRepeatable(params, c) })
}

// maySkipShards is false if a shard without hits could still have a say.
func (p *plan) maySkipShards() bool {
	isSkippable := func(used part) bool {
		return slices.Contains(tallying, used.name) || used.name == "hl" || used.name == cursorParam
	}
	return p.recall.config != 0 && p.merges() && !p.shardsInfo && p.nearest == nil && !p.pagesLocally &&
		!p.shardsExpand && !p.needs.Filters && !p.mayLeaveDomain() &&
		!slices.ContainsFunc(p.parts, func(used part) bool { return !isSkippable(used) }) &&
		!slices.ContainsFunc([]string{"q", "fq", "defType", "enableElevation"}, p.handler.Invariants.Has) &&
		!slices.ContainsFunc([]string{"q", "fq", "defType", "sort", "start", "rows", "fl"}, func(name string) bool { return !p.isUnreferenced(name) }) &&
		!slices.ContainsFunc(p.handler.Appends["fq"], func(filter string) bool { return !p.isSimpleFilter(filter) || p.mayBeExcluded(filter) })
}

// mayBeExcluded is true if a facet could count what the filter leaves out.
func (p *plan) mayBeExcluded(filter string) bool {
	return slices.ContainsFunc(tallying, p.uses) && strings.Contains(simpleLocalParams.FindString(filter), "tag=")
}

func (p *plan) watchFilters() (watched []watchedFilter) {
	for _, filter := range p.forwarded["fq"] {
		if len(watched) == maxWatchedFilters || len(filter) > maxWatchedLength || !p.isSimpleFilter(filter) || p.mayBeExcluded(filter) {
			continue
		}
		key := p.key().Text(filter)
		for _, name := range filterOptions {
			key = key.Texts(p.params[name])
		}
		watched = append(watched, watchedFilter{filter, p.recall.filters.Look(key)})
	}
	return watched
}

// findEmpty sets emptiedBy for the shards on which the query or a filter is known to match nothing.
// One shard of each collection runs the query regardless, since it may be in error. It returns the
// filters about which more can be learnt.
func (p *plan) findEmpty(ctx context.Context, shards []*shardResult) []watchedFilter {
	// Statistics that may be staler than answers prove nothing of these.
	trustsTerms := slices.ContainsFunc(shards, lacksEveryTerm) && p.recall.maxStaleness == p.recall.staleness && !p.mayElevate
	if !trustsTerms && !p.forwarded.Has("fq") || !p.maySkipShards() {
		return nil
	}
	watched := p.watchFilters()
	if !trustsTerms && watched == nil {
		return nil
	}
	hits := 0
	for _, shard := range slices.Backward(shards) {
		runsElsewhere := slices.ContainsFunc(shards, func(other *shardResult) bool {
			return other != shard && other.emptiedBy == "" && other.target.Collection == shard.target.Collection
		})
		if !runsElsewhere {
			continue
		}
		if shard.emptiedBy = p.emptyingFilter(ctx, shard, watched); shard.emptiedBy != "" {
			hits++
		} else if trustsTerms && lacksEveryTerm(shard) {
			shard.emptiedBy = nothing
		}
	}
	if watched != nil {
		p.recall.filterLookups.Count(ctx, hits, len(shards))
	}
	return watched
}

// lacksEveryTerm is false on the word of a replica that only stands in, and may lag.
func lacksEveryTerm(shard *shardResult) bool {
	return shard.statistics.HasNoHits && shard.replica == shard.firstChoice()
}

func (p *plan) emptyingFilter(ctx context.Context, shard *shardResult, watched []watchedFilter) string {
	for f := range watched {
		if known, _ := watched[f].verdicts.Peek(p.markOf(ctx, shard)); known != matchesNothing {
			continue
		}
		if known, isFresh := watched[f].verdicts.Take(ctx, p.recall.proof, shard.position); isFresh && known == matchesNothing {
			return watched[f].text
		}
	}
	return ""
}

// filterAlone asks for no more than a filter's count and, if wanted, the facets. A shard
// on which it matches nothing lists the same values at zero whatever the query, so that
// reply serves every query.
func (p *plan) filterAlone(filter string, withTallies bool) string {
	params := p.countingParams()
	params.Set("q", "*:*")
	params.Set("fq", filter)
	p.reset(params, "defType", "lucene")
	p.reset(params, "sort", "")
	if p.mayElevate {
		params.Set("enableElevation", "false") // It can hide documents.
	}
	p.muteUnless(params, func(c component) bool { return withTallies && p.isTally(c) && c.ask(params, ranking) })
	params.Set("shards.purpose", strconv.Itoa(int(ranking)))
	return params.Encode()
}

// learnEmpty looks for the filter to blame on the shards that have found nothing.
func (p *plan) learnEmpty(ctx context.Context, shards []*shardResult, watched []watchedFilter) {
	var calls []call
	var asked []*watchedFilter
	var marks []cache.Mark
	for f := range watched {
		filter, params := &watched[f], ""
		for _, shard := range shards {
			if shard.err != nil || shard.emptiedBy != "" || shard.list.NumFound > 0 || shard.partial != nil {
				continue
			}
			mark := p.markOf(ctx, shard)
			if known, found := filter.verdicts.Peek(mark); !found {
				filter.verdicts.Fill(mark, suspected)
			} else if known == suspected && p.recall.hasAsked {
				if params == "" {
					params = p.filterAlone(filter.text, false)
				}
				calls, asked, marks = append(calls, call{shard: shard, phase: "filter", params: params, isPassing: true}), append(asked, filter), append(marks, mark)
			}
		}
	}
	for i, result := range p.scatter(ctx, calls, checkReply) {
		found := matchesSome
		if list, _ := documentsOf(result.Value); list != nil && list.NumFound == 0 && partialFlag(result.Value) == nil && result.Replica == calls[i].shard.firstChoice() {
			found = matchesNothing
		}
		asked[i].verdicts.Fill(marks[i], found)
	}
	for f := range watched {
		watched[f].verdicts.Keep()
	}
}
