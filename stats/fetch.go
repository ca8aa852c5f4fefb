package stats

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Values of shards.purpose. Fetching an empty list of ids is the cheapest
// request for which a shard parses a query.
const purposeGet, purposeFields = "32768", "64"

var errUnusable = errors.New("unusable statistics")

// share is one replica's part of a query's statistics. It needs nothing from
// other shards, so it stays true while they change.
type share struct {
	// terms and fields are as the shard wrote them.
	terms, fields string
	// parsed is the query as a shard of the collection printed it, or "" if the
	// handler does not print queries.
	parsed string
	// named means that the shard was not asked the query, but for terms by name.
	named bool
}

func (s share) Bytes() int { return len(s.terms) + len(s.fields) + len(s.parsed) }

type shardState struct {
	target router.Target
	share
	counts   counts
	replica  *cluster.Replica
	recalled bool
	// hasStrayed means that some of the share is not from the target's first replica.
	hasStrayed bool
	err        error
}

func (s *shardState) recall(known share) {
	s.share, s.replica, s.recalled = known, s.target.Replicas[0], true
	s.counts, _ = parseCounts(known.terms, known.fields) // It parsed when it came.
}

// gathering is the work on one Request.
type gathering struct {
	Request
	source *Source
	view   *router.View
	shards []shardState
	// template starts the keys of q's words.
	template              cache.Key
	isForgetful, hasAsked bool
}

// fetch completes the shares that were not recalled, and reports whether the
// shards take the request.
func (g *gathering) fetch(ctx context.Context) bool {
	for i := range g.shards {
		g.shards[i].named = g.shards[i].named || g.Needs.joins
	}
	return g.askQuery(ctx) && g.askParsed(ctx) && g.askNamed(ctx)
}

func (s *shardState) isOpen() bool { return !s.recalled && s.err == nil }

// isWorthKeeping is true for a new share that is all from the replica that has a mark.
func (s *shardState) isWorthKeeping() bool { return s.isOpen() && s.replica != nil && !s.hasStrayed }

// askQuery is the one round that most queries need. One shard of each
// collection prints the query too.
func (g *gathering) askQuery(ctx context.Context) bool {
	var plain string
	var printing []*cluster.Collection
	taken := g.round(ctx, func(s *shardState) string {
		if s.named {
			return ""
		}
		if collection := s.target.Collection; g.parsed(collection) == "" && !slices.Contains(printing, collection) {
			printing = append(printing, collection)
			return g.printing(g.asking(collection)).Encode()
		}
		if plain == "" {
			plain = g.asking(s.target.Collection).Encode()
		}
		return plain
	})
	for i := range g.shards {
		// Some queries cannot be weighed by the searcher that collects statistics.
		if s := &g.shards[i]; isServerError(s.err) {
			s.err, s.named = nil, true
		}
	}
	return taken
}

// asking names the uniqueKey, so that only an empty shard has nothing to say.
func (g *gathering) asking(collection *cluster.Collection) solr.Params {
	params := g.Params.Clone()
	params.Set("shards.purpose", purposeGet)
	params.Set(fieldNamesKey, g.Schemas[collection].UniqueKey)
	return params
}

// printing asks for the parsed query, and for the functions as parsed filters.
func (g *gathering) printing(params solr.Params) solr.Params {
	params.Set("debug", "query")
	// As the outermost parser, {!boost} adds its function as an object that Solr may fail to write.
	if local, _, _ := solr.LocalParams(params.Get("q"), params); local.Get("type") == "boost" && cmp.Or(params.Get("defType"), "lucene") == "lucene" {
		params.Set("solrgate.q", params.Get("q"))
		params.Set("q", "{!bool must=$solrgate.q}")
	}
	filters := make([]string, len(g.Needs.functions))
	for i, function := range g.Needs.functions {
		name := "solrgate.function" + strconv.Itoa(i)
		params.Set(name, function)
		filters[i] = "{!query defType=func v=$" + name + "}"
	}
	if len(filters) > 0 {
		params.Set("fq", filters...)
	}
	return params
}

// askParsed gets the printed query where askQuery has not, and hands it round.
func (g *gathering) askParsed(ctx context.Context) bool {
	taken := true
	if slices.ContainsFunc(g.shards, func(s shardState) bool { return s.isOpen() && s.named || s.err != nil }) {
		taken = g.round(ctx, func(s *shardState) string {
			if g.parsed(s.target.Collection) != "" {
				return ""
			}
			return g.parsing()
		})
	}
	for i := range g.shards {
		g.shards[i].parsed = g.parsed(g.shards[i].target.Collection)
	}
	return taken
}

// parsing asks for the parsed query and nothing else.
func (g *gathering) parsing() string {
	params := g.printing(g.Params.Clone())
	params.Set("shards.purpose", purposeFields)
	params.Set("ids", "")
	return params.Encode()
}

func (g *gathering) parsed(collection *cluster.Collection) string {
	for i := range g.shards {
		if s := &g.shards[i]; s.parsed != "" && s.target.Collection == collection {
			return s.parsed
		}
	}
	return ""
}

// askNamed asks by name for what a shard leaves out or misreports: fields in
// which it lacks a phrase's words, terms within query(), and the expansions of a
// fuzzy term, whose counts come levelled.
func (g *gathering) askNamed(ctx context.Context) bool {
	needsShape := func(s shardState) bool {
		return s.isOpen() && (s.named || strings.ContainsAny(s.parsed, `"~`) || strings.Contains(s.parsed, "query("))
	}
	if !slices.ContainsFunc(g.shards, needsShape) {
		return true
	}
	shapes := g.shapes(g.sum())
	taken := g.round(ctx, func(s *shardState) string {
		terms, fields := shapes[s.target.Collection].missingFrom(s.counts)
		if len(terms) == 0 && len(fields) == 0 && !s.named {
			return ""
		}
		return g.naming(s.target.Collection, terms, append(fields, g.Schemas[s.target.Collection].UniqueKey))
	})
	return taken && !g.isBeyondEveryShard()
}

// naming asks for terms and fields by name, with no query to parse.
func (g *gathering) naming(collection *cluster.Collection, terms, fields []string) string {
	params := g.asking(collection)
	for _, name := range scoringParams {
		if params.Has(name) {
			params.Set(name, "")
		}
	}
	params.Set("defType", "lucene")
	params.Set("q", "*:*")
	params.Set(termNamesKey, strings.Join(terms, "!"))
	params.Set(fieldNamesKey, strings.Join(fields, "!"))
	return params.Encode()
}

// isBeyondEveryShard means, after a request by name, that the fault is in the
// handler's own parameters.
func (g *gathering) isBeyondEveryShard() bool {
	return !slices.ContainsFunc(g.shards, func(s shardState) bool { return s.err == nil }) &&
		slices.ContainsFunc(g.shards, func(s shardState) bool { return isServerError(s.err) })
}

func (s *shape) missingFrom(reported counts) (terms, fields []string) {
	for _, t := range s.mentioned {
		if _, found := reported.terms[t]; !found {
			terms = append(terms, t.encode())
		}
	}
	for _, f := range s.fuzzies {
		for _, t := range f.expansions(reported.terms) {
			terms = append(terms, t.encode())
		}
	}
	for field := range s.shyFields {
		if _, found := reported.fields[field]; !found {
			fields = append(fields, field)
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms), fields
}

// round sends each open shard its parameters, unless they are "", and adds the
// reply to its share. It reports false if a shard blames the request.
func (g *gathering) round(ctx context.Context, paramsFor func(*shardState) string) (taken bool) {
	round := router.Round[share]{Phase: phase, Handler: g.Handler, Read: g.readShare}
	var asked []*shardState
	for i := range g.shards {
		if s := &g.shards[i]; s.isOpen() {
			if params := paramsFor(s); params != "" {
				asked = append(asked, s)
				round.Calls = append(round.Calls, router.Call{Target: s.target.StartingWith(s.replica), Params: params})
			}
		}
	}
	if len(asked) == 0 {
		return true
	}
	if g.hasAsked = true; g.Patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.Patience)
		defer cancel()
	}
	for i, result := range router.Scatter(ctx, g.view, round) {
		if asked[i].extend(result); isRefusal(asked[i].err) {
			return false
		}
	}
	return true
}

// extend adds one round's result to the share. It copies, since the reply's strings
// keep all of the reply alive.
func (s *shardState) extend(result router.Result[share]) {
	if s.replica, s.err = result.Replica, result.Err; s.err != nil {
		return
	}
	s.hasStrayed = s.hasStrayed || s.replica != s.target.Replicas[0]
	more := result.Value
	join := func(list, rest string) string { return strings.Trim(list+"!"+rest, "!") }
	s.terms, s.fields = join(s.terms, more.terms), join(s.fields, more.fields)
	if more.parsed != "" {
		s.parsed = more.parsed
	}
	s.counts, s.err = parseCounts(s.terms, s.fields)
}

func (g *gathering) readShare(reply solr.Object) (read share, err error) {
	if solr.Entries(reply.Get("responseHeader")).Get("partialResults") != nil {
		return read, errUnusable
	}
	read.terms, read.fields = solr.Text(reply.Get(termCountsKey)), solr.Text(reply.Get(fieldCountsKey))
	debug := solr.Entries(reply.Get("debug"))
	query, printed := debug.Get("parsedquery_toString").(string)
	// The handler's appended filters come after the functions.
	filters, _ := debug.Get("parsed_filter_queries").([]any)
	if printed && len(filters) >= len(g.Needs.functions) {
		read.parsed = query + " "
		for _, function := range filters[:len(g.Needs.functions)] {
			read.parsed += "query(" + solr.Text(function) + ") "
		}
	}
	return read, nil
}

func isRefusal(err error) bool { return router.IsCallersFault(err) || errors.Is(err, errUnusable) }

func isServerError(err error) bool { return solr.StatusOf(err) == http.StatusInternalServerError }

func (g *gathering) sum() counts {
	sum := newCounts()
	for i := range g.shards {
		if g.shards[i].err == nil {
			sum.add(g.shards[i].counts)
		}
	}
	return sum
}

// shapes reads each collection's parsed query. Their analyzers may differ.
func (g *gathering) shapes(sum counts) map[*cluster.Collection]*shape {
	shapes := make(map[*cluster.Collection]*shape, len(g.Schemas))
	for i := range g.shards {
		collection := g.shards[i].target.Collection
		if g.shards[i].err != nil || shapes[collection] != nil {
			continue
		}
		isField := func(name string) bool {
			_, found := g.Schemas[collection].Field(name)
			return found
		}
		named := slices.ContainsFunc(g.shards, func(s shardState) bool { return s.named && s.target.Collection == collection })
		shapes[collection] = readShape(g.shards[i].parsed, isField, sum.terms, named)
		if g.shards[i].parsed == "" {
			shapes[collection].incurable = true
		}
	}
	return shapes
}
