package proxy

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPartialAnswerOfSolrsIsLogged(t *testing.T) {
	const whole, partial = `{"responseHeader":{"status":0}}`, `{"responseHeader":{"partialResults":true,"status":0}}`
	for _, test := range []struct{ path, query, reply string }{
		{"/solr/films/select", "shards.tolerant=true", partial},
		{"/solr/films/select", "shards.tolerant=true", whole},
		// The defaults of these may be tolerant, and the gateway does not know them.
		{"/solr/films/get", "id=1", partial},
		{"/solr/films/get", "id=1", whole},
		{"/solr/films/select", "q=x", partial},
		{"/solr/a/select", "q=x", partial},
		{"/api/collections/films/select", "q=x", partial},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			g := gatewayTo(t, &fakeNode{reply: test.reply}, &log)
			answer := g.handle(t.Context(), &request{method: http.MethodGet, path: test.path, query: test.query, header: http.Header{}, received: time.Now()})
			defer answer.Discard()
			if answer.status != http.StatusOK {
				t.Fatalf("%s: %d %s", test.path, answer.status, answer.body)
			}
			if body, err := io.ReadAll(answer.stream); string(body) != test.reply || err != nil {
				t.Errorf("%s: the caller got %s, %v", test.path, body, err)
			}
			if isLogged := strings.Contains(log.String(), `msg="partial answer"`); isLogged != (test.reply == partial) {
				t.Errorf("%s answered %s, and the log has: %s", test.path, test.reply, &log)
			}
		})
	}
}
