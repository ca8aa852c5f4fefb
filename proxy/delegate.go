package proxy

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
	"github.com/solrgate/solrgate/router"
)

// delegate lets a Solr node answer, and finds out where that answer falls short.
func (c *call) delegate(ctx context.Context, view *router.View, why search.Delegation) *reply {
	answer := c.forward(ctx, view, why.Params)
	if answer.status == http.StatusOK {
		err := answer.qualify(why.Inexact(ctx))
		if err == nil && c.isAggregated() && mayBePartial(why) {
			answer.isPartial, err = answer.saysPartial()
			answer.isOutage = answer.isPartial && lacksShardsIfPartial(why.Params)
		}
		if err != nil {
			answer.Discard()
			answer = errorReply(c.params, solr.Errorf(http.StatusBadGateway, "Solr's reply was cut short: %v", err))
		}
	}
	answer.isOutage = answer.isOutage || answer.status >= http.StatusInternalServerError
	answer.plan, answer.reason = planDelegated, string(why.Reason)
	if answer.status < http.StatusBadRequest && c.changesCluster() {
		c.options.Regions[0].Changed(ctx)
	}
	return answer
}

// ownLimits are those with which a caller asks Solr to stop early, beside timeAllowed.
var ownLimits = []string{"cpuAllowed", "memAllowed", "maxHitsAllowed"}

// withoutDefaults are the reasons that leave a handler's defaults unknown, and those may be tolerant.
var withoutDefaults = []search.Reason{search.ReasonHandler, search.ReasonConfigUnreadable, search.ReasonUnknownCollection}

func mayBePartial(why search.Delegation) bool {
	params := why.Params
	if params == nil || slices.Contains(withoutDefaults, why.Reason) {
		return true
	}
	return params.Has("shards.tolerant") || params.Has("timeAllowed") || slices.ContainsFunc(ownLimits, params.Has)
}

// lacksShardsIfPartial is false if the caller's own limits could be the cause.
func lacksShardsIfPartial(params solr.Params) bool {
	tolerant, _ := params.Bool("shards.tolerant", false)
	allowed, _ := params.Int("timeAllowed", -1)
	return tolerant && allowed < 0 && !slices.ContainsFunc(ownLimits, params.Has)
}

// saysPartial looks at the start of a streamed reply, and leaves it as it is.
func (r *reply) saysPartial() (isPartial bool, err error) {
	const enough = 2 << 10
	var seen bytes.Buffer
	stream := r.stream
	r.stream = afterClose(io.NopCloser(io.MultiReader(&seen, stream)), func() { _ = stream.Close() })
	text := io.TeeReader(stream, &seen)
	if r.header.Get("Content-Encoding") == "gzip" {
		if text, err = gzip.NewReader(text); errors.Is(err, io.EOF) {
			return false, nil // The reply to HEAD is empty.
		} else if err != nil {
			return false, err
		}
	}
	head, err := io.ReadAll(io.LimitReader(text, enough))
	return bytes.Contains(head, []byte("partialResults")) && wire.SaysPartial(string(head)), err
}
