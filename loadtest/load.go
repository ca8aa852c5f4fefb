package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// contestant is something that answers searches.
type contestant struct {
	// urls are Solr bases, which the clients share out evenly.
	urls      []string
	isGateway bool
	// mayBeInexact lets it say so on any workload.
	mayBeInexact bool
}

// measurement is a contestant's work over one or more turns.
type measurement struct {
	latencies []time.Duration
	elapsed   time.Duration
}

func (m *measurement) add(other measurement) {
	m.latencies = append(m.latencies, other.latencies...)
	m.elapsed += other.elapsed
}

func (m *measurement) perSecond() float64 { return float64(len(m.latencies)) / m.elapsed.Seconds() }

func (m *measurement) milliseconds(quantile float64) float64 {
	slices.Sort(m.latencies)
	return m.latencies[int(quantile*float64(len(m.latencies)-1))].Seconds() * 1000
}

// generator is a closed loop: each client sends its next search as soon as the
// last has been read.
type generator struct {
	queries      *queries
	http1, http2 *http.Client
}

func newGenerator(corpus []synset) *generator {
	var http2Only http.Protocols
	http2Only.SetUnencryptedHTTP2(true)
	return &generator{
		queries: newQueries(corpus),
		http1:   &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}, Timeout: time.Minute},
		http2:   &http.Client{Transport: &http.Transport{Protocols: &http2Only, DisableCompression: true}, Timeout: time.Minute},
	}
}

// turn loads one contestant for a while. Any failed search ends the benchmark.
func (g *generator) turn(ctx context.Context, c contestant, w workload, length time.Duration) (measurement, error) {
	latencies := make([][]time.Duration, w.clients)
	clients, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for client := range w.clients {
		clients.Go(func() error {
			for n := client; time.Since(began) < length; n++ {
				url := c.urls[n%len(c.urls)] + g.queries.next(w)
				sent := time.Now()
				if err := g.search(ctx, c, w, url, io.Discard); err != nil {
					return err
				}
				latencies[client] = append(latencies[client], time.Since(sent))
			}
			return nil
		})
	}
	err := clients.Wait()
	return measurement{latencies: slices.Concat(latencies...), elapsed: time.Since(began)}, err
}

func (g *generator) search(ctx context.Context, c contestant, w workload, url string, body io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := g.http1
	if w.http2 {
		client = g.http2
	}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	plan := reply.Header.Get("X-Solrgate-Plan")
	if reply.StatusCode != http.StatusOK || c.isGateway && strings.HasPrefix(plan, "delegated") != w.delegated {
		return fmt.Errorf("%s: %s, plan %q", url, reply.Status, plan)
	}
	if inexact := reply.Header.Get("X-Solrgate-Inexact"); inexact != "" && !c.mayBeInexact && !w.solrDiffers && !w.delegated && w.collection != defaultScores {
		return fmt.Errorf("%s is inexact: %s", url, inexact)
	}
	_, err = io.Copy(body, reply.Body)
	return err
}

// checkAgreement sends both the same searches. Ties may fall either way, so it
// compares the count, the facets, the score at each rank, and each document that both rank alike.
func (g *generator) checkAgreement(ctx context.Context, solr, gateway contestant, w workload) error {
	type hits struct {
		NumFound int
		Docs     []map[string]any
	}
	for range 10 {
		path := strings.Replace(g.queries.next(w), "?", "?wt=json&fl=score,*&", 1)
		if w.handler == "/get" {
			path = g.queries.next(w)
		}
		var got [2]struct {
			Response hits
			Facets   any `json:"facet_counts"`
		}
		for i, c := range []contestant{solr, gateway} {
			var body strings.Builder
			if err := g.search(ctx, c, w, c.urls[0]+path, &body); err != nil {
				return err
			}
			if err := json.Unmarshal([]byte(body.String()), &got[i]); err != nil {
				return err
			}
		}
		want, have := got[0].Response, got[1].Response
		agree := w.solrDiffers || want.NumFound == have.NumFound && reflect.DeepEqual(got[0].Facets, got[1].Facets)
		agree = agree && slices.EqualFunc(want.Docs, have.Docs, func(a, b map[string]any) bool {
			return a["score"] == b["score"] && (a["id"] != b["id"] || reflect.DeepEqual(a, b))
		})
		if !agree {
			return fmt.Errorf("the gateway and Solr disagree on %s", path)
		}
	}
	return nil
}
