package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// Each change is made on Solr itself, after the gateway has remembered the
// query's statistics.
func TestEveryChangeToAnIndexIsNoticed(t *testing.T) {
	t.Run("by Luke", func(t *testing.T) { checkEveryChangeIsNoticed(t, "/admin/metrics") })
	if cloud.Major() == 9 {
		t.Run("by metrics", func(t *testing.T) { checkEveryChangeIsNoticed(t, "/admin/luke") })
	}
}

func checkEveryChangeIsNoticed(t *testing.T, refusedProbe string) {
	refuse := func(call tapped) bool {
		refused := strings.HasSuffix(call.URL.Path, refusedProbe)
		if refused {
			call.reply.WriteHeader(http.StatusForbidden)
		}
		return refused
	}
	upload := func(synonyms string) {
		must(t, cloud.UploadConfigset(t.Context(), "fresh&overwrite=true", localsolr.Additions{
			Config: localsolr.ExactStats, Files: map[string]string{"synonyms.txt": synonyms},
		}))
	}
	upload("")
	createSharks(t, "fresh", "fresh")
	gateway, taps := tappedGateway(t, "")
	taps.intercept(refuse)
	path := gateway.URL + "/solr/fresh" + sharkQuery
	isRemembered := func(docFreq, docCount float64) {
		t.Helper()
		get(t, path).exact().scoresAs(docFreq, docCount)
		taps.intercept(refuse)
		get(t, path).exact().scoresAs(docFreq, docCount)
		if n := taps.count(tapped.isStatistics); n > 0 {
			t.Errorf("a repeated query made %d requests for statistics", n)
		}
	}
	update := func(params string, body any) {
		t.Helper()
		_, err := cloud.Nodes[0].Call(t.Context(), "/fresh/update?_route_=s2&"+params, body)
		must(t, err)
	}
	indexVersion := func() any {
		node, core := coreOf(t, "fresh", "s2")
		return get(t, node.URL+"/"+core+"/admin/luke?numTerms=0&show=index").at("index", "version")
	}
	isRemembered(10, 20)
	firstVersion := indexVersion()

	t.Log("a collection made again, whose versions are the old ones")
	collectionsAPI(t, "DELETE&name=fresh")
	must(t, cloud.CreateCollection(t.Context(), "fresh", "fresh", "router.name=implicit&shards=s1,s2"))
	indexOn(t, "fresh", "s1", sharks("a", 1))
	indexOn(t, "fresh", "s2", sharks("b", 1))
	t.Logf("version %v, then %v", firstVersion, indexVersion())
	isRemembered(2, 20)

	t.Log("commits")
	update("softCommit=true", fish("c", 10))
	isRemembered(2, 30)
	update("commit=true&openSearcher=false", fish("d", 10))
	isRemembered(2, 30)
	update("commit=true", doc{})
	isRemembered(2, 40)

	t.Log("a reload that changes the query's terms and not the index")
	upload("shark,fish")
	collectionsAPI(t, "RELOAD&name=fresh")
	time.Sleep(time.Second) // Start times are followed in the background.
	isRemembered(38, 40)

	t.Log("a reload through the gateway, which shows at once")
	upload("")
	get(t, gateway.URL+"/solr/admin/collections?action=RELOAD&name=fresh").is(200)
	isRemembered(2, 40)
}
