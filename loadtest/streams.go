package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/localgate"
)

// streamRow is an expression, in which COLLECTION stands for the one that it reads.
type streamRow struct {
	name, expr, plan string
	// must and aim are ratios, and 0 for a row without a target.
	must, aim float64
}

func exportOf(query, fields, sort string) string {
	return fmt.Sprintf(`search(COLLECTION, q="%s", fl="%s", sort="%s", qt="/export")`, query, fields, sort)
}

func wordnetStreams() []streamRow {
	all := exportOf("*:*", "id,category,pointers", "id asc")
	byCategory := exportOf("*:*", "category,pointers", "category asc")
	return []streamRow{
		{"Merged export", all, "stream", 1.5, 2},
		{"Merged export, by two fields", exportOf("*:*", "id,category,pointers", "pointers desc,id asc"), "stream", 0, 0},
		{"Merged export of one word's hits", exportOf("gloss:shark", "id,category,pointers", "id asc"), "stream", 0, 0},
		{"Pushed-down rollup", "rollup(" + byCategory + ", over=category, count(*), sum(pointers), max(pointers))", "stream: pushed-down", 5, 0},
		{"Streamed rollup", "rollup(select(" + byCategory + ", category, pointers as n), over=category, count(*), avg(n))", "stream", 0, 0},
		{"Stream through top", `top(n=100, ` + all + `, sort="pointers desc,id asc")`, "stream", 0, 0},
		{"Stream through sort", `sort(` + all + `, by="pointers desc")`, "stream", 0, 0},
		{"Stream through having", `having(` + all + `, gt(pointers,3))`, "stream", 0, 0},
		{"Stream through innerJoin", `innerJoin(` + all + `, ` + exportOf("gloss:of", "id,lemma", "id asc") + `, on=id)`, "stream", 0, 0},
	}
}

// runStreams measures /stream, one request at a time.
func runStreams(ctx context.Context, b *bench) error {
	if err := b.load(ctx, defaultScores); err != nil {
		return err
	}
	// Solr knows nothing of the duplicates among the ids, and the tuples must be the same.
	const noDedup = "SOLRGATE_DEDUP_ENABLED=false"
	gateway, err := b.serve(ctx, noDedup)
	if err != nil {
		return err
	}
	t := newTable("Stream | Tuples out | Solr ms | Gateway ms | Ratio (range of turns) | Gateway's CPU ms | Gateway's peak MB so far")
	for _, row := range wordnetStreams() {
		b.row(ctx, row.name, func() error { return b.measureStream(ctx, t, gateway, defaultScores, row) })
	}

	// The ids start with a hash in hexadecimal, so these are a tenth of them and all.
	large := []streamRow{
		{name: "Merged export of a tenth of the ids", expr: exportOf("id:[* TO 19999999]", "id", "id asc"), plan: "stream"},
		{name: "Merged export of all the ids", expr: exportOf("*:*", "id", "id asc"), plan: "stream"},
	}
	if !slices.ContainsFunc(large, func(row streamRow) bool { return b.wanted.MatchString(row.name) }) {
		return nil
	}
	progress("Loading %d ids", *auditedIDs)
	b.cleanup(func() error { return b.drop(ctx, auditCollection) })
	if _, err := loadIDs(ctx, b.solr, *auditedIDs); err != nil {
		return err
	}
	for _, row := range large {
		b.row(ctx, row.name, func() error {
			fresh, err := b.serve(ctx, noDedup) // Its peak is then this row's alone.
			if err != nil {
				return err
			}
			if err := b.measureStream(ctx, t, fresh, auditCollection, row); err != nil {
				return err
			}
			b.scorecard.add(goal{name: row.name + ": peak memory", format: "%.0f MB", got: peakBytes(fresh.Pid) / 1e6, must: 100})
			return nil
		})
	}
	return nil
}

func (b *bench) measureStream(ctx context.Context, t *table, gateway *localgate.Gateway, collection string, row streamRow) error {
	// Indentation would only slow Solr down.
	path := "/" + collection + "/stream?indent=off&expr=" + url.QueryEscape(strings.ReplaceAll(row.expr, "COLLECTION", collection))
	sides := [2]streamSide{{name: "Solr", url: b.solr.Nodes[0].URL + path}, {name: "the gateway", url: gateway.URL + "/solr" + path, plan: row.plan}}
	var digests [2]digest
	for i, side := range sides {
		if err := side.read(ctx, digests[i].take); err != nil {
			return err
		}
	}
	if digests[0] != digests[1] || digests[0].tuples == 0 {
		return fmt.Errorf("the gateway gave %+v, and Solr %+v", digests[1], digests[0])
	}
	play := func(side int) error { return sides[side].turn(ctx) }
	if err := interleave(*settle, len(sides), play); err != nil {
		return err
	}
	for i := range sides {
		sides[i].turns, sides[i].streams = nil, 0
	}
	cpu := processCPU(gateway.Pid)
	if err := interleave(*turns, len(sides), play); err != nil {
		return err
	}
	cpu = processCPU(gateway.Pid) - cpu

	lowest, highest := math.Inf(1), 0.0
	for i, ours := range sides[1].turns {
		lowest, highest = min(lowest, sides[0].turns[i]/ours), max(highest, sides[0].turns[i]/ours)
	}
	ratio := sides[0].milliseconds() / sides[1].milliseconds()
	t.printf("%s | %d | %.1f | %.1f | **%.2fx** (%.2f to %.2f) | %.1f | %s", row.name, digests[0].tuples, sides[0].milliseconds(), sides[1].milliseconds(),
		ratio, lowest, highest, cpu.Seconds()*1000/float64(sides[1].streams), peakMegabytes(gateway.Pid))
	if row.must > 0 {
		b.scorecard.add(goal{name: row.name, format: "%.1fx", isRatio: true, got: ratio, must: row.must, aim: row.aim})
	}
	return nil
}

// streamSide is Solr or the gateway, on one row.
type streamSide struct {
	name, url, plan string
	// turns has the mean milliseconds of a stream in each.
	turns   []float64
	streams int
}

func (s *streamSide) milliseconds() (mean float64) {
	for _, took := range s.turns {
		mean += took / float64(len(s.turns))
	}
	return mean
}

func (s *streamSide) turn(ctx context.Context) error {
	began, streams := time.Now(), 0
	for buffer := make([]byte, 64<<10); streams == 0 || time.Since(began) < *turn; streams++ {
		if err := s.read(ctx, func(body io.Reader) error { return drain(body, buffer) }); err != nil {
			return err
		}
	}
	s.turns, s.streams = append(s.turns, time.Since(began).Seconds()*1000/float64(streams)), s.streams+streams
	return nil
}

func (s *streamSide) read(ctx context.Context, take func(body io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if plan := response.Header.Get("X-Solrgate-Plan"); response.StatusCode != http.StatusOK || plan != s.plan {
		return fmt.Errorf("%s: %s with the plan %q", s.url, response.Status, plan)
	}
	if err := take(response.Body); err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

// drain reads a stream as cheaply as it can, and checks only how it ends.
func drain(body io.Reader, buffer []byte) error {
	const kept = 4 << 10
	var end []byte
	for {
		n, err := body.Read(buffer)
		end = append(end[max(len(end)-kept, 0):], buffer[max(n-kept, 0):n]...)
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case strings.Contains(string(end), `"EXCEPTION"`) || !strings.Contains(string(end), `"EOF":true`):
			return fmt.Errorf("the stream ended in %s", end[max(len(end)-500, 0):])
		default:
			return nil
		}
	}
}

// digest stands for a stream's tuples and their order, whatever that of their fields.
type digest struct {
	tuples int
	hash   uint64
}

func (d *digest) take(body io.Reader) error {
	decoder, hash := json.NewDecoder(body), xxhash.New()
	decoder.UseNumber()
	for token := json.Token(nil); token != json.Delim('['); {
		var err error
		if token, err = decoder.Token(); err != nil {
			return err
		}
	}
	for ; ; d.tuples++ {
		var tuple map[string]any
		switch err := decoder.Decode(&tuple); {
		case err != nil:
			return err
		case tuple["EXCEPTION"] != nil:
			return fmt.Errorf("the stream ended in %v", tuple["EXCEPTION"])
		case tuple["EOF"] != nil:
			d.hash = hash.Sum64()
			return nil
		}
		fmt.Fprintln(hash, tuple) // Maps are printed in the order of their keys.
	}
}
