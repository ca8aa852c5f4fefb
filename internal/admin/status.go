package admin

import (
	"compress/gzip"
	"context"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/solrgate/solrgate/router"
)

//go:embed page
var page embed.FS

// StatusOptions are what a reload may change of the status page.
type StatusOptions struct {
	Regions router.Regions
	// Hosts are the names that the page is served under, besides localhost and IP addresses.
	Hosts []string
	// SearchesFromAnywhere opens the search box to other hosts than the gateway's own.
	SearchesFromAnywhere bool
}

// Gateway is the gateway that a status page is about.
type Gateway struct {
	Version string
	Explain func(ctx context.Context, path, query, authorization string) router.Explanation
}

// Status is the status page.
type Status struct {
	gateway    Gateway
	started    time.Time
	hasMetrics bool
	history    *history
	options    atomic.Pointer[StatusOptions]
}

// NewStatus must be called before the gateway serves. The plots have no
// detail from before the page was opened unless Run runs.
func NewStatus(t *Telemetry, gateway Gateway, options StatusOptions) *Status {
	s := &Status{gateway: gateway, started: time.Now(), hasMetrics: t.meters != nil, history: newHistory(t.registry)}
	s.Configure(options)
	return s
}

// Configure sets the options for later requests.
func (s *Status) Configure(options StatusOptions) { s.options.Store(&options) }

// Run keeps the history of the plots until ctx ends.
func (s *Status) Run(ctx context.Context) { s.history.run(ctx) }

// Handler serves the page, and leaves other paths to rest.
func (s *Status) Handler(rest http.Handler) http.Handler {
	own := http.NewServeMux()
	own.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/index.html") })
	own.HandleFunc("GET /status/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, page, "page/"+r.PathValue("file"))
	})
	own.HandleFunc("GET /status/report", func(w http.ResponseWriter, r *http.Request) { sendJSON(w, r, s.report()) })
	own.HandleFunc("POST /status/search", s.search)

	all := http.NewServeMux()
	all.Handle("/{$}", s.guard(own))
	all.Handle("/status/", s.guard(own))
	all.Handle("/", rest)
	return all
}

func (s *Status) report() report {
	recent, points := s.history.read()
	all := report{
		Version: s.gateway.Version, HasMetrics: s.hasMetrics, Started: s.started.UnixMilli(), Now: time.Now().UnixMilli(),
		Recent: recent.point(), Points: points, Plans: recent.plans(), Delegations: recent.delegations(), Caches: recent.caches(),
	}
	for i, region := range s.options.Load().Regions {
		all.Regions = append(all.Regions, newRegionReport(region.Census(), recent, i == 0))
	}
	return all
}

// sendJSON compresses, since the report of a large cluster comes again and
// again, and often through a tunnel.
func sendJSON(w http.ResponseWriter, r *http.Request, value any) {
	w.Header().Set("Content-Type", "application/json")
	var body io.Writer = w
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // Only a bad level is an error.
		defer compressor.Close()
		body = compressor
	}
	// A reply of Solr's may be binary, or cut within a character. This fails only if the browser has left.
	_ = json.MarshalWrite(body, value, jsontext.AllowInvalidUTF8(true))
}
