// Package stream runs Solr's streaming expressions over the shards' sorted
// exports, and exports whole collections. An expression becomes a plan without
// I/O, and the plan a tree of operators that pull tuples from one another. Each
// operator has a file. A stream that lacks a tuple for any reason ends in an
// exception.
package stream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/internal/stream/expr"
	"github.com/solrgate/solrgate/router"
)

// Plan is what X-Solrgate-Plan starts with for a stream of the gateway's own.
const Plan = "stream"

// These, and the names of parameters, say why a request is delegated.
const (
	reasonFunction search.Reason = "function"
	reasonOperands search.Reason = "operands"
	reasonSize     search.Reason = "size"
	reasonSort     search.Reason = "sort"
)

// Request is a request to /stream or /export.
type Request struct {
	View     *router.View
	Searcher *search.Searcher
	// Params are the caller's.
	Params   solr.Params
	Received time.Time
	// Timeout bounds each step that is a search, and MaxWindow its rows.
	Timeout   time.Duration
	MaxWindow int
	// OnlyReads means that the expression is known to change nothing.
	OnlyReads bool
	// Held counts the bytes of the tuples that all streams hold, up to MaxHeld.
	Held    *router.Gate
	MaxHeld int
}

// Answer is the gateway's own reply, which may be an exception.
type Answer struct {
	Status      int
	ContentType string
	// Body must be closed, which ends all work for it.
	Body *Body
	// IsPushedDown means that the shards have worked out a rollup.
	IsPushedDown bool
	// Inexact lists what may differ from one index.
	Inexact []string
	// Failure ended the stream before it began. With IsOutage, another region
	// might do better.
	Failure  error
	IsOutage bool
}

// Delegation says that Solr must answer.
type Delegation struct {
	Reason search.Reason
	// Reads has a view of each list of collections that the expression reads.
	Reads []*router.View
}

// run is one request's work. Its operators share one goroutine.
type run struct {
	Request
	ctx    context.Context
	cancel context.CancelCauseFunc
	answer Answer
	shares []*export.Share
	held   int
}

func newRun(ctx context.Context, request Request) *run {
	r := &run{Request: request}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	return r
}

// close frees what the operators had. Nothing may be reading them.
func (r *run) close() {
	r.cancel(nil)
	for _, share := range r.shares {
		share.Close()
	}
	r.release(r.held)
	r.shares = nil
}

func (r *run) mark(words ...string) {
	r.answer.Inexact = slices.Compact(slices.Sorted(slices.Values(append(r.answer.Inexact, words...))))
}

// Stream answers a request to /stream, or says that Solr must. ctx covers the
// reading of the body too.
func Stream(ctx context.Context, request Request) (*Answer, *Delegation) {
	params, isCertain := search.Effective(ctx, request.View, search.Request{Handler: "/stream", Params: request.Params})
	if !params.Has("expr") || params.Has("action") {
		return nil, &Delegation{Reason: search.ReasonUnparsed}
	}
	r := newRun(ctx, request)
	r.Params = params
	call, err := expr.Parse(params.Get("expr"))
	var root *node
	switch {
	case err == nil && isCertain:
		root, err = r.plan(call)
	case err == nil:
		err = search.ReasonUnparsed
	case !isCertain:
		r.close()
		return nil, &Delegation{Reason: search.ReasonUnparsed}
	}

	// The gateway must not answer, or tell of the cluster, where Solr would not.
	isShutOut := func() bool { return r.isShutOut(ctx) }
	var tuples export.Tuples
	if err == nil {
		verdict := make(chan bool, 1)
		go func() { verdict <- r.isShutOut(ctx) }()
		tuples, err = root.open()
		said := <-verdict
		isShutOut = func() bool { return said }
	}
	if reason, isDelegated := errors.AsType[search.Reason](err); isDelegated {
		r.close()
		var reads []*router.View
		if reads, err = r.checkReads(ctx, call); err == nil {
			return nil, &Delegation{reason, reads}
		}
	}
	if isShutOut() {
		r.close()
		return nil, &Delegation{Reason: search.ReasonShardRefused}
	}
	var f format = streamFormat{received: r.Received}
	if !isJSON(params) {
		asked, _ := wire.FormatOf(params)
		f = refusalFormat{streamFormat{received: r.Received}, asked}
	}
	return r.reply(f, tuples, err), nil
}

func isJSON(params solr.Params) bool {
	format, known := wire.FormatOf(params)
	return known && format.Name == "json" && !params.Has("json.wrf")
}

// plan returns a search.Reason as its error if the expression is Solr's to run.
func (r *run) plan(call *expr.Call) (*node, error) {
	for _, name := range []string{"explain", "numWorkers", "workerID", "streamLocalOnly", "useParams"} {
		if r.Params.Has(name) {
			return nil, search.Reason(name)
		}
	}
	switch {
	case pinsShards(r.Params):
		return nil, search.Reason("shards")
	case !isJSON(r.Params):
		return nil, search.Reason("wt")
	case !r.OnlyReads:
		return nil, reasonFunction
	case len(r.View.Collections) == 0:
		return nil, search.ReasonUnknownCollection
	case r.View.IsLeftToSolr(r.Params):
		return nil, search.ReasonRollout
	}
	return (&planner{run: r}).stream(call)
}

func pinsShards(params solr.Params) bool {
	for name := range params {
		if strings.Contains(name, ".shards") {
			return true
		}
	}
	return false
}

// reply starts the body, which takes over the run. A failure stands in for the tuples.
func (r *run) reply(format format, tuples export.Tuples, failure error) *Answer {
	answer := r.answer
	answer.Status, answer.ContentType = http.StatusOK, format.contentType()
	if failure != nil {
		r.close()
		answer.Failure, answer.IsOutage, answer.Inexact = failure, isOutage(failure), nil
		tuples = failed{failure}
	}
	answer.Body = startBody(r, format, tuples)
	return &answer
}

func isOutage(err error) bool {
	return !errors.As(err, new(*expr.Error)) && !router.IsCallersFault(err) && !router.IsBusy(err)
}

type failed struct{ error }

func (f failed) Next() (*export.Tuple, error) { return nil, f.error }
