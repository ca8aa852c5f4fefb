package search

import (
	"cmp"
	"context"
	"slices"

	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// rankKey is the name under which a shard gives the field that tells the newest copy.
const rankKey = "_solrgate_rank"

// copyOf is one shard's document for an id.
type copyOf struct {
	dedup.Copy
	// doc is nil if the caller's filters hide it, or its route leaves that shard out.
	doc *solr.Document
}

// lookup is a real-time get under way.
type lookup struct {
	plan *plan
	// targets has the plan's, and then the shards that the caller has left out.
	targets []router.Target
	// found has the newest copy so far of each id.
	found map[string]copyOf
}

// findNewest looks for an id on the shard that it hashes to, and if it is not there, on
// all: it may be a child, or have been routed by hand. Where searches hide stale
// copies, a newer one may be on any shard.
func (p *plan) findNewest(ctx context.Context, ids []string) (map[string]copyOf, error) {
	l, duplicates := &lookup{plan: p, targets: p.targets, found: map[string]copyOf{}}, p.searcher.Duplicates
	mayBeMisplaced := duplicates.Follows(p.view, p.targets)
	if mayBeMisplaced {
		l.targets = slices.Concat(p.targets, p.leftOut())
	}
	isAtHome := func(place int, id string) bool { return place < len(p.targets) && p.isLikelyOn(p.targets[place], id) }
	if err := l.ask(ctx, ids, isAtHome, false); err != nil {
		return nil, err
	}

	// A route is given to spare the other shards, so they are asked only if duplicates are known.
	var known dedup.Verdict
	if len(l.targets) > len(p.targets) && len(l.found) > 0 {
		known = duplicates.Confirm(ctx, p.view, p.targets, p.request.Received, p.request.Received)
	}
	return l.found, l.ask(ctx, ids, func(place int, id string) bool {
		found, isFound := l.found[id]
		if place >= len(p.targets) {
			return isFound && (known.Filters != nil || known.Unfiltered) &&
				duplicates.ShareIDs(p.view, found.Replica.Shard.Collection, l.targets[place].Collection)
		}
		return !isAtHome(place, id) && (!isFound || mayBeMisplaced)
	}, true)
}

// leftOut returns the shards that _route_ or shards does not pick.
func (p *plan) leftOut() []router.Target {
	if !p.isNarrowed() {
		return nil
	}
	all, _ := p.view.Targets(nil) // Only parameters can be wrong.
	others := slices.DeleteFunc(all, func(other router.Target) bool {
		return slices.ContainsFunc(p.targets, func(t router.Target) bool { return t.Collection == other.Collection && t.Name == other.Name })
	})
	keepRealTime(others)
	return others
}

func (p *plan) isNarrowed() bool { return p.params.Has("_route_") || p.params.Has("shards") }

func (p *plan) isLikelyOn(target router.Target, id string) bool {
	c := target.Collection
	if !c.IsHashed() || c.RouterField != "" || p.isNarrowed() {
		return true
	}
	home := c.Home(id)
	return home == nil || home.Name == target.Name
}

// variants are the requests that a shard gets, less their ids. Only the last one's documents may be shown.
func (l *lookup) variants(keys keyFields) []string {
	p := l.plan
	params := p.forwarded.Clone()
	delete(params, "id")
	delete(params, "ids")
	p.fields.ask(params, keys)
	if len(l.targets) == 1 {
		return []string{params.Encode()}
	}
	if field := p.searcher.Duplicates.NewestBy(); field != "" {
		if _, exists := p.config.Schema.Field(field); exists {
			params.Add("fl", rankKey+":"+field)
		}
	}
	asGiven := params.Encode()
	if !params.Has("fq") {
		return []string{asGiven}
	}
	// A filter must not let a stale copy show, so the newest is found without it.
	p.reset(params, "fq", "")
	return []string{params.Encode(), asGiven}
}

// ask asks each shard for the ids that it may hold, and keeps the newest copy of each. If
// isGuess, a shard that fails only marks the answer.
func (l *lookup) ask(ctx context.Context, ids []string, mayHold func(place int, id string) bool, isGuess bool) error {
	p, keys := l.plan, l.plan.keys(true)
	variants := l.variants(keys)
	round := router.Round[solr.Object]{Phase: "get", Handler: p.request.Handler, Read: checkReply}
	var shards []*shardResult
	for _, variant := range variants {
		for place, target := range l.targets {
			if held := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !mayHold(place, id) }); len(held) > 0 {
				shards = append(shards, &shardResult{target: target, position: place})
				round.Calls = append(round.Calls, router.Call{Target: target, Params: withIDs(variant, held)})
			}
		}
	}
	view := p.view
	if isGuess {
		view = view.Tolerant()
	}
	for i, result := range view.Scatter(ctx, round) {
		list, err := documentsOf(result.Value)
		if shards[i].err = cmp.Or(result.Err, err); shards[i].err != nil {
			continue
		}
		for _, doc := range list.Docs {
			h, err := readHit(doc, keys)
			if err != nil {
				return err
			}
			next := copyOf{ID: h.id, Replica: result.Replica, Version: h.version, Rank: dedup.RankOf(doc.Fields.Get(rankKey))}
			if isLastVariant := i >= len(shards)-len(shards)/len(variants); isLastVariant && shards[i].position < len(p.targets) {
				doc.Fields.Delete(rankKey)
				p.fields.finish(doc, keys)
				next.doc = doc
			}
			if last, isFound := l.found[next.ID]; !isFound || dedup.Compare(next.Copy, last.Copy) >= 0 {
				l.found[next.ID] = next
			}
		}
	}
	if isGuess {
		p.inexact.counts = p.inexact.counts || slices.ContainsFunc(shards, hasFailed)
		return nil
	}
	return p.fatalFailure(shards)
}
