package update

import (
	"cmp"
	"context"
	"net/http"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
)

// rootID is the id by which Solr places a command. An atomic update of a child
// names its root.
func rootID(it *item) string {
	root, _ := it.Key(solr.RootField)
	return cmp.Or(root, it.ID)
}

// hashKey is what a hashing router places a command by, or "" if that is not known.
func (t *target) hashKey(it *item) string {
	field := t.collection.HashedField()
	if it.Kind == command.Add && field != "" {
		value, _ := it.Key(field)
		return value
	}
	if it.Kind == command.Add {
		return rootID(it)
	}
	if route := t.namedRoute(it); route != "" || field != "" {
		return route
	}
	return it.ID
}

// namedRoute is the shard, or for a hashing router the key, that a command asks for.
func (t *target) namedRoute(it *item) string {
	route, _ := it.Key(solr.RouteField)
	if it.Kind == command.Add && t.collection.RouterField != "" {
		route, _ = it.Key(t.collection.RouterField)
	}
	return cmp.Or(route, t.effective.Get(solr.RouteField))
}

// obstacle says why Solr must pick a round's shards in a hashed collection.
func (t *target) obstacle(round []item) Reason {
	if t.whole != "" || t.isImplicit() {
		return ""
	}
	for i := range round {
		switch it := &round[i]; {
		case it.Kind != command.Add:
		case it.hasNewField && t.chain.addsFields:
			// Side by side, a later value could be the one that sets the field's type.
			return reasonNewField
		case it.ID == "" || t.hashKey(it) == "":
			return reasonNoID
		}
	}
	return ""
}

// passage is how a command travels. Neighbours with the same one share a stage.
type passage int

const (
	byLane passage = iota
	// byOwnLanes is for a delete that could overtake an add which Solr passes on.
	byOwnLanes
	// bySolr is for what may concern every shard, and so comes between the rest.
	bySolr
)

func (t *target) passageOf(it *item) passage {
	switch {
	case t.whole != "", it.Kind == command.Other:
		return bySolr
	case it.Kind == command.Add:
		return byLane
	case !t.isImplicit() && t.hashKey(it) == "":
		return bySolr
	case t.chain.mayMoveDocuments:
		return byOwnLanes
	}
	return byLane
}

// stageLength is how many commands, from the first, can travel side by side.
func (t *target) stageLength(round []item) int {
	first := t.passageOf(&round[0])
	for i := range round {
		if t.passageOf(&round[i]) != first {
			return i
		}
		if round[i].hasNewField && t.chain.addsFields && t.isImplicit() {
			return i + 1 // Its value sets the field's type.
		}
	}
	return len(round)
}

// split deals a stage out to lanes. It gives none if the target fails.
func (t *target) split(ctx context.Context, stage []item) (lanes []*lane) {
	byShard := map[*cluster.Shard]*lane{}
	deal := func(shard *cluster.Shard, it *item) {
		l := byShard[shard]
		if l == nil {
			l = &lane{target: t, shard: shard}
			byShard[shard], lanes = l, append(lanes, l)
		}
		l.items = append(l.items, it)
	}
	switch {
	case t.passageOf(&stage[0]) == bySolr:
		for i := range stage {
			deal(nil, &stage[i])
		}
	case t.isImplicit():
		t.dealImplicit(ctx, stage, deal)
	default:
		for i := range stage {
			// If no range holds the hash, Solr says so.
			deal(t.collection.Home(t.hashKey(&stage[i])), &stage[i])
		}
	}
	return lanes
}

// dealImplicit sends what names no shard to its id's stable home, unless it
// depends on a stored document that is elsewhere.
func (t *target) dealImplicit(ctx context.Context, stage []item, deal func(*cluster.Shard, *item)) {
	active := t.collection.ActiveShards()
	if len(active) == 0 {
		t.fail(nil, solr.Errorf(http.StatusServiceUnavailable, "no shard is active"))
		return
	}
	needsStored := func(it *item) bool { return t.namedRoute(it) == "" && (it.IsAtomic || t.isConditional(it)) }
	var wanted []string
	for i := range stage {
		if it := &stage[i]; len(active) > 1 && it.ID != "" && needsStored(it) {
			wanted = append(wanted, rootID(it))
		}
	}
	// holders has the shard of the newest copy, as of the command in hand.
	holders := t.locate(ctx, active, wanted)
	if t.hasFailed() {
		return
	}
	for i := range stage {
		it := &stage[i]
		id, route := rootID(it), t.namedRoute(it)
		shard := t.collection.Shard(route)
		switch {
		case shard != nil:
		case needsStored(it) && holders[id] != nil:
			shard = holders[id]
		case it.Kind == command.Delete && route == "" && !needsStored(it):
			for _, each := range active {
				deal(each, it)
			}
			delete(holders, id)
			continue
		case id == "":
			shard = t.collection.StableHome(string(it.Text))
		default:
			shard = t.collection.StableHome(id)
		}
		if deal(shard, it); holders != nil && it.Kind == command.Add {
			holders[id] = shard
		}
	}
}
