// Package update splits writes by shard and sends them to the leaders, of one
// collection or of several that must all get them.
//
// A body is read in rounds of a bounded size. Each target takes a round in
// stages, one after the other, and a stage in lanes, one for each shard, side by
// side. An id keeps to one lane, which keeps its commands in order. The leaders
// get ordinary updates, so Solr itself passes on what an old map has misplaced.
package update

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Options are the operator's choices.
type Options struct {
	// AllRegions sends each write to every region.
	AllRegions bool
	// Shadows names, for an alias or collection, another that gets its writes too.
	Shadows map[string]string
	// Timeout bounds the wait for a shard to take its part of a round.
	Timeout time.Duration
	// MaxDocument bounds one command, and Buffered what all requests may hold, in bytes.
	MaxDocument, Buffered int
}

// Targets returns the collections that must get a write: the view's own, and then
// its mirrors. A shadow that does not exist yet is left out.
func (o *Options) Targets(ctx context.Context, regions router.Regions, home *router.View) (targets []*router.View) {
	name := home.Names()
	if home.Map.Aliases[name] == nil && len(home.Collections) == 1 {
		name = home.Collections[0].Name // It may have been a core's.
	}
	views := []*router.View{home}
	if o.AllRegions {
		views = append(views, regions.Others(ctx, home, name)...)
	}
	for _, live := range views {
		targets = append(targets, live)
		// In the middle of a swap, both names stand for one collection.
		if shadow := live.Beside(o.Shadows[name]); len(shadow.Collections) > 0 && !slices.Equal(shadow.Collections, live.Collections) {
			targets = append(targets, shadow)
		}
	}
	return targets
}

// Request is a caller's update.
type Request struct {
	// Name and Handler are the two parts of its path.
	Name, Handler string
	Params        solr.Params
	// Header has the end-to-end headers.
	Header http.Header
	Body   io.Reader
	// Length is -1 when unknown.
	Length   int64
	Received time.Time
	// Hold charges for so many more bytes of memory, or refuses them.
	Hold func(bytes int) *solr.Error
}

// Delegation says that Solr must take a request as it came.
type Delegation struct {
	Reason Reason
	// Body gives the whole body, with what has been read of it.
	Body io.Reader
}

// Reason says why a write is delegated. It comes from a fixed set of words.
// Besides these, the name of a parameter is a reason.
type Reason string

const (
	reasonUnknownCollection Reason = "unknown-collection"
	reasonConfigUnreadable  Reason = "config-unreadable"
	reasonStandalone        Reason = "standalone"
	reasonCore              Reason = "core"
	reasonAlias             Reason = "alias"
	reasonRouter            Reason = "router"
	reasonHandler           Reason = "handler"
	reasonInvariants        Reason = "invariants"
	reasonFormat            Reason = "format"
	reasonChain             Reason = "update-chain"
	reasonNoUniqueKey       Reason = "no-unique-key"
	reasonNoID              Reason = "no-id"
	reasonNewField          Reason = "new-field"
	reasonNoDocuments       Reason = "no-documents"
	reasonRollout           Reason = "rollout"
	reasonSize              Reason = "size"
	// ReasonUnparsed leaves it to Solr to say what is wrong.
	ReasonUnparsed Reason = "unparsed"
)
