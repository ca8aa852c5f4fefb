package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	profiles       = flag.String("profile", "", "folder for the gateway's CPU profile of each row, which is taken in a turn of its own")
	profileSeconds = flag.Int("profile-seconds", 10, "length of that turn")
)

// activity is what gateways have done, by their own metrics.
type activity struct {
	// hits and lookups are by cache, and calls to Solr by phase.
	hits, lookups, calls map[string]float64
	searches             float64
}

func newActivity() *activity {
	return &activity{hits: map[string]float64{}, lookups: map[string]float64{}, calls: map[string]float64{}}
}

var (
	metricSample = regexp.MustCompile(`(?m)^solrgate_(\w+)\{(.*)\} (\S+)`)
	kindLabel    = regexp.MustCompile(`\b(?:cache|phase)="([^"]*)"|$`)
)

// add takes in what /metrics gave, with a sign.
func (a *activity) add(metrics string, sign float64) {
	for _, sample := range metricSample.FindAllStringSubmatch(metrics, -1) {
		count, _ := strconv.ParseFloat(sample[3], 64)
		switch kind := kindLabel.FindStringSubmatch(sample[2])[1]; sample[1] {
		case "request_duration_seconds_count":
			a.searches += sign * count
		case "shard_duration_seconds_count":
			a.calls[kind] += sign * count
		case "cache_lookups_total":
			if a.lookups[kind] += sign * count; strings.Contains(sample[2], `outcome="hit"`) {
				a.hits[kind] += sign * count
			}
		}
	}
}

func (a *activity) hitRates() string {
	var rates []string
	for _, cache := range slices.Sorted(maps.Keys(a.lookups)) {
		if all := a.lookups[cache]; all > 0 {
			rates = append(rates, fmt.Sprintf("%s %.0f%%", cache, 100*a.hits[cache]/all))
		}
	}
	return cmp.Or(strings.Join(rates, ", "), "no lookups")
}

func (a *activity) callsPerSearch() string {
	var counts []string
	for _, phase := range slices.Sorted(maps.Keys(a.calls)) {
		if each := a.calls[phase] / a.searches; each >= 0.05 {
			counts = append(counts, fmt.Sprintf("%s %.1f", phase, each))
		}
	}
	return cmp.Or(strings.Join(counts, ", "), "none")
}

// playCounting plays, and returns what the gateways did meanwhile.
func (m *match) playCounting(ctx context.Context, rounds int) (*activity, error) {
	counted := newActivity()
	count := func(sign float64) error {
		for _, gateway := range m.gateway.gateways {
			metrics, err := fetch(ctx, gateway.AdminURL+"/metrics")
			if err != nil {
				return err
			}
			counted.add(string(metrics), sign)
		}
		return nil
	}
	if err := count(-1); err != nil {
		return nil, err
	}
	if err := m.play(ctx, rounds); err != nil {
		return nil, err
	}
	return counted, count(+1)
}

var notInFileNames = regexp.MustCompile(`[^a-z0-9]+`)

// profile spoils the gateway's measurement, so it comes after the row is printed.
func (m *match) profile(ctx context.Context) error {
	if *profiles == "" {
		return nil
	}
	if err := os.MkdirAll(*profiles, 0o750); err != nil {
		return err
	}
	file := filepath.Join(*profiles, strings.Trim(notInFileNames.ReplaceAllString(strings.ToLower(m.script.w.name), "-"), "-")+".pprof")
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return m.turn(ctx, m.gateway, time.Duration(*profileSeconds)*time.Second) })
	both.Go(func() error {
		profile, err := fetch(ctx, fmt.Sprint(m.gateway.gateways[0].AdminURL, "/debug/pprof/profile?seconds=", *profileSeconds))
		if err != nil {
			return err
		}
		progress("go tool pprof -top %s", file)
		return os.WriteFile(file, profile, 0o600)
	})
	return both.Wait()
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
