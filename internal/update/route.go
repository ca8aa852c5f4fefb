package update

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/router"
)

// write is one request to all of its targets.
//
// The mirrors get what the first target has taken, after it. So only the first
// judges a caller's rights and a _version_, which means nothing elsewhere.
type write struct {
	first   *target
	mirrors []*target
	source  source
	// listed is how many entries of the results have been charged for.
	listed int
}

// Route carries out an update on the targets, or sends nothing and says why
// Solr must take it as it is.
func (o *Options) Route(ctx context.Context, views []*router.View, request *Request) (*Reply, *Delegation) {
	w := &write{source: source{request: request, roundBytes: max(1, min(maxRoundBytes, o.Buffered/16)), maxDocument: o.MaxDocument}}
	first := newPlan(ctx, views[0], request.Handler, request.Params)
	isMirrored := len(views) > 1
	switch m := views[0].Map; {
	case request.Length == 0:
		return w.delegate(reasonNoDocuments)
	case first.opaque != "", first.whole != "" && !isMirrored:
		return w.delegate(first.whole)
	case m.Collections[request.Name] == nil && m.Aliases[request.Name] == nil && m.CoreReplica(request.Name) != nil:
		return w.delegate(reasonCore)
	}
	format := first.bodyFormat(request.Handler, request.Header, w.source.start)
	if format == nil {
		return w.delegate(reasonFormat)
	}
	replyFormat, known := first.replyFormat(format)
	if !known {
		return w.delegate("wt")
	}

	w.first = newTarget(views[0], first, format, request, o.Timeout)
	w.first.isMirrored = isMirrored
	for _, view := range views[1:] {
		w.mirrors = append(w.mirrors, w.newMirror(ctx, view, request))
	}
	w.source.fields = fieldsOf(w.targets())
	w.source.reader = format.NewReader(w.source.fields)

	round, err := w.source.next()
	if reason := w.reasonToDelegate(round, err); reason != "" && w.source.replay() != nil {
		return w.delegate(reason)
	}
	// A caller who leaves must not part the targets in the middle of a round.
	ctx = context.WithoutCancel(ctx)
	if err = w.stream(ctx, round, err); err == nil && !w.first.hasFailed() {
		if w.first.commit(ctx); !w.first.hasFailed() {
			each(w.mirrors, func(t *target) { t.commit(ctx) })
		}
	}
	return w.reply(replyFormat, err), nil
}

func (w *write) targets() []*target { return append([]*target{w.first}, w.mirrors...) }

func (w *write) delegate(reason Reason) (*Reply, *Delegation) {
	return nil, &Delegation{reason, w.source.replay()}
}

// fieldsOf returns what a reader must find out for all of the targets.
func fieldsOf(targets []*target) *command.Fields {
	fields := &command.Fields{
		UniqueKey: targets[0].config.Schema.UniqueKey,
		Keys:      []string{solr.RouteField, solr.RootField},
		IsNew: func(name string) bool {
			return slices.ContainsFunc(targets, func(t *target) bool { return t.isNew(name) })
		},
	}
	for _, t := range targets {
		if t.collection != nil && t.collection.RouterField != "" {
			fields.Keys = append(fields.Keys, t.collection.RouterField)
		}
	}
	return fields
}

// reasonToDelegate judges by the first round.
func (w *write) reasonToDelegate(round []item, err error) Reason {
	unreadable, isUnreadable := errors.AsType[*bodyError](err)
	switch {
	case isUnreadable && len(round) > 0 && w.first.isImplicit():
		// Solr would put the good documents on any shard, and the mended body would double them.
		return ""
	case isUnreadable && unreadable.isShort && w.first.format == javabin.Commands:
		return "" // Solr would acknowledge it.
	case isUnreadable:
		return unreadable.reason
	case len(round) == 0 && errors.Is(err, io.EOF):
		return reasonNoDocuments
	case len(w.mirrors) > 0:
		return ""
	}
	return w.first.obstacle(round)
}

// stream sends each round while it reads the next, until the first target fails.
// The error is the body's, or a refusal of memory.
func (w *write) stream(ctx context.Context, round []item, err error) error {
	for err == nil {
		var sending sync.WaitGroup
		current := round
		sending.Go(func() { w.send(ctx, current) })
		round, err = w.source.next()
		if sending.Wait(); w.first.hasFailed() {
			return nil
		}
		if err == nil {
			if refusal := w.chargeResults(); refusal != nil {
				return refusal
			}
		}
	}
	if w.send(ctx, round); errors.Is(err, io.EOF) || w.first.hasFailed() {
		return nil
	}
	return err
}

// chargeResults covers the lists of versions and errors, which grow with the body.
func (w *write) chargeResults() *solr.Error {
	const bytesPerEntry = 256
	before := w.listed
	w.listed = 0
	for _, t := range w.targets() {
		w.listed += len(t.results.versions) + len(t.results.tolerated)
	}
	if w.listed == before {
		return nil
	}
	return w.source.request.Hold((w.listed - before) * bytesPerEntry)
}

func (w *write) send(ctx context.Context, round []item) {
	for _, t := range w.targets() {
		if t.collection != nil {
			t.collection = t.view.Newest(t.collection)
		}
	}
	if w.first.isMirrored || w.first.isImplicit() && !w.first.chain.mayMoveDocuments {
		w.makeIDs(round)
	}
	if taken := w.first.apply(ctx, round); w.first.isMirrored {
		w.mirror(ctx, taken)
	}
}

// each runs do on all at once, and waits.
func each[T any](all []T, do func(T)) {
	var others sync.WaitGroup
	for i, one := range all {
		if i == len(all)-1 {
			do(one)
		} else {
			others.Go(func() { do(one) })
		}
	}
	others.Wait()
}
