package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/solrgate/solrgate/internal/localgate"
)

// arena is a gateway that several rows share, as a long-running one would be.
type arena struct {
	b        *bench
	d        *dataset
	settings []string

	gateway *localgate.Gateway
	primed  map[string]bool
}

// arena costs nothing until a row is picked.
func (b *bench) arena(d *dataset, settings ...string) *arena {
	return &arena{b: b, d: d, settings: settings, primed: map[string]bool{}}
}

// row runs a match if -rows picks it. The gateway outlives the row.
func (a *arena) row(ctx context.Context, w workload, measure func(m *match) error) {
	name := a.d.label + w.name
	if !a.b.wanted.MatchString(name) || ctx.Err() != nil {
		return
	}
	var err error
	if a.gateway == nil {
		a.gateway, err = a.b.serve(ctx, a.settings...)
	}
	a.b.attempt(ctx, name, func() error {
		if err != nil {
			return err
		}
		m, err := a.ready(ctx, w)
		if err != nil {
			return err
		}
		return measure(m)
	})
}

// ready returns a match in which everybody is warm.
func (a *arena) ready(ctx context.Context, w workload) (*match, error) {
	if !a.b.warmed {
		if err := a.b.warm(ctx, a.d, a.gateway); err != nil {
			return nil, err
		}
		a.primed[a.d.prefix+exactScores] = true
	}
	m, err := a.b.newMatch(ctx, a.d, w, a.gateway)
	if err != nil {
		return nil, err
	}
	if collection := m.gateway.collection; !a.primed[collection] {
		if err := m.turn(ctx, m.gateway, *prime); err != nil {
			return nil, err
		}
		a.primed[collection] = true
	}
	return m, m.play(ctx, m.roundsFor(*settle, 1))
}

// roundsFor keeps a row with long turns to about twice the time of the others.
func (m *match) roundsFor(turns, atLeast int) int {
	return min(turns, max(atLeast, int((2*time.Duration(turns)**turn+m.length/2)/m.length)))
}

const searchColumns = " | Clients | Solr /s | Gateway /s | Ratio (range of turns) | Median ms, Solr / gateway | p99 ms, Solr / gateway" +
	" | CPU ms a search, Solr alone / Solr + gateway + load | Requests to Solr a search | Hit rates | Gateway's peak MB so far"

// measure prints a row of searchColumns for each workload.
func (a *arena) measure(ctx context.Context, t *table, rows ...workload) {
	for _, w := range rows {
		a.row(ctx, w, func(m *match) error {
			rounds := m.roundsFor(*turns, 2)
			if w.name == headline.name {
				rounds *= 2
			}
			did, err := m.playCounting(ctx, rounds)
			if err != nil {
				return err
			}
			solr, gateway := m.fastest(), m.gateway
			each := ratios(gateway, solr)
			t.printf("%s | %d | %.0f%s | %.0f | **%.2fx** (%.2f to %.2f) | %.2f / %.2f | %.1f / %.1f | %.2f / %.3f + %.3f + %.3f | %s | %s | %s",
				m.script.w.name, len(gateway.clients), solr.perSecond(), m.unlessAggregator(solr), gateway.perSecond(),
				gateway.perSecond()/solr.perSecond(), slices.Min(each), slices.Max(each), solr.median(), gateway.median(), solr.p99(), gateway.p99(),
				solr.solrCost(), gateway.solrCost(), gateway.gatewayCost(), gateway.cost(gateway.loadCPU), did.callsPerSearch(), did.hitRates(), peakMegabytes(a.gateway.Pid))
			if w.judge != nil {
				w.judge(m)
			}
			a.b.weighCoordinator(m)
			return m.profile(ctx)
		})
	}
}

func (m *match) unlessAggregator(rival *contestant) string {
	if rival == m.rivals[0] {
		return ""
	}
	return fmt.Sprintf(" (%s)", rival.name)
}

// warmAlone warms Solr if nothing has, and leaves no gateway running.
func (b *bench) warmAlone(ctx context.Context, d *dataset) error {
	if b.warmed {
		return nil
	}
	depth := len(b.cleanups)
	gateway, err := b.serve(ctx)
	if err == nil {
		err = b.warm(ctx, d, gateway)
	}
	return errors.Join(err, b.unwind(depth))
}

// warm loads every side in turn. Most of the time goes to the headline, and the
// rest to the requests whose code in Solr it would leave cold.
func (b *bench) warm(ctx context.Context, d *dataset, gateway *localgate.Gateway) error {
	if err := b.startCoordinator(ctx, d, gateway); err != nil {
		return err
	}
	var matches []*match
	for _, w := range []workload{headline, {name: "With facets", params: logFacets}, headline, bySolrJ} {
		m, err := b.newMatch(ctx, d, w, gateway)
		if err != nil {
			return err
		}
		if b.coordinator.URL != "" && m.coordinator() == nil { // It is warmed on the collection that it competes on.
			m.rivals = append(m.rivals, m.enter(coordinatorName, d.prefix+defaultScores, usualClients, hostOf(b.coordinator.URL)))
		}
		// A wrong answer is for the rows to report, since it must not cost the warm-up.
		m.unchecked = true
		matches = append(matches, m)
	}
	for n, began := 0, time.Now(); time.Since(began) < *warmUp; n++ {
		m := matches[n%len(matches)]
		if err := m.play(ctx, 3-n%2); err != nil {
			if m.script.w.name == matches[0].script.w.name {
				return err
			}
			b.fail("warming "+m.script.w.name, err)
			matches[n%len(matches)] = matches[0]
			continue
		}
		var rates strings.Builder
		for _, c := range m.sides() {
			fmt.Fprintf(&rates, ", %s %.0f/s", c.name, c.perSecond())
		}
		progress("Warming, %v of %v: %s%s", time.Since(began).Round(time.Second), *warmUp, m.script.w.name, rates.String())
	}
	b.warmed = true
	return nil
}
