package stream

import (
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/stream/expr"
)

const groupField = "group"

// reduce makes each run its best tuple, with a list of the best few.
type reduce struct {
	*runs
	best *ranking
	out  export.Tuple
	list []byte
}

func (p *planner) reduce(call *expr.Call) (*node, error) {
	o, err := p.operands(call, shape{inputs: 1, named: []string{"by"}, calls: []string{"group"}})
	if err != nil {
		return nil, err
	}
	from, by := o.inputs[0], splitFields(o.named.Get("by"))
	if len(o.calls) != 1 || !from.isSortedBy(by) {
		return nil, reasonOperands
	}
	group, err := p.operands(o.calls[0], shape{named: []string{"n", "sort"}})
	n, sort := parseCount(group.named.Get("n")), parseSort(group.named.Get("sort"))
	if err != nil || n == 0 || sort == nil {
		return nil, reasonOperands
	}
	return from.through(from.sort, func(input export.Tuples) export.Tuples {
		return &reduce{runs: newRuns(input, keyerOf(from.sort[:len(by)])), best: p.newRanking("group", n, sort)}
	}), nil
}

func (r *reduce) Next() (*export.Tuple, error) {
	if err := r.nextRun(); err != nil {
		return nil, err
	}
	for t := r.member(); t != nil; t = r.member() {
		if err := r.best.offer(t); err != nil {
			return nil, err
		}
	}
	if err := r.failure(); err != nil {
		return nil, err
	}
	ranked := r.best.take()
	defer r.best.drop(ranked...)
	r.list = append(r.list[:0], '[')
	for _, h := range ranked {
		r.list = append(append(r.list, h.JSON()...), ',')
	}
	r.list[len(r.list)-1] = ']'
	r.out.Reset()
	addMembers(&r.out, &ranked[0].Tuple, func(name []byte) bool { return string(name) != groupField })
	r.out.Add(export.Member{Name: []byte(groupField), Value: r.list})
	return &r.out, nil
}
