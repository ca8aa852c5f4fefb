package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/router"
)

var idAndVersion = []field{{"id", kindText}, {"_version_", kindInteger}}

// mergeOf merges what /export gives on a fake core for each handler.
func mergeOf(t *testing.T, cores ...http.HandlerFunc) *Merged {
	t.Helper()
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close) // It hangs if a request is left running.
	shards := map[string][]string{}
	for i, core := range cores {
		name := fmt.Sprint("s", i)
		mux.HandleFunc("/solr/"+name+exportHandler, func(w http.ResponseWriter, r *http.Request) {
			_ = r.ParseForm() // Only then does the server notice a client leave.
			core(w, r)
		})
		shards[name] = []string{server.URL + "/solr/" + name}
	}
	watcher, err := cluster.NewWatcher(cluster.Options{Static: cluster.StaticShards{"c": shards}, Interval: time.Hour, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	go watcher.Run(t.Context())
	routes, err := router.New(watcher, router.Options{}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	view := routes.View(t.Context(), "c", nil, router.Caller{})
	var replicas []*cluster.Replica
	for _, shard := range view.Collections[0].Shards {
		replicas = append(replicas, shard.Replicas...)
	}
	source := &Source{view: view, fields: idAndVersion, streaming: exportHandler, stallTimeout: 500 * time.Millisecond}
	merged := source.Merge(context.WithoutCancel(t.Context()), replicas, nil)
	t.Cleanup(merged.Close)
	return merged
}

func head(numFound int) string {
	return fmt.Sprintf(`{"responseHeader":{"status":0},"response":{"numFound":%d,"docs":[`, numFound)
}

func saying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func stallingAfter(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body != "" {
			saying(body)(w, r)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

func TestMergeOrdersByBytesAndKeepsVersionsWhole(t *testing.T) {
	merged := mergeOf(t,
		saying(head(2)+`{"id":"a","_version_":9007199254740993},{"id":"\ud83d\ude00"}]}}`),
		saying(head(0)+`]}}`),
		saying(head(2)+`{"other":[1],"id":"Z"},{"id":"\uff5e"}]}}`))
	var got []string
	for merged.Next() {
		row, replica := merged.Row()
		got = append(got, fmt.Sprint(replica.Core, row))
	}
	if want := []string{"s2[Z ]", "s0[a 9007199254740993]", "s2[～ ]", "s0[😀 ]"}; merged.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, merged.Err())
	}
}

func TestMergeNeverEndsCleanlyWithoutAllRows(t *testing.T) {
	for want, core := range map[string]http.HandlerFunc{
		"HTTP 404":            http.NotFound,
		"No sort":             saying(`{"responseHeader":{"status":400},"response":{"numFound":0,"docs":[{"EXCEPTION":"No sort"}]}}`),
		"status is a failure": saying(`{"responseHeader":{"status":400},"response":{"numFound":0,"docs":[]}}`),
		"midway":              saying(head(2) + `{"id":"a"},{"EXCEPTION":"midway"}]}}`),
		"afterwards":          saying(head(0) + `]},"error":{"msg":"afterwards"}}`),
		"partial results":     saying(`{"responseHeader":{"partialResults":true},"response":{"numFound":0,"docs":[]}}`),
		"cut short":           saying(head(1) + `{"id":"a"}`),
		"1 documents of 2":    saying(head(2) + `{"id":"a"}]}}`),
		"out of order":        saying(head(2) + `{"id":"b"},{"id":"a"}]}}`),
		"has no id":           saying(head(1) + `{"_version_":1}]}}`),
		"has stalled":         stallingAfter(""),
		"core has stalled":    stallingAfter(head(2) + `{"id":"a"},`),
	} {
		t.Run(want, func(t *testing.T) {
			merged := mergeOf(t, saying(head(1)+`{"id":"m"}]}}`), core)
			for merged.Next() {
				continue
			}
			if got := fmt.Sprint(merged.Err()); !strings.Contains(got, want) || !strings.Contains(got, "shard s1") {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestAPausedReaderHoldsTheCoreBackAndIsNoStall(t *testing.T) {
	const rows = 100_000
	var sent atomic.Int64
	merged := mergeOf(t, func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.WriteString(w, head(rows))
		for ; err == nil && sent.Load() < rows; sent.Add(1) {
			_, err = fmt.Fprintf(w, `{"id":"%02000d"},`, sent.Load())
		}
	})
	time.Sleep(700 * time.Millisecond)
	if sent.Load() > rows/4 {
		t.Errorf("the core sent %d rows that nobody read", sent.Load())
	}
	for range rows / 4 {
		if !merged.Next() {
			t.Fatal(merged.Err())
		}
	}
}

func TestValuesSortByMagnitude(t *testing.T) {
	for k, ascending := range map[kind][]string{
		kindInteger: {"-10", "-9", "9", "9007199254740992", "9007199254740993"},
		kindFloat:   {"-Infinity", "-1.0E10", "-0.0", "0.0", "9.5", "10.0", "Infinity", "NaN"},
		kindDate: {"-0044-03-15T12:00:00Z", "0001-01-01T00:00:00Z", "2024-02-29T00:00:00Z", "2024-02-29T00:00:00.001Z",
			"2024-03-01T00:00:00Z", "+12345-01-01T00:00:00Z"},
	} {
		var previous Value
		for _, text := range ascending {
			value, err := k.parse([]byte(text))
			if err != nil || Compare(value, previous) <= 0 || value.String() != text {
				t.Errorf("%s read as %v after %v: %v", text, value, previous, err)
			}
			previous = value
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(head(2)+`{"id":"a\n","_version_":1,"x_f":"NaN","at_dt":"+12345-01-01T00:00:00Z"},{"id":"b","y":{}}]},"nextCursorMark":"x"}`, 70)
	read := func(text string) error {
		r := newReply(strings.NewReader(text), slices.Concat(idAndVersion, []field{{"x_f", kindFloat}, {"at_dt", kindDate}}))
		err := r.start()
		for err == nil {
			_, err = r.next()
		}
		return err
	}
	f.Fuzz(func(t *testing.T, text string, cut int) {
		text = strings.TrimSpace(text)
		if errors.Is(read(text), io.EOF) && cut >= 0 && cut < len(text) && errors.Is(read(text[:cut]), io.EOF) {
			t.Errorf("%q passes for a whole reply", text[:cut])
		}
	})
}
