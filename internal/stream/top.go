package stream

import (
	"bytes"
	"container/heap"

	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/stream/expr"
)

// ranking keeps the first n tuples of an order. Its heap moves as Java's
// PriorityQueue does, so the same ties survive, in the same order.
type ranking struct {
	*run
	operator string
	n        int
	keyer    export.Keyer
	key      []byte
	worst    export.Heap[*heldTuple]
}

func (r *run) newRanking(operator string, n int, sort []export.Clause) *ranking {
	return &ranking{run: r, operator: operator, n: n, keyer: keyerOf(sort), worst: export.Heap[*heldTuple]{
		Before: func(a, b *heldTuple) bool { return bytes.Compare(a.key, b.key) > 0 },
	}}
}

func (r *ranking) offer(t *export.Tuple) (err error) {
	if r.key, err = r.keyer(r.key[:0], t); err != nil {
		return err
	}
	if r.worst.Len() == r.n {
		if bytes.Compare(r.key, r.worst.Items[0].key) >= 0 {
			return nil
		}
		r.drop(heap.Pop(&r.worst).(*heldTuple))
	}
	h, err := r.hold(r.operator, t, r.key)
	if err == nil {
		heap.Push(&r.worst, h)
	}
	return err
}

// take empties the ranking, and returns its tuples from the best down.
func (r *ranking) take() []*heldTuple {
	ranked := make([]*heldTuple, r.worst.Len())
	for i := len(ranked) - 1; i >= 0; i-- {
		ranked[i] = heap.Pop(&r.worst).(*heldTuple)
	}
	return ranked
}

func (p *planner) top(call *expr.Call) (*node, error) {
	o, err := p.operands(call, shape{inputs: 1, named: []string{"n", "sort"}})
	if err != nil {
		return nil, err
	}
	n, sort := parseCount(o.named.Get("n")), parseSort(o.named.Get("sort"))
	if n == 0 || sort == nil {
		return nil, reasonOperands
	}
	return o.inputs[0].through(sort, func(input export.Tuples) export.Tuples {
		return &replay{run: p.run, load: func() ([]*heldTuple, error) {
			best := p.newRanking("top", n, sort)
			err := each(input, best.offer)
			return best.take(), err
		}}
	}), nil
}
