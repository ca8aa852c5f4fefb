package main

import (
	"context"

	"github.com/solrgate/solrgate/internal/localgate"
)

// A pair must resolve a per cent or two, so turns are short and many.
const turnSplit = 4

// pair is two gateways that differ in one feature. Both are new, so that they have remembered as much.
type pair struct {
	b       *bench
	off, on *localgate.Gateway
	table   *table
}

func (b *bench) servePair(ctx context.Context, feature, switchOff string) (p *pair, err error) {
	p = &pair{b: b, table: newTable(feature + " | Clients | Switched off /s | On /s | Ratio ± standard error | Median ms, off / on")}
	if p.off, err = b.serve(ctx, switchOff); err == nil {
		p.on, err = b.serve(ctx)
	}
	return p, err
}

// measure takes so many times as long as a usual row.
func (p *pair) measure(ctx context.Context, w workload, times int) error {
	m, err := p.b.newMatch(ctx, p.b.wordnet, w, p.on)
	if err != nil {
		return err
	}
	baseline := m.enterGateways(m.gateway.collection, p.off)
	m.rivals, m.unchecked = []*contestant{baseline}, true
	// The map of duplicates may take a moment, and its first answers say so.
	baseline.mayBeInexact, m.gateway.mayBeInexact = true, true
	if err := m.play(ctx, 2**settle); err != nil {
		return err
	}
	m.gateway.mayBeInexact, m.length = false, *turn/turnSplit
	if err := m.play(ctx, times**turns*turnSplit); err != nil {
		return err
	}
	p.table.printf("%s | %d | %.0f | %.0f | **%.3f** ± %.3f | %.2f / %.2f", w.name, len(baseline.clients), baseline.perSecond(), m.gateway.perSecond(),
		m.gateway.perSecond()/baseline.perSecond(), standardError(ratios(m.gateway, baseline)), baseline.median(), m.gateway.median())
	return m.profile(ctx)
}
