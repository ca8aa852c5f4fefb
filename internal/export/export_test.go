package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

var idAndVersion = []field{{"id", kindText}, {"_version_", kindInteger}}

// core is a fake node with one core, which gives its reply to /export.
type core func(ctx context.Context) (*http.Response, error)

func (c core) Stream(ctx context.Context, _ transport.Exchange) (*http.Response, error) {
	return c(ctx)
}

func (core) Query(context.Context, transport.Query) (transport.Reply, error) {
	return transport.Reply{Status: http.StatusNotFound}, nil
}

func (core) Close() {}

// mergeOf needs synctest's clock, which also fails a test that leaves a request running.
func mergeOf(t *testing.T, cores ...core) *Merged {
	t.Helper()
	shards, byHost := map[string][]string{}, map[string]core{}
	for i, c := range cores {
		name := fmt.Sprint("s", i)
		shards[name], byHost[name] = []string{"http://" + name + "/solr/" + name}, c
	}
	watcher, err := cluster.NewWatcher(cluster.Options{
		Static: cluster.StaticShards{"c": shards}, Interval: time.Hour, Log: slog.New(slog.DiscardHandler),
		Connect: func(base *url.URL, _ transport.Options) transport.Client { return byHost[base.Host] },
	})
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
	source := &Source{view: view, fields: idAndVersion, streaming: exportHandler}
	merged := source.Merge(context.WithoutCancel(t.Context()), replicas, nil)
	t.Cleanup(merged.Close)
	return merged
}

func head(numFound int) string {
	return fmt.Sprintf(`{"responseHeader":{"status":0},"response":{"numFound":%d,"docs":[`, numFound)
}

func answering(status int, body string) core {
	return func(context.Context) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func saying(body string) core { return answering(http.StatusOK, body) }

func silent(ctx context.Context) (*http.Response, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// writing never ends its reply.
func writing(write func(io.Writer)) core {
	return func(ctx context.Context) (*http.Response, error) {
		body, feed := io.Pipe()
		context.AfterFunc(ctx, func() { _ = feed.CloseWithError(ctx.Err()) })
		go write(feed)
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	}
}

func stallingAfter(body string) core {
	return writing(func(w io.Writer) { _, _ = io.WriteString(w, body) })
}

func TestMergeOrdersByBytesAndKeepsVersionsWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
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
	})
}

func TestMergeNeverEndsCleanlyWithoutAllRows(t *testing.T) {
	for want, broken := range map[string]core{
		"HTTP 404":            answering(http.StatusNotFound, ""),
		"No sort":             saying(`{"responseHeader":{"status":400},"response":{"numFound":0,"docs":[{"EXCEPTION":"No sort"}]}}`),
		"status is a failure": saying(`{"responseHeader":{"status":400},"response":{"numFound":0,"docs":[]}}`),
		"midway":              saying(head(2) + `{"id":"a"},{"EXCEPTION":"midway"}]}}`),
		"afterwards":          saying(head(0) + `]},"error":{"msg":"afterwards"}}`),
		"partial results":     saying(`{"responseHeader":{"partialResults":true},"response":{"numFound":0,"docs":[]}}`),
		"cut short":           saying(head(1) + `{"id":"a"}`),
		"1 documents of 2":    saying(head(2) + `{"id":"a"}]}}`),
		"out of order":        saying(head(2) + `{"id":"b"},{"id":"a"}]}}`),
		"has no id":           saying(head(1) + `{"_version_":1}]}}`),
		"has stalled":         silent,
		"core has stalled":    stallingAfter(head(2) + `{"id":"a"},`),
	} {
		synctest.Test(t, func(t *testing.T) {
			merged := mergeOf(t, saying(head(1)+`{"id":"m"}]}}`), broken)
			for merged.Next() {
				continue
			}
			if got := fmt.Sprint(merged.Err()); !strings.Contains(got, want) || !strings.Contains(got, "shard s1") {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestAPausedReaderHoldsTheCoreBackAndIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 4000
		var sent atomic.Int64
		merged := mergeOf(t, writing(func(w io.Writer) {
			_, err := io.WriteString(w, head(rows))
			for ; err == nil && sent.Load() < rows; sent.Add(1) {
				_, err = fmt.Fprintf(w, `{"id":"%02000d"},`, sent.Load())
			}
		}))
		time.Sleep(2 * stallTimeout)
		if sent.Load() > rows/4 {
			t.Errorf("the core sent %d rows that nobody read", sent.Load())
		}
		for range rows / 4 {
			if !merged.Next() {
				t.Fatal(merged.Err())
			}
		}
	})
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
