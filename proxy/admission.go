package proxy

import (
	"bytes"
	"io"
	"net/http"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// lane is a class of requests with a limit of its own, so that no class can
// starve another.
type lane int

const (
	nativeLane lane = iota
	delegatedLane
	streamLane
	otherLane
)

func (l lane) limit(limits *Limits) (n int, setting string) {
	switch l {
	case nativeLane:
		return limits.Searches, "limits.searches"
	case delegatedLane:
		return limits.Delegated, "limits.delegated"
	case streamLane:
		return limits.Streams, "limits.streams"
	case otherLane:
	}
	return limits.Others, "limits.others"
}

// admission counts what is under way. Nothing queues: a queue would only add
// its own wait to an overload.
type admission struct {
	lanes                         [otherLane + 1]router.Gate
	buffered, connections, tuples router.Gate
}

type limitedGate struct {
	*router.Gate
	limit   int
	setting string
}

func (a *admission) gates(limits *Limits) []limitedGate {
	gates := []limitedGate{
		{&a.connections, limits.Connections, "limits.connections"},
		{&a.buffered, limits.Buffered, "limits.buffered"},
		{&a.tuples, limits.StreamMemory, "limits.stream_memory"},
	}
	for l := range otherLane + 1 {
		limit, setting := l.limit(limits)
		gates = append(gates, limitedGate{&a.lanes[l], limit, setting})
	}
	return gates
}

// ticket is what one request holds of the admission.
type ticket struct {
	admission *admission
	lane      *router.Gate
	bytes     int
}

// enter moves the request to a lane, out of any that it was in.
func (t *ticket) enter(to lane, limits *Limits) *solr.Error {
	gate := &t.admission.lanes[to]
	if gate == t.lane {
		return nil
	}
	limit, setting := to.limit(limits)
	if !gate.Enter(1, limit) {
		return solr.PastLimit(http.StatusTooManyRequests, setting, "the gateway has %d such requests under way already", limit)
	}
	t.leaveLane()
	t.lane = gate
	return nil
}

func (t *ticket) hold(bytes int, limits *Limits) *solr.Error {
	if !t.admission.buffered.Enter(bytes, limits.Buffered) {
		return solr.PastLimit(http.StatusTooManyRequests, "limits.buffered", "the gateway holds too many bodies and replies already")
	}
	t.bytes += bytes
	return nil
}

func (t *ticket) leaveLane() {
	if t.lane != nil {
		t.lane.Leave(1)
		t.lane = nil
	}
}

func (t *ticket) release() {
	t.leaveLane()
	t.admission.buffered.Leave(t.bytes)
	t.bytes = 0
}

// minHeldReply is about what the kernel takes without waiting for the client.
const minHeldReply = 256 << 10

// follow hands the ticket on to a reply that a slow client could keep alive.
// Such a client never holds a place among the native searches.
func (t *ticket) follow(answer *reply, c *call) *reply {
	if len(answer.body) >= minHeldReply {
		// A write keeps what it holds: refused now, it would be sent and carried out again.
		if answer.plan != planRouted {
			t.release()
			if refusal := t.hold(len(answer.body), &c.options.Limits); refusal != nil {
				return errorReply(c.params, refusal)
			}
		}
		answer.stream, answer.length, answer.body = io.NopCloser(bytes.NewReader(answer.body)), int64(len(answer.body)), nil
	}
	if answer.stream != nil {
		if t.lane == &t.admission.lanes[nativeLane] {
			t.leaveLane()
		}
		held := *t
		*t = ticket{admission: t.admission}
		answer.stream = afterClose(answer.stream, held.release)
	}
	return answer
}
