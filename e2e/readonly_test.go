package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/localsolr"
)

func TestAnExpressionThatMayWriteIsSentOnce(t *testing.T) {
	gateway, taps := tappedGateway(t, "")
	isStream := func(call tapped) bool { return strings.HasSuffix(call.URL.Path, "/stream") }
	const writes = "commit(absent, tuple(id=1))"
	for _, test := range []struct {
		contentType, body string
		sent              int
	}{
		{formType, "expr=tuple(id=1)", len(cloud.Nodes)},
		{formType, "expr=" + writes, 1},
		{formType + "; charset=ISO-8859-1", "expr=" + writes, 1},
		{"application/json", `{"params":{"expr":"` + writes + `"}}`, 1},
	} {
		taps.intercept(func(call tapped) bool {
			if isStream(call) {
				hangUp(call)
			}
			return false
		})
		post(t, gateway.URL+"/solr/things/stream", test.contentType, test.body)
		if n := taps.count(isStream); n != test.sent {
			t.Errorf("%s in %s was sent %d times", test.body, test.contentType, n)
		}
	}
}

func TestReadOnly(t *testing.T) {
	must(t, cloud.UploadConfigset(t.Context(), "kept", localsolr.Additions{Config: `<requestHandler name="/similar" class="solr.MoreLikeThisHandler"/>`}))
	createWith(t, "kept", "kept", "numShards=2")
	index(t, "kept", numbered(1, 3))
	gateway, taps := tappedGateway(t, "read_only: true")
	node := cloud.Nodes[0].URL
	const search = "/solr/kept/select?q=*:*&sort=id asc"
	const listing = `search(kept, q="n_i:(1 OR 2) AND (id:*)", fl="id,n_i", sort="id asc", qt="/export")`

	for _, path := range []string{
		search, search + grouped, search + "&qt=standard", search + "&qt=/select", search + "&shards.qt=/query", search + "&spellcheck.build=false",
		search + "&shards=" + node + "/kept", search + "&shards=shard1,shard2", search + "&json.facet={n:'sum(n_i)'}", search + "&fq=${f:*:*}",
		search + "&fq={!edismax qf=id}1 2 3 zkHost", search + "&fl=id,s:[subquery]&s.q=*:*", "/api/c/kept/select?q=*:*",
		search + "&f.stream.facet.limit=3", search + "&ie=UTF-8", search + "&action=show", "/solr/kept/similar?q=id:1&mlt.fl=id&qt=/similar",
		"/solr/kept/get?id=1", "/solr/kept/admin/ping", "/solr/kept/export?q=*:*&fl=id&sort=id asc",
		"/solr/kept/stream?expr=rollup(" + listing + `, over="id", sum(n_i), count(*))`,
	} {
		if got := get(t, gateway.URL+path); got.status != http.StatusOK && !strings.HasPrefix(path, "/api") || got.status == http.StatusForbidden || strings.Contains(got.body, "EXCEPTION") {
			t.Errorf("%s: %d %.300s", path, got.status, got.body)
		}
	}
	post(t, gateway.URL+"/solr/kept/select", formType, form("q=*:*&sort=id asc")).exact().lists("1 2 3")
	post(t, gateway.URL+"/solr/kept/query", "application/json", `{query:"*:*", facet:{n:"sum(n_i)"}}`).has("facets.n", "6")
	post(t, gateway.URL+"/solr/kept/stream", formType, form("expr="+listing)).says(`"EOF":true`)

	taps.intercept(nil)
	const mark = "forbidden" // Shows in the taps if a request gets through.
	refused := func(got response) { t.Helper(); got.refusedBy("read_only", http.StatusForbidden) }
	for _, path := range []string{
		"/solr/kept/update", "/solr/kept/update/json/docs", "/solr/kept//update", "/solr//kept/update", "/solr/kept/./update", "/solr/kept/select/../update",
		"/solr/kept/%75pdate", "/solr/kept%2Fupdate", "/solr/kept/update;/select", "/solr/kept/select;/../update", "/solr/kept/select/..%2Fupdate", "/solr/kept/UPDATE",
		"/solr/admin/collections", "/solr/admin/cores", "/solr/admin/info/logging", "/solr/admin/info/key:/admin/cores", "/solr/kept/admin/luke",
		"/solr/kept/config", "/solr/kept/schema", "/solr/kept/replication", "/solr/kept/debug/dump", "/solr/kept/sql", "/solr/kept/tasks/cancel",
		"/api/collections", "/api/c/kept/update", "/v2/c/kept/update", "/solr/____v2/c/kept/update", "/api/c/kept/select/../update",
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			refused(send(t, client, method, gateway.URL+path+"?"+mark+"&commit=true", nil))
		}
	}
	refused(send(t, client, http.MethodPut, gateway.URL+"/solr/kept/select?"+mark, nil))
	refused(get(t, gateway.URL+"/solr/kept/admin/ping?action=disable&"+mark))
	refused(get(t, gateway.URL+"/solr/kept/admin/ping?qt=/update&"+mark))
	refused(get(t, gateway.URL+"/solr/kept/stream?action=start&id=daemon&"+mark))
	refused(get(t, gateway.URL+"/solr/kept/get?getVersions=9&sync="+node+"&"+mark))

	for _, params := range []string{
		"qt=/update", "qt=/select&qt=/update", "shards.qt=/update", "shards.qt=/admin/ping", "qt=${a}${b}&a=/up&b=date", "${n}=/update&n=shards.qt",
		"ie=UTF-16BE&\x00q\x00t=\x00/\x00u", "isShard=true&a=&fq={!xcjf ${a: zkHost=x b=}}",
		"stream.body=<commit/>", "stream.url=" + node, "stream.file=absent", "spellcheck.build=true", "suggest.buildAll=on", "spellcheck.collateParam.qt=/update",
		`json={"params":{"shards.qt":"/update"}}`, `json={"facet":{},"queries":{"qt":"/update"}}`, `json.facet={}&json={"queries":{"qt":"/update"}}`,
		`json={"params":{"q\u0074":"/update"}}`, `json={"params":{"qt":"/update"} oops`,
		"shards=" + node + "/kept/update", "shards=" + node + "/admin/cores?action=RELOAD#", "shards=" + node + "/kept|" + node + "/kept/update",
		"fl=s:[subquery]&s.qt=/update", "fl=s:[subquery]&s.stream.body=x", "fl=s:[subquery]&s.shards=" + node, `fl=s:[subquery]&s.json={"params":{"qt":"/update"}}`,
		"fq={!xcjf collection=kept from=id to=id zkHost=" + cloud.ZooKeeper + "}*:*", "fq={!join method=crossCollection solrUrl = $u}*:*",
		`fq=_query_:"{!xcjf \u007akHost=x}"`, `fq=_query_:"{!xcjf zk\Host=x}"`, "fq={!xcjf ${a}Host=x}&a=zk", `json={"filter":{"xcjf":{"zkHost":"x"}}}`,
	} {
		params += "&" + mark
		refused(get(t, gateway.URL+search+"&"+params))
		refused(post(t, gateway.URL+search, formType, form(params)))
	}
	refused(post(t, gateway.URL+search+"&"+mark, formType+"; charset=UTF-16", "q=x"))
	refused(post(t, gateway.URL+search+"&"+mark, "text/xml", "<commit/>"))
	inParts := func(path, name, value string) response {
		return post(t, gateway.URL+path, "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; "+name+"\r\n\r\n"+value+"\r\n--b--\r\n")
	}
	refused(inParts(search+"&"+mark, `name="shards.qt"; name*=utf-8''x`, "/update"))

	for _, expr := range []string{
		"update(kept, %s)", "commit(kept, %s)", "delete (kept, %s)", "top(n=1, sort=\"id asc\", update(kept, %s))", "daemon(%s, id=d)", "plugin(%s)",
		"upd/**/ate(kept, %s)", `eval(tuple(expr_s="%s"))`, `parallel(kept, %s, workers=1, sort="id asc", zkHost="x")`, `jdbc(connection="x", sql="%s")`,
		`list(%s, search(kept, q=*:*, qt="/update"))`, `list(%s, search(kept, stream.body="x"))`, `list(%s, search(kept, shards="x"))`,
		`list(%s, search(kept, qt=" /update"))`, `list(%s, search(kept, qt="/select,/../update"))`, "list(%s, search(kept, qt\x01=/update))",
		`list(%s, search(kept, path="/update"))`,
	} {
		refused(post(t, gateway.URL+"/solr/kept/stream?"+mark, formType, form("expr="+fmt.Sprintf(expr, listing))))
	}
	refused(get(t, gateway.URL+"/solr/kept/stream?"+mark+"&expr="+listing+"&kept.shards="+node))
	refused(get(t, gateway.URL+"/solr/kept/export?"+mark+"&expr=update(kept, input())"))

	if n := taps.count(func(call tapped) bool { return call.params.Has(mark) }); n > 0 {
		t.Errorf("%d refused requests reached Solr", n)
	}

	t.Run("Solr reads a body as it was checked", func(t *testing.T) {
		const hidden = `{"params":{"x":"&shards.qt=/absent&"}}`
		for body, header := range map[string][]string{
			hidden:                             {"Connection", "User-Agent"},
			strings.Repeat(" ", 9000) + hidden: nil,
			"\x00" + `{"params":{"shards.qt":"/absent"}}`: nil,
			"fq=id:*&fq=n_i:*": nil,
		} {
			header = append([]string{"Content-Type", formType, "User-Agent", "curl/8.0"}, header...)
			send(t, client, http.MethodPost, escaped(gateway.URL+search+grouped), strings.NewReader(body), header...).is(http.StatusOK).lists("1 2 3")
		}
		post(t, gateway.URL+search+grouped+"&fq=-id:1", formType, "fq=-id:2").delegated("group").lists("3")

		inParts(search+grouped+"&parted", `name="fq"`, "-id:2").delegated("group").lists("1 3")
		if taps.count(func(call tapped) bool {
			return call.params.Has("parted") && call.Header.Get("Content-Type") == formType
		}) != 1 {
			t.Error("a multipart body did not reach Solr as a form")
		}
	})
}
