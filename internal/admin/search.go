package admin

import (
	"encoding/json"
	"net/http"
	"strings"
	"unicode"

	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/router"
)

// maxSearch bounds what the search box sends.
const maxSearch = 1 << 20

// searchReport has its times in milliseconds from the search's arrival.
type searchReport struct {
	Status    int           `json:"status"`
	Plan      string        `json:"plan"`
	Reason    string        `json:"reason"`
	Cause     string        `json:"cause"`
	Region    string        `json:"region"`
	Inexact   []string      `json:"inexact"`
	RequestID string        `json:"requestId"`
	Body      string        `json:"body"`
	IsCut     bool          `json:"cut"`
	Took      float64       `json:"took"`
	Rounds    []roundReport `json:"rounds"`
}

type roundReport struct {
	Phase    string          `json:"phase"`
	Region   string          `json:"region"`
	Start    float64         `json:"start"`
	Took     float64         `json:"took"`
	Attempts []attemptReport `json:"attempts"`
}

type attemptReport struct {
	Phase      string  `json:"phase"`
	Collection string  `json:"collection"`
	Shard      string  `json:"shard"`
	Core       string  `json:"core"`
	Node       string  `json:"node"`
	Cause      string  `json:"cause"`
	Outcome    string  `json:"outcome"`
	Start      float64 `json:"start"`
	Took       float64 `json:"took"`
}

// search takes the login from the body alone. A header could be one that the
// browser, or a proxy in front of this port, adds by itself.
func (s *Status) search(w http.ResponseWriter, r *http.Request) {
	// Whoever may scrape the metrics is not thereby let in to Solr.
	if !s.options.Load().SearchesFromAnywhere && !isLoopback(r.RemoteAddr) {
		http.Error(w, "This box takes searches only from the gateway's own host. Use a tunnel, such as kubectl port-forward, or set admin_search.", http.StatusForbidden)
		return
	}
	// No form can send this type, which matters to browsers too old to say where a request comes from.
	if r.Header.Get("Content-Type") != "application/json" {
		http.Error(w, "The body must be application/json.", http.StatusUnsupportedMediaType)
		return
	}
	var asked struct {
		Path          string `json:"path"`
		Query         string `json:"query"`
		Authorization string `json:"authorization"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxSearch)).Decode(&asked); err != nil {
		http.Error(w, "The search cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	if strings.ContainsFunc(asked.Authorization, unicode.IsControl) {
		http.Error(w, "The login has a character that no header can carry.", http.StatusBadRequest)
		return
	}
	sendJSON(w, r, newSearchReport(s.gateway.Explain(r.Context(), asked.Path, asked.Query, asked.Authorization)))
}

func newSearchReport(e router.Explanation) searchReport {
	result := searchReport{
		Status: e.Status, Plan: e.Plan, Reason: e.Reason, Region: e.Region, Inexact: e.Inexact, RequestID: e.RequestID,
		Body: string(e.Body), IsCut: e.IsCut, Took: milliseconds(e.Took),
	}
	if e.Reason != "" {
		result.Cause = search.Reason(e.Reason).Cause()
	}
	for _, timed := range e.Rounds {
		round := roundReport{Phase: timed.Phase, Region: timed.Region, Start: milliseconds(timed.Start), Took: milliseconds(timed.Took)}
		for _, a := range timed.Attempts {
			round.Attempts = append(round.Attempts, attemptReport{
				Phase: a.Phase, Collection: a.Collection, Shard: a.Shard, Core: a.Replica, Node: address(a.Node),
				Cause: a.Cause, Outcome: a.Outcome, Start: milliseconds(a.Start), Took: milliseconds(a.Took),
			})
		}
		result.Rounds = append(result.Rounds, round)
	}
	return result
}
