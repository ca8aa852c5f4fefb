package search

import (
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
	answer := &Answer{Status: http.StatusOK, Format: p.format, Plan: p.name()}
	var flags solr.Object
	for _, shard := range shards {
		partial := shard.partial
		if shard.err != nil {
			partial = true
			answer.Failures = append(answer.Failures, shard.err)
		}
		if partial != nil && flags.Get("partialResults") != omitted {
			flags.Set("partialResults", partial)
		}
		if shard.partialDetails != nil && flags.Get("partialResultsDetails") == nil {
			flags.Set("partialResultsDetails", shard.partialDetails)
		}
	}
	if p.merges() && p.usesScores() && merged.counts.NumFound > 0 && !p.scoresAreConstant() {
		answer.Inexact = append(answer.Inexact, "scores")
	}
	if flags != nil || !merged.counts.NumFoundExact {
		answer.Inexact = append(answer.Inexact, "counts")
	}

	answer.Body = p.header(flags, 0, len(answer.Failures) < len(shards))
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
	return answer
}

// scoresAreConstant recognises the one common query that needs no statistics.
func (p *plan) scoresAreConstant() bool {
	return p.params.Get("q") == "*:*" && !slices.ContainsFunc([]string{"bq", "bf", "boost"}, p.params.Has) &&
		p.params.Get("defType") != "dismax"
}

func (p *plan) errorAnswer(failure *solr.Error) *Answer {
	if p.format.Name == "" {
		p.format, _ = wire.FormatOf(p.bestParams())
	}
	// An error that Solr wrote shows that it let the caller in.
	body := p.header(nil, failure.Status, failure.Section != nil)
	body.Set("error", failure.Body())
	answer := &Answer{Status: failure.Status, Body: body, Format: p.format, Plan: p.name()}
	if failure.Status >= http.StatusInternalServerError {
		answer.Failures = []error{failure}
	}
	return answer
}

func (p *plan) name() string {
	if p.singlePass {
		return "single-pass"
	}
	return "two-phase"
}

// header starts a reply. The effective parameters reveal the config, so only a
// caller whom Solr has let in sees them.
func (p *plan) header(flags solr.Object, status int, admitted bool) solr.Object {
	if p.omitHeader {
		return nil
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
	return append(make(solr.Object, 0, 3), solr.Entry{Name: "responseHeader", Value: header})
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
