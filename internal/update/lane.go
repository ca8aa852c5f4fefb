package update

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
	"github.com/solrgate/solrgate/router"
)

// lane is one shard's commands within a stage. Without a shard, Solr distributes them.
type lane struct {
	target *target
	shard  *cluster.Shard
	items  []*item

	replies  []partReply
	taken    []*item
	rejected []Rejection
	failure  *solr.Error
	// reached is the index of the first command that may have failed.
	reached   int
	challenge []string
}

// partReply is Solr's reply to some commands.
type partReply struct {
	reply solr.Object
	items []*item
}

// isConditional picks what Solr may refuse for the sake of a _version_.
func (t *target) isConditional(it *item) bool {
	return it.Version != (command.Span{}) || it.Kind != command.Other && t.effective.Has(solr.VersionField)
}

// takesCommitMode picks a commit in the body whose kind the parameters decide,
// unless it says so itself.
func (t *target) takesCommitMode(it *item) bool {
	return it.Kind == command.Other && !it.IsQuery && slices.ContainsFunc(commitModes, t.isOn)
}

// goesAlone picks what needs a request of its own: only that tells for certain
// whether a condition held, and a commit's mode must not commit other commands.
func (t *target) goesAlone(it *item) bool {
	return t.isMirrored && t.isConditional(it) || t.takesCommitMode(it)
}

func (l *lane) run(ctx context.Context) {
	for rest := l.items; len(rest) > 0 && l.failure == nil; {
		n := len(rest)
		if i := slices.IndexFunc(rest, l.target.goesAlone); i >= 0 {
			n = max(i, 1)
		}
		l.send(ctx, rest[:n])
		rest = rest[n:]
	}
}

func (l *lane) send(ctx context.Context, items []*item) {
	t := l.target
	isJudged := t.isMirrored && t.isConditional(items[0])
	reply, failure := l.post(ctx, items, isJudged)
	if t.sifts && failure != nil && (failure.Status == http.StatusBadRequest || failure.Status == http.StatusConflict) {
		l.sift(ctx, items, failure)
		return
	}
	done := len(items)
	if failure != nil {
		// Solr stops at a bad command, and lists the versions of those before it.
		done = min(countVersions(reply), len(items)-1)
		l.reached = items[done].index
	}
	if failsOnConflict, _ := t.effective.Bool("failOnVersionConflicts", true); isJudged && failure != nil &&
		failure.Status == http.StatusConflict && !failsOnConflict && items[0].Kind == command.Add {
		reply, failure = solr.Object{{Name: "responseHeader", Value: reply.Get("responseHeader")}}, nil
	}
	if t.isMirrored && (!isJudged || len(toleratedIn(reply)) == 0) {
		l.taken = append(l.taken, items[:done]...)
	}
	l.replies, l.failure = append(l.replies, partReply{reply, items}), failure
}

// sift halves commands that Solr has refused, since it does not say which was bad.
func (l *lane) sift(ctx context.Context, items []*item, failure *solr.Error) {
	if len(items) == 1 {
		l.rejected = append(l.rejected, Rejection{items[0].index, failure})
		return
	}
	if l.send(ctx, items[:len(items)/2]); l.failure == nil {
		l.send(ctx, items[len(items)/2:])
	}
}

func (l *lane) post(ctx context.Context, items []*item, isJudged bool) (solr.Object, *solr.Error) {
	t := l.target
	params := t.params()
	for _, name := range commitParams {
		isKept := t.takesCommitMode(items[0]) && slices.Contains(commitModes, name)
		if t.effective.Has(name) && !isKept {
			params.Set(name, "false")
		}
	}
	if t.isMirrored {
		params.Set("versions", "true")
	}
	if isJudged {
		params.Set("failOnVersionConflicts", "true")
	}
	commands, mayTakeLong := make([]*command.Command, len(items)), t.timeout == 0
	for i, it := range items {
		commands[i], mayTakeLong = &it.Command, mayTakeLong || it.Kind == command.Other
	}
	if !mayTakeLong {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, t.timeout)
		defer cancel()
	}
	reply, failure := l.exchange(ctx, params, t.format.Join(commands))
	if failure != nil && !mayTakeLong && ctx.Err() != nil {
		failure = solr.PastLimit(http.StatusGatewayTimeout, "timeout", "no answer within %v, so it may or may not have carried out the request", t.timeout)
	}
	return reply, failure
}

func (l *lane) exchange(ctx context.Context, params solr.Params, body []byte) (solr.Object, *solr.Error) {
	t := l.target
	update := router.Update{Handler: t.handler, Query: params.Encode(), Header: t.header, Body: body}
	var response *http.Response
	var err error
	if l.shard != nil {
		response, err = t.view.Post(ctx, l.shard, update) //nolint:bodyclose // ReadReply closes it.
	} else {
		response, err = t.view.Delegate(ctx, t.name(), update) //nolint:bodyclose // ReadReply closes it.
	}
	if err != nil {
		return nil, asSolrError(err)
	}
	l.challenge = response.Header.Values("WWW-Authenticate")
	return router.ReadReply(response)
}

func asSolrError(err error) *solr.Error {
	if said, found := errors.AsType[*solr.Error](err); found {
		return said
	}
	return solr.Errorf(http.StatusServiceUnavailable, "%v", err)
}
