package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
)

func TestExplainShowsHowASearchWent(t *testing.T) {
	for _, length := range []int{maxExplainedBody, maxExplainedBody + 1} {
		synctest.Test(t, func(t *testing.T) {
			node := &fakeNode{reply: strings.Repeat("x", length)}
			g := gatewayTo(t, node, io.Discard)
			e := g.Explain(t.Context(), "/solr/films/select", "q=é #1&fq=a%3Ab", "Basic mine")
			if string(e.Body) != node.reply[:maxExplainedBody] || e.IsCut != (length > maxExplainedBody) {
				t.Errorf("%d bytes of %d; cut: %v", len(e.Body), length, e.IsCut)
			}
			e.Body = nil
			if e.Status != http.StatusOK || e.Plan != planDelegated || e.Reason != "config-unreadable" || e.Region != "east" ||
				e.ContentType != "application/json" || e.Took != fakeLatency || len(e.Rounds) != 1 || len(e.Rounds[0].Attempts) != 1 {
				t.Fatalf("%+v", e)
			}
			if got := node.got[0]; got.Query != "q=%C3%A9%20%231&fq=a%3Ab" || got.Header.Get("Authorization") != "Basic mine" ||
				e.RequestID == "" || got.Header.Get("X-Trace-Id") != e.RequestID {
				t.Errorf("Solr got %+v for request %q", got, e.RequestID)
			}
			if held := g.admission.lanes[delegatedLane].Used(); held != 0 {
				t.Errorf("it still holds %d places", held)
			}
		})
	}
}

func TestExplainRunsOnlyReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := &fakeNode{}
		g := gatewayTo(t, node, io.Discard)
		for path, query := range map[string]string{
			"/solr/films/update":       "commit=true",
			"/solr/admin/collections":  "action=DELETE&name=films",
			"/solr/films/select":       "spellcheck.build=true",
			"/solr/films?x=/select":    "",
			"/solr/films, more/select": "",
			"/livez":                   "",
		} {
			if e := g.Explain(t.Context(), path, query, ""); e.Status != http.StatusForbidden || !strings.Contains(string(e.Body), "only searches are allowed") {
				t.Errorf("%s with %q: %d %s", path, query, e.Status, e.Body)
			}
		}
		if len(node.got) > 0 || g.options.Load().ReadOnly {
			t.Errorf("Solr got %+v; the gateway is left read-only: %v", node.got, g.options.Load().ReadOnly)
		}
	})
}
