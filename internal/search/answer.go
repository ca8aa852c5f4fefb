package search

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

// The plans of a native search. One that is refused before it is planned
// counts as TwoPhase.
const (
	TwoPhase   = "two-phase"
	SinglePass = "single-pass"
	// Cached means that no shard was asked anything.
	Cached = "cached"
)

// Answer is the gateway's own reply to a search, which may be an error. Many
// searches may be given the same one, so nothing in it may be changed.
type Answer struct {
	Status int
	Body   solr.Object
	Format wire.Format
	Plan   string
	// Inexact lists what may differ from one index: scores, counts, facets.
	Inexact []string
	// Err is set if the answer is an error.
	Err *solr.Error
	// Failures are those of shards that gave no answer.
	Failures []error
	// IsPartial means that it says partialResults.
	IsPartial bool
	// IsOutage means that another region might do better.
	IsOutage bool

	// isFromFirstChoices means that each shard's preferred replica gave its part.
	isFromFirstChoices bool
	// A remembered answer has these in place of Body.
	encoded    []byte
	compress   sync.Once
	compressed []byte
}

// Encoded returns the body in the answer's format.
func (a *Answer) Encoded() []byte {
	if a.encoded != nil {
		return a.encoded
	}
	return encode(a.Format, a.Body)
}

// Documents returns the hits of an answer in javabin, or nil if it lists none.
func (a *Answer) Documents() *solr.DocumentList {
	body := a.Body
	if a.encoded != nil {
		decoded, _ := javabin.Decode(string(a.encoded)) // The gateway wrote it.
		body = solr.Entries(decoded)
	}
	list, _ := documentsOf(body)
	return list
}

// Compressed returns what compress makes of the encoded body, calling it only once.
func (a *Answer) Compressed(compress func() []byte) []byte {
	a.compress.Do(func() { a.compressed = compress() })
	return a.compressed
}

// omitted is the value of partialResults when the caller wants all or nothing.
const omitted = "omitted"

func (p *plan) answer(shards []*shardResult, merged page) *Answer {
	var flags solr.Object
	var failures []error
	for _, shard := range shards {
		partial := shard.partial
		if shard.err != nil {
			partial = true
			failures = append(failures, shard.err)
		}
		if partial != nil && flags.Get("partialResults") != omitted {
			flags.Set("partialResults", partial)
		}
		if shard.partialDetails != nil && flags.Get("partialResultsDetails") == nil {
			flags.Set("partialResultsDetails", shard.partialDetails)
		}
	}
	answer := p.newAnswer(http.StatusOK, flags, slices.ContainsFunc(shards, hasAnswered))
	answer.Failures, answer.IsOutage = failures, slices.ContainsFunc(failures, p.isOutage)
	answer.IsPartial = flags != nil
	answer.isFromFirstChoices = len(merged.duplicates) == 0 && !slices.ContainsFunc(shards, func(s *shardResult) bool {
		return hasFailed(s) || s.isOvertaken || s.replica != s.firstChoice()
	})
	if !p.recall.hasAsked {
		answer.Plan = Cached
	}
	var sections solr.Object
	for _, s := range merged.sections {
		s.write(&sections, &p.inexact)
	}
	found := p.inexactness(shards, merged)
	merged.counts.NumFoundExact = !found.counts
	found.counts = found.counts || flags != nil // Solr's flag for that is partialResults.
	answer.Inexact = found.words()

	if flags.Get("partialResults") == omitted {
		return answer
	}
	if p.shardsInfo {
		answer.Body.Set("shards.info", shardsInfo(shards))
	}
	list := merged.counts
	list.Docs = make([]*solr.Document, len(merged.hits))
	for i, h := range merged.hits {
		list.Docs[i] = h.doc
	}
	answer.Body.Set("response", &list)
	answer.Body = append(answer.Body, sections...)
	return answer
}

func (p *plan) errorAnswer(failure *solr.Error) *Answer {
	// An error that Solr wrote shows that it let the caller in.
	answer := p.newAnswer(failure.Status, nil, failure.Section != nil)
	answer.Err = failure
	answer.Body.Set("error", failure.Body())
	if failure.Status >= http.StatusInternalServerError {
		answer.Failures, answer.IsOutage = []error{failure}, true
	}
	return answer
}

// newAnswer starts a reply. Until Solr has let the caller in, nothing of the
// effective parameters may show in it: they reveal the config, and a macro can
// copy any of them into any other.
func (p *plan) newAnswer(status int, flags solr.Object, admitted bool) *Answer {
	answer := &Answer{Status: status, Format: p.format, Plan: TwoPhase}
	if p.singlePass {
		answer.Plan = SinglePass
	}
	if !admitted {
		params := p.bestParams().Clone()
		params["json.wrf"] = p.request.Params["json.wrf"]
		answer.Format, _ = p.formatOf(params)
	}
	if !p.omitHeader {
		answer.Body = append(make(solr.Object, 0, 3), solr.Entry{Name: "responseHeader", Value: p.header(status, flags, admitted)})
	}
	return answer
}

var standardWriters = map[string]string{
	"JSONResponseWriter": "json", "JacksonJsonWriter": "json", "XMLResponseWriter": "xml",
	"BinaryResponseWriter": "javabin", "JavaBinResponseWriter": "javabin",
}

// formatOf is wire.FormatOf under the writers that the config declares.
func (p *plan) formatOf(params solr.Params) (format wire.Format, known bool) {
	writer, declared := p.config.Writers[params.Get("wt")]
	if !declared && params.Get("wt") == "" {
		writer, declared = p.config.Writers["json"]
	}
	if declared {
		params = params.Clone()
		params.Set("wt", cmp.Or(standardWriters[writer.Class], "custom"))
	}
	if format, known = wire.FormatOf(params); known {
		format.ContentType = cmp.Or(writer.ContentType, format.ContentType)
	}
	return format, known
}

func (p *plan) header(status int, flags solr.Object, admitted bool) solr.Object {
	if status == http.StatusOK {
		status = 0
	}
	header := make(solr.Object, 0, 6)
	if !p.view.Map.Standalone {
		header.Set("zkConnected", p.view.Map.Connected)
	}
	header = append(header, flags...)
	header.Set("status", int32(status))
	header.Set("QTime", int32(time.Since(p.request.Received).Milliseconds()))
	switch {
	case p.echo == "all" && admitted:
		header.Set("params", p.allParams().Object())
	case p.echo == "all", p.echo == "explicit":
		header.Set("params", p.request.Params.Object())
	}
	return header
}

// allParams adds, as Solr does, the collections that an alias stood for.
func (p *plan) allParams() solr.Params {
	if len(p.view.Collections) < 2 {
		return p.params
	}
	names := make([]string, len(p.view.Collections))
	for i, collection := range p.view.Collections {
		names[i] = collection.Name
	}
	params := p.params.Clone()
	params.Set("collection", strings.Join(names, ","))
	return params
}

func shardsInfo(shards []*shardResult) solr.Object {
	info := make(solr.Object, len(shards))
	unknown := 0
	for i, shard := range shards {
		var entry solr.Object
		if shard.err != nil {
			entry.Set("error", "org.apache.solr.common.SolrException: "+shard.failure().Message)
		} else {
			entry.Set("numFound", shard.list.NumFound)
			entry.Set("numFoundExact", shard.list.NumFoundExact)
			entry.Set("maxScore", nil)
			if shard.list.MaxScore != nil {
				entry.Set("maxScore", *shard.list.MaxScore)
			}
		}
		name := shard.target.Listed
		if shard.replica != nil {
			entry.Set("shardAddress", shard.replica.URL)
			entry.Set("time", shard.elapsed.Milliseconds())
			if name == "" {
				name = shard.target.URLs("/")
			}
		} else {
			unknown++
			name = "unknown_shard_" + strconv.Itoa(unknown)
		}
		info[i] = solr.Entry{Name: name, Value: entry}
	}
	return info
}
