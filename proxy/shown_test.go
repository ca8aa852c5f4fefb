package proxy

import (
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

func TestCredentialsAreNotShown(t *testing.T) {
	for _, params := range []solr.Params{
		{"anything": {"hunter2"}},
		{"q": {"{!join solrUrl=https://me:hunter2@host/solr}x"}},
		{"q": {strings.Repeat("x", maxShownValue-len("http://me:hunter2")) + "http://me:hunter2@host"}},
		{"expr": {`jdbc(connection="jdbc:x://host/db?user=me&password=hunter2", sql="")`}},
		{"expr": {`jdbc(c, Password = "a hunter2")`}},
		{"json": {`{"params":{"access_token": "hunter2"}}`}},
		{"json": {`{"query":"{\"api-key\":\"hunter2\"}"}`}},
		{"fq": {"Authorization: Bearer hunter2"}},
	} {
		if got := shownQuery(params); strings.Contains(got, "hunter2") {
			t.Errorf("shown: %s", got)
		}
	}
	params := solr.Params{"wt": {"json"}, "q": {"forgot password"}, "fq": {`url:"http://host:80/a@b"`, "author:x"}}
	if got, want := shownQuery(params), `q=forgot password&fq=url:"http://host:80/a@b"&fq=author:x&wt`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzAShownQueryIsBounded(f *testing.F) {
	f.Add("q", "é", 5000)
	f.Add("other", "token=", 300)
	f.Fuzz(func(t *testing.T, name, value string, times int) {
		times = min(max(times, 0), 5000)
		params := solr.Params{name: {strings.Repeat(value[:min(len(value), 100)], times)}, "fq": make([]string, times)}
		if got := shownQuery(params); len(got) > maxShownText+len("…") {
			t.Errorf("%d bytes are shown", len(got))
		}
	})
}

func TestTimeOutsideOverlappingRounds(t *testing.T) {
	rounds := []router.TimedRound{{Start: 1, Took: 10}, {Start: 2, Took: 3}, {Start: 8, Took: 5}, {Start: 20, Took: 5}}
	if got, want := outside(rounds, 30), time.Duration(1+7+5); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
