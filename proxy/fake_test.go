package proxy

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

const fakeLatency = 5 * time.Millisecond

// fakeNode shows no config, so all is delegated to it, and has one reply for everything.
type fakeNode struct {
	reply string
	got   []transport.Exchange
}

func (n *fakeNode) Stream(_ context.Context, x transport.Exchange) (*http.Response, error) {
	n.got = append(n.got, x)
	time.Sleep(fakeLatency)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(n.reply)), ContentLength: int64(len(n.reply)),
	}, nil
}

func (*fakeNode) Query(context.Context, transport.Query) (transport.Reply, error) {
	return transport.Reply{Status: http.StatusNotFound}, nil
}

func (*fakeNode) Close() {}

// gatewayTo serves the collection films from the node, in the region east. It needs synctest's clock.
func gatewayTo(t *testing.T, node *fakeNode, journal io.Writer) *Gateway {
	t.Helper()
	quiet := slog.New(slog.DiscardHandler)
	watcher, err := cluster.NewWatcher(cluster.Options{
		Static: cluster.StaticShards{"films": {"a": {"http://node/solr/a"}}}, Interval: time.Hour, Log: quiet,
		Connect: func(*url.URL, transport.Options) transport.Client { return node },
	})
	if err != nil {
		t.Fatal(err)
	}
	go watcher.Run(t.Context())
	east, err := router.New(watcher, router.Options{Region: "east"}, quiet)
	if err != nil {
		t.Fatal(err)
	}
	<-east.Started()
	searcher := &search.Searcher{Duplicates: dedup.NewMaps(t.Context(), cache.NewVersions(quiet), dedup.Options{Log: quiet}), Log: quiet}
	g, err := New(Options{
		Regions: router.Regions{east}, Searchers: map[string]*search.Searcher{"east": searcher}, Timeout: time.Minute,
		Limits: Limits{URL: 8 << 10, Params: 100, Nesting: 10},
	}, slog.New(slog.NewTextHandler(journal, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return g
}
