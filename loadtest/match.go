package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// match sets the two contestants against each other.
type match struct {
	*generator
	baseline, gateway contestant
}

// result is one row of the report.
type result struct {
	baseline, gateway measurement
	// ratios has the gateway's rate over the baseline's for each pair of turns.
	ratios []float64
}

// play gives each contestant so many turns, and checks that they agree.
func (m *match) play(ctx context.Context, w workload, turns int) (r result, err error) {
	for range turns {
		if err := m.playPair(ctx, w, *turn, &r); err != nil {
			return r, err
		}
		if err := m.checkAgreement(ctx, m.baseline, m.gateway, w); err != nil {
			return r, err
		}
	}
	return r, nil
}

// playPair gives each one turn. Who goes first alternates, so that a drift in
// speed favours neither.
func (m *match) playPair(ctx context.Context, w workload, length time.Duration, r *result) (err error) {
	var taken [2]measurement
	first := len(r.ratios) % 2
	for _, i := range []int{first, 1 - first} {
		if taken[i], err = m.turn(ctx, []contestant{m.baseline, m.gateway}[i], w, length); err != nil {
			return err
		}
	}
	r.baseline.add(taken[0])
	r.gateway.add(taken[1])
	r.ratios = append(r.ratios, taken[1].perSecond()/taken[0].perSecond())
	return nil
}

func (m *match) warm(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < *warmUp; {
		r, err := m.play(ctx, workloads[0], 6)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Warming, %v of %v: Solr %.0f/s, gateway %.0f/s\n",
			time.Since(began).Round(time.Second), *warmUp, r.baseline.perSecond(), r.gateway.perSecond())
	}
	return nil
}

// report prints a Markdown table as it measures.
func (m *match) report(ctx context.Context, rows []workload, gatewayPID int) error {
	fmt.Println("| Workload | Clients | Solr /s | Gateway /s | Ratio (range of turns) | Median ms, Solr / gateway | p99 ms, Solr / gateway | Gateway's peak MB so far |")
	fmt.Println("|---|---|---|---|---|---|---|---|")
	for _, w := range rows {
		count := *turns
		if w.name == workloads[0].name {
			count *= 3
		} else if _, err := m.play(ctx, w, 2); err != nil { // A new kind of request takes cold paths in the JVM.
			return err
		}
		r, err := m.play(ctx, w, count)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d | %.0f | %.0f | **%.2fx** (%.2f to %.2f) | %.2f / %.2f | %.1f / %.1f | %s |\n",
			w.name, w.clients, r.baseline.perSecond(), r.gateway.perSecond(),
			r.gateway.perSecond()/r.baseline.perSecond(), slices.Min(r.ratios), slices.Max(r.ratios),
			r.baseline.milliseconds(0.5), r.gateway.milliseconds(0.5), r.baseline.milliseconds(0.99), r.gateway.milliseconds(0.99),
			peakMegabytes(gatewayPID))
	}
	return nil
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMegabytes returns the most that a process has had resident, on Linux.
func peakMegabytes(pid int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := peakResident.FindSubmatch(status)
	if found == nil {
		return "unknown"
	}
	kibibytes, _ := strconv.Atoi(string(found[1]))
	return strconv.Itoa(kibibytes * 1024 / 1e6)
}
