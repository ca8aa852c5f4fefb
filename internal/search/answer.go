package search

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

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
		return hasFailed(s) || s.isOvertaken || s.replica != s.target.Replicas[0]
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
