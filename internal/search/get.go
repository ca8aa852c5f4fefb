package search

import (
	"context"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// betweenReplicas are the parameters of /get that cores use on each other.
var betweenReplicas = []string{
	"getVersions", "getUpdates", "getFingerprint", "getInputDocument", "checkCanHandleVersionRanges", "isShard", "shards.qt",
	"stream.body", "stream.url", "stream.file", "ie",
}

func (p *plan) isGet() bool {
	return slices.Equal(p.handler.Components, []string{cluster.GetComponent})
}

func (p *plan) wantedIDs() []string {
	ids := slices.Clone(p.params["id"])
	for _, list := range p.params["ids"] {
		ids = append(ids, solr.SplitList(list, ',')...)
	}
	return ids
}

func (p *plan) readGet() (err error) {
	key, _ := p.config.Schema.Field(p.config.Schema.UniqueKey)
	ids := p.wantedIDs()
	// Other types have several spellings of one id, and without ZooKeeper nothing
	// says which cores have an update log.
	if key.Class != "StrField" || len(ids) == 0 || slices.Contains(ids, "") || p.view.Map.Standalone || p.tolerant ||
		slices.ContainsFunc(betweenReplicas, p.params.Has) || len(p.handler.Appends)+len(p.handler.Invariants) > 0 || p.handlerSets("id") {
		return ReasonHandler
	}
	if p.fields, err = parseFieldList(p.params, p.config.Schema, p.format.Name); err == nil && (p.fields.explains || p.fields.scoreNames != nil) {
		return Reason("fl")
	}
	if p.merges() {
		p.inexact.scores, p.inexact.counts = p.readLocalStatistics(p.fields.functions), p.splitsGroups(p.targets)
	}
	keepRealTime(p.targets)
	return err
}

// keepRealTime drops the replicas that have only what has been committed and copied.
func keepRealTime(targets []router.Target) {
	for i, target := range targets {
		targets[i].Replicas = slices.DeleteFunc(target.Replicas, func(r *cluster.Replica) bool { return r.Type != "NRT" && !r.Leader })
	}
}

// get is Solr's real-time get.
func (p *plan) get(ctx context.Context) (*Answer, error) {
	ids := p.wantedIDs()
	found, err := p.findNewest(ctx, slices.Compact(slices.Sorted(slices.Values(ids))))
	if err != nil {
		return nil, err
	}
	list := &solr.DocumentList{NumFoundExact: true}
	for _, id := range ids {
		if doc := found[id].doc; doc != nil {
			list.Docs = append(list.Docs, doc)
		}
	}
	p.singlePass, list.NumFound = true, int64(len(list.Docs))
	answer := p.newAnswer(http.StatusOK, nil, true)
	answer.Inexact = p.inexact.words()
	switch {
	case p.params.Has("ids") || len(ids) > 1:
		answer.Body.Set("response", list)
	case list.Docs == nil:
		answer.Body.Set("doc", nil)
	default:
		answer.Body.Set("doc", list.Docs[0])
	}
	return answer, nil
}
