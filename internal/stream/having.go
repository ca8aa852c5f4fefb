package stream

import (
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/stream/expr"
)

type having struct {
	input export.Tuples
	name  string
	test  evaluator
}

func (p *planner) having(call *expr.Call) (*node, error) {
	o, err := p.operands(call, shape{inputs: 1, calls: evaluatorNames})
	if err != nil {
		return nil, err
	}
	if len(o.calls) != 1 {
		return nil, reasonOperands
	}
	test, err := planEvaluator(o.calls[0])
	if err != nil {
		return nil, err
	}
	return o.inputs[0].through(o.inputs[0].sort, func(input export.Tuples) export.Tuples {
		return &having{input, o.calls[0].Name, test}
	}), nil
}

func (h *having) Next() (*export.Tuple, error) {
	for {
		t, err := h.input.Next()
		if err != nil {
			return nil, err
		}
		switch verdict, err := h.test(t); {
		case err != nil:
			return nil, err
		case verdict.Value == nil:
			return nil, nullError(h.name)
		case isTrue(verdict):
			return t, nil
		}
	}
}
