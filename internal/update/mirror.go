package update

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"uuid"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
	"github.com/solrgate/solrgate/router"
)

// newMirror leaves out the parameters that have a meaning only at the first target.
func (w *write) newMirror(ctx context.Context, view *router.View, request *Request) *target {
	own := *request
	own.Params = request.Params.Clone()
	delete(own.Params, solr.VersionField)
	first := w.first.collection
	hasOtherRouter := first != nil && len(view.Collections) == 1 &&
		(view.Collections[0].Router != first.Router || view.Collections[0].RouterField != first.RouterField)
	if hasOtherRouter {
		delete(own.Params, solr.RouteField)
	}
	p := newPlan(ctx, view, own.Handler, own.Params)
	if p.config != nil && p.config.Schema.UniqueKey != w.first.config.Schema.UniqueKey {
		p.whole = reasonNoUniqueKey
	}
	t := newTarget(view, p, w.first.format, &own, w.first.timeout)
	t.hasOtherRouter = hasOtherRouter
	return t
}

// makeIDs does the chain's work, since each target would make an id of its own,
// and in an implicit collection would make it after the shard has been picked.
func (w *write) makeIDs(round []item) {
	for i := range round {
		if it := &round[i]; it.Kind == command.Add && !it.HasID && w.first.chain.makesIDs {
			it.ID, it.HasID = uuid.NewV4().String(), true
			w.first.format.AddField(&it.Command, w.source.fields.UniqueKey, it.ID)
		}
	}
}

// mirror passes on what the first target has taken.
func (w *write) mirror(ctx context.Context, taken []*item) {
	slices.SortFunc(taken, func(a, b *item) int { return cmp.Compare(a.index, b.index) })
	taken = slices.Compact(taken)
	for _, it := range taken {
		w.first.format.DropVersion(&it.Command)
	}
	isNarrowed := w.first.effective.Has(solr.RouteField)
	each(w.mirrors, func(t *target) {
		round := make([]item, len(taken))
		for i, it := range taken {
			if round[i] = *it; !t.hasOtherRouter {
				continue
			}
			if t.format.DropRoute(&round[i].Command); it.IsQuery && isNarrowed && !t.hasFailed() {
				t.fail(nil, solr.Errorf(http.StatusBadRequest, "it has another router, so a delete by query with a _route_ would mean other documents"))
			}
		}
		t.apply(ctx, round)
	})
}
