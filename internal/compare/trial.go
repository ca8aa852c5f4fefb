package compare

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
)

// verdict is what came of one request.
type verdict string

const (
	same verdict = "same"
	// bothRefused is the same status from both, but not 200.
	bothRefused verdict = "error"
	// tie is a difference that goes when ties in the sort are broken.
	tie verdict = "tie"
	// unsteady is a difference that Solr also has with itself.
	unsteady  verdict = "unsteady"
	different verdict = "different"
	// failed means that one side gave no answer.
	failed verdict = "failed"
)

// trial is a request with both answers.
type trial struct {
	request
	verdict       verdict
	contrast      contrast
	gateway, solr answer
}

// judge compares the answers to one request of the log.
type judge struct {
	*Options
	// pace allows one request to each side at a time, so that the two leave
	// little room for a commit between them.
	pace *rate.Limiter
	// now is sent as NOW, so that date math gives the same on both sides.
	now string
	key string
}

func (j judge) asSent(r request) request {
	r = r.with(replayMark, "true")
	if !r.params.Has("NOW") {
		r.params.Set("NOW", j.now)
	}
	return r
}

// checkRead judges the very request that would be sent, since a macro can give
// any added parameter another meaning.
func (j judge) checkRead(ctx context.Context, r request) error {
	return j.CheckRead(ctx, r.path, j.asSent(r).params.Encode())
}

// leavesCoreOpen reports whether any one of several shards may answer alone, so
// that two answers need not agree.
func (j judge) leavesCoreOpen(ctx context.Context, r request) bool {
	if !r.isForOneCore() {
		return false
	}
	view := j.view(ctx, r)
	name, _ := r.target()
	return view.Map.CoreReplica(name) == nil && len(view.Collections) > 0 && (len(view.Collections) > 1 || len(view.Collections[0].ActiveShards()) > 1)
}

// judge tries a request, and if need be the same with its ties broken. The
// second to be asked finds the shards' caches warm, so callers take turns.
func (j judge) judge(ctx context.Context, r request, gatewayFirst bool) (trial, error) {
	var untied string
	j.key, untied = j.tieBreak(ctx, r)
	first, err := j.try(ctx, r, gatewayFirst)
	kinds := first.contrast.aspects()
	if err != nil || first.verdict != different || untied == "" || !slices.ContainsFunc(kinds, aspect.followsTies) {
		return first, err
	}
	if r = r.with("sort", untied); j.checkRead(ctx, r) != nil {
		return first, err
	}
	second, err := j.try(ctx, r, false)
	switch {
	case err != nil, second.solr.status != http.StatusOK:
	case second.verdict == different:
		first.request, first.contrast = second.request, second.contrast
	case slices.ContainsFunc(kinds, func(a aspect) bool { return !a.followsTies() }):
	case second.verdict == same:
		first.verdict = tie
	default:
		first.verdict = unsteady
	}
	return first, err
}

// tieBreak returns the uniqueKey, and the request's sort with a last clause that
// leaves no ties, or "" if there is none.
func (j judge) tieBreak(ctx context.Context, r request) (key, sort string) {
	view := j.view(ctx, r)
	if len(view.Collections) == 0 {
		return "id", ""
	}
	config, err := view.Config(ctx, view.Collections[0])
	if err != nil || config.Schema == nil {
		return "id", ""
	}
	key = config.Schema.UniqueKey
	_, handler := r.target()
	params, _ := search.Effective(ctx, view, search.Request{Handler: handler, Params: r.params, Received: time.Now()})
	// To sort on a field without docValues, Solr would load it into its heap.
	for _, name := range []string{key, solr.VersionField} {
		if field, _ := config.Schema.Field(name); field.DocValues && config.Handlers[handler] != nil {
			return key, cmp.Or(strings.Trim(params.Get("sort"), " ,"), "score desc") + "," + name + " asc"
		}
	}
	return key, ""
}

// try calls a difference real only if Solr gave one answer both before and after
// the gateway gave another.
func (j judge) try(ctx context.Context, r request, gatewayFirst bool) (t trial, err error) {
	t.request = r
	r = j.asSent(r)
	// After an error these do nothing.
	ask := func(send side) (a answer) {
		if err == nil {
			a, err = j.ask(ctx, send, r)
		}
		return a
	}
	askSolr := func() answer { return ask(j.sendToSolr) }
	askGateway := func() answer { return ask(j.sendToGateway) }

	err = j.pace.Wait(ctx)
	if gatewayFirst {
		t.gateway, t.solr = askGateway(), askSolr()
	} else {
		t.solr, t.gateway = askSolr(), askGateway()
	}
	if err != nil {
		return t, err
	}
	if t.contrast = contrastOf(t.gateway.leaves, t.solr.leaves, j.key); len(t.contrast) == 0 {
		if t.verdict = same; t.solr.status != http.StatusOK {
			t.verdict = bothRefused
		}
		return t, nil
	}

	err = j.pace.Wait(ctx)
	between := t.gateway
	if gatewayFirst {
		between = askGateway()
	}
	control := contrastOf(askSolr().leaves, t.solr.leaves, j.key)
	t.verdict = unsteady
	if firm := contrastOf(between.leaves, t.solr.leaves, j.key).beyond(control); len(firm) > 0 {
		t.verdict, t.contrast = different, firm
	}
	return t, err
}
