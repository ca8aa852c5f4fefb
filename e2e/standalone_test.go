package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// startOwnSolr runs one more node, for a test that cannot share the cluster.
func startOwnSolr(t *testing.T, standalone bool) *localsolr.Cluster {
	t.Helper()
	own, err := cloud.Start(t.Context(), localsolr.ClusterOptions{Nodes: 1, Standalone: standalone, JavaOptions: func(int) string { return quickJava }})
	must(t, err)
	t.Cleanup(func() { must(t, own.Stop()) })
	return own
}

func TestAStaticListOfShards(t *testing.T) {
	own := startOwnSolr(t, true)
	node := own.Nodes[0]
	createCore := func(core, config string, docs []doc) {
		files, err := own.Configset(localsolr.Additions{Config: config})
		must(t, err)
		must(t, os.CopyFS(filepath.Join(node.Home, core, "conf"), files))
		_, err = node.Call(t.Context(), "/admin/cores?action=CREATE&name="+core, nil)
		must(t, err)
		if docs != nil {
			must(t, own.Index(t.Context(), core, docs))
		}
	}
	for core, docs := range map[string][]doc{"a1": numbered(1, 2), "a2": numbered(1, 2), "b1": numbered(3, 5), "n1": nil, "n2": nil} {
		createCore(core, "", docs)
	}
	gateway := serve(t, fmt.Sprintf("static:\n  books: {a: [%s/a1, %[1]s/a2], b: [%[1]s/b1]}\n  notes: {all: [%[1]s/n1, %[1]s/n2]}\n", node.URL))
	solr := gateway.URL + "/solr"
	const all = "/select?q=*:*&sort=id asc"

	eachPass(t, func(t *testing.T, pass string) {
		get(t, solr+"/books"+all+pass).exact().lists("1 2 3 4 5").has("responseHeader.zkConnected", "null")
		get(t, solr+"/books"+all+"&shards=b"+pass).exact().lists("3 4 5")
		get(t, solr+"/b1"+all+"&collection=notes"+pass).exact().lists("3 4 5")
		listed := "/a1" + all + "&fl=id,n_i&shards=" + node.URL + "/a1|" + node.URL + "/a2," + node.URL + "/b1" + pass
		get(t, solr+listed).exact().equals(get(t, node.URL+listed))
	})

	t.Run("a delegated read covers every shard", func(t *testing.T) {
		get(t, solr+"/books"+all+grouped).delegated("group").lists("1 2 3 4 5")
		post(t, solr+"/books"+all, "application/x-www-form-urlencoded", "shards=a"+grouped).delegated("group").lists("1 2")
		get(t, solr+"/books/get?ids=4").lists("4")
		post(t, solr+"/books/get", formType, "ids=4").lists("4")
		post(t, solr+"/books"+all, formType+"; charset=ISO-8859-1", "shards=a").is(http.StatusBadRequest).says("UTF-8")
		get(t, solr+"/books"+all+"&shards=a,c").is(http.StatusBadRequest).says("a shard that does not exist")
		get(t, solr+"/books/schema/uniquekey").has("uniqueKey", `"id"`)
	})

	t.Run("a write goes to a shard's first core, or is refused", func(t *testing.T) {
		for n := range 5 {
			post(t, solr+"/notes/update?commit=true", "application/json", fmt.Sprintf(`[{"id":"%d"}]`, n)).is(http.StatusOK)
		}
		get(t, node.URL+"/n1"+all).lists("0 1 2 3 4")
		post(t, solr+"/books/update", "application/json", `[{"id":"9"}]`).is(http.StatusBadRequest).says("to each core itself")
		post(t, solr+"/b1/update?commit=true&collection=notes", "application/json", `[{"id":"6"}]`).is(http.StatusOK)
		get(t, solr+"/books"+all).exact().lists("1 2 3 4 5 6")
	})

	t.Run("a parameter set is followed", func(t *testing.T) {
		for rows := range 2 {
			for _, core := range []string{"a1", "a2", "b1"} {
				_, err := node.Call(t.Context(), "/"+core+"/config/params", doc{"set": doc{"few": doc{"rows": rows + 1}}})
				must(t, err)
			}
			eventually(t, "it applies", func() bool { return len(get(t, solr+"/books"+all+"&useParams=few").values("id")) == rows+1 })
		}
	})

	t.Run("scores and counts are one index's", func(t *testing.T) {
		createCore("e1", localsolr.ExactStats, sharks("a", 1))
		createCore("e2", localsolr.ExactStats, sharks("b", 9))
		createCore("local", "", sharks("c", 9))
		solr := serve(t, fmt.Sprintf("static:\n  exact: {a: [%s/e1], b: [%[1]s/e2]}\n  mixed: {a: [%[1]s/e1], b: [%[1]s/local]}\n", node.URL)).URL + "/solr"
		get(t, solr+"/exact"+sharkQuery).exact().scores("0.31506687")
		// The gateway reads the config of one core only.
		get(t, solr+"/mixed"+sharkQuery).native().marked("scores")
		must(t, own.Index(t.Context(), "e2", fish("a", 3)))
		get(t, solr+"/exact/select?q=*:*&rows=0").exact().has("response.numFound", "20")
		get(t, solr+"/exact"+sharkQuery).exact().has("response.numFound", "9")
	})

	t.Run("cores that go missing", func(t *testing.T) {
		for _, core := range []string{"a1", "b1"} {
			get(t, gateway.URL+"/health?collection=books").is(http.StatusOK)
			get(t, solr+"/books"+all).exact().lists("1 2 3 4 5 6")
			_, err := node.Call(t.Context(), "/admin/cores?action=UNLOAD&core="+core, nil)
			must(t, err)
		}
		get(t, solr+"/books"+all).is(http.StatusServiceUnavailable)
		get(t, solr+"/books"+all+"&shards.tolerant=true").native().lists("1 2").has("responseHeader.partialResults", "true")
		eventually(t, "/health fails", func() bool {
			return get(t, gateway.URL+"/health?collection=books").status == http.StatusServiceUnavailable
		})
	})
}
