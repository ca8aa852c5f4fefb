package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/localsolr"
)

const elevator = `
<searchComponent name="elevator" class="solr.QueryElevationComponent"><str name="queryFieldType">text_general</str><str name="config-file">elevate.xml</str></searchComponent>
<requestHandler name="/promoted" class="solr.SearchHandler">
  <lst name="defaults"><str name="df">body_t</str></lst><arr name="last-components"><str>elevator</str></arr>
</requestHandler>`

// createCatalogue makes a collection that is routed by brand, one of whose shards
// is empty, and the same as NAME_one in one core.
func createCatalogue(t *testing.T, name string) {
	t.Helper()
	must(t, cloud.UploadConfigset(t.Context(), name, localsolr.Additions{
		Config: localsolr.ExactStats + elevator,
		Files:  map[string]string{"elevate.xml": `<elevate><query text="Squid"><doc id="7"/><doc id="11" exclude="true"/></query></elevate>`},
	}))
	createWith(t, name, name, "router.name=implicit&shards=a,b,c,empty&router.field=shelf_s")
	createOracle(t, name+"_one", name)
	r := rand.New(rand.NewPCG(13, 14))
	docs := numbered(1, 600)
	for _, d := range docs {
		brand := r.IntN(len(awkward))
		d["brand_s"], d["shelf_s"] = awkward[brand], string(rune('a'+min(brand%5, 2)))
		d["body_t"] = strings.Repeat(words[brand%len(words)]+" ", r.IntN(3)) + pick(r, words...) + " " + pick(r, words...) + " Äpfel"
		if r.IntN(4) > 0 {
			d["k_s"] = pick(r, awkward...)
		}
	}
	index(t, name, docs)
	index(t, name+"_one", docs)
}

func TestComponents(t *testing.T) {
	createCatalogue(t, "catalogue")
	gateway, taps := tappedGateway(t, uncached+"collections: {catalogue: {routed_together: [brand_s]}}")
	ours, oracle := gateway.URL+"/solr/catalogue", cloud.Nodes[0].URL+"/catalogue_one"
	same := func(t *testing.T, path string) {
		t.Helper()
		for _, pass := range allPasses {
			for _, format := range allFormats {
				get(t, ours+path+pass+format).exact().equals(get(t, oracle+path+pass+format))
			}
		}
	}
	const scored = "/select?q=body_t:(shark fish crab)&sort=score desc,id asc&fl=id,score"

	t.Run("a cursor can be handed to and fro", func(t *testing.T) { checkCursors(t, ours, oracle) })

	t.Run("a deep page asks for little more than it takes", func(t *testing.T) {
		for order, most := range map[string]int{"id asc": 1000, "shelf_s asc,id asc": 1300} {
			path := "/select?q=*:*&fl=id,n_i&start=390&sort=" + order
			taps.intercept(nil)
			get(t, ours+path).exact().equals(get(t, oracle+path))
			asked := 0
			taps.count(func(call tapped) bool {
				rows, _ := strconv.Atoi(call.params.Get("rows"))
				asked += rows
				return false
			})
			if asked > most {
				t.Errorf("%s: the shards were asked for %d hits, where Solr asks for 1600", order, asked)
			}
		}
	})

	t.Run("collapse and expand", func(t *testing.T) {
		same(t, scored+"&fq={!collapse field=brand_s sort='score desc,id asc'}&fq=n_i:[50 TO *]&expand=true&expand.sort=score desc,id asc&rows=4&start=1&hl=true&hl.fl=body_t")
		same(t, "/select?q=*:*&sort=id asc&fq={!collapse field=shelf_s max=n_i}&expand=true&expand.sort=n_i desc&expand.rows=2&expand.fq=k_s:*&fl=id,k_s&facet=true&facet.field=k_s")
		same(t, "/select?q=id:(1 2 3)&sort=id asc&fl=id&expand=true&expand.field=brand_s&expand.sort=id asc&expand.q=*:*")
		same(t, "/select?q=body_t:(shark fish crab)&sort=id asc&fl=id&fq={!type=$t field=brand_s sort='score desc,id asc'}&t=collapse&expand=true&expand.sort=id asc")
		same(t, scored+"&fq={!collapse field=brand_s sort=$sort}&expand=true&expand.sort=score desc,id asc")
		same(t, "/select?q=*:*&sort=id asc&fl=id&fq={!collapse field=brand_s sort=$sort}&fq={!collapse field=shelf_s sort=$sort cost=200}&expand=true&expand.sort=id desc")
		same(t, "/select?sort=id asc&fl=id&q={!join from=brand_s to=brand_s}id:7&fq={!graph from=shelf_s to=shelf_s}id:7")
		same(t, scored+"&fq={!tag=c}{!collapse field=brand_s sort=$sort}&expand=true&expand.sort=id asc&facet=true&facet.pivot={!ex=c}k_s,shelf_s")
		same(t, "/select?q=id:none&sort=id asc&fl=id,f:abs(n_i)&fq={!collapse field=brand_s}&expand=true")
		for _, split := range []string{"&fq={!collapse field=k_s}", "&fq={!collapse field=brand_s nullPolicy=collapse}", "&expand=true&expand.field=k_s"} {
			get(t, ours+scored+split).native().marked("counts")
		}
		get(t, gate.URL+"/solr/catalogue"+scored+"&fq={!collapse field=brand_s}").native().marked("counts")
		get(t, ours+"/select?q=*:*&fq={!collapse field=brand_s max=n_i}&expand=true&expand.rows=1&shards=a&fl=id,n_i&distrib.singlePass=false").exact().says(`"n_i"`).says(`"expanded"`)
	})

	t.Run("explanations give the global scores", func(t *testing.T) {
		withoutDocID := regexp.MustCompile(` in \d+\)`)
		path := scored + "&debugQuery=true&fq=n_i:*"
		want := get(t, oracle+path)
		eachPass(t, func(t *testing.T, pass string) {
			got := get(t, ours+path+pass).exact().has("debug.filter_queries", `["n_i:*"]`)
			for _, id := range want.values("id") {
				if a, b := fmt.Sprint(got.at("debug", "explain", id)), fmt.Sprint(want.at("debug", "explain", id)); withoutDocID.ReplaceAllString(a, "") != withoutDocID.ReplaceAllString(b, "") {
					t.Errorf("%s is explained as %s\nwant %s", id, a, b)
				}
			}
			if _, isTimed := got.at("debug", "timing", "process", "query", "time").(float64); !isTimed {
				t.Errorf("no timing: %v", got.at("debug", "timing"))
			}
		})
	})

	t.Run("the elevator", func(t *testing.T) {
		same(t, "/promoted?q=shark&sort=score desc,id asc&fl=id,score,k_s")
		same(t, "/promoted?q=squid&sort=id asc&fl=id&rows=100")
		for _, rule := range []string{"q=squid", "q=shark&elevateIds=7", "q=squid&sort=id asc&forceElevation=true"} {
			if got := get(t, ours+"/promoted?"+rule).delegated("elevation").values("id"); got[0] != "7" {
				t.Errorf("%s: the first is %s", rule, got[0])
			}
		}
	})

	t.Run("with a shard down or out of time", func(t *testing.T) {
		path := scored + "&fq={!collapse field=brand_s sort='id asc'}&expand=true&expand.sort=id asc&hl=true&hl.fl=body_t&cursorMark=*&debug=query&omitHeader=true" +
			"&facet=true&facet.pivot=k_s,brand_s&facet.limit=1&facet.overrequest.count=0&facet.range=n_i&facet.range.start=0&facet.range.end=600&facet.range.gap=200" +
			"&facet.interval=n_i&facet.interval.set=[0,99]&distrib.statsCache=false&shards.tolerant=true"
		want := get(t, ours+path+"&shards=b,c,empty").native()
		for name, fault := range map[string]func(tapped) bool{"hang-up": func(call tapped) bool { hangUp(call); return true }, "stall": stall} {
			taps.intercept(func(call tapped) bool { return call.isFor("a") && fault(call) })
			t.Log(name)
			get(t, ours+path+"&timeAllowed=2000").native().marked("scores, counts, facets").equals(want)
		}
		taps.intercept(nil)
		get(t, ours+strings.Replace(path, "omitHeader=true", "timeAllowed=0", 1)).native().has("responseHeader.partialResults", "true")
	})
}

func checkCursors(t *testing.T, ours, oracle string) {
	for _, order := range []string{"score desc,id asc", "k_s desc,n_i asc,id desc", "shelf_s asc,id asc"} {
		path, seen := "/select?q=*:* body_t:(shark fish)&fl=id,score&rows=130&sort="+order+"&cursorMark=", 0
		for mark, last := "*", ""; mark != last; {
			got := get(t, ours+path+mark).exact()
			got.equals(get(t, oracle+path+mark))
			got.lists(strings.Join(get(t, cloud.Nodes[0].URL+"/catalogue"+path+mark).values("id"), " "))
			mark, last, seen = got.at("nextCursorMark").(string), mark, seen+len(got.values("id"))
		}
		if seen != 600 {
			t.Errorf("%s: the walk met %d documents", order, seen)
		}
	}
	for _, bad := range []string{"sort=id asc&cursorMark=nonsense", "sort=n_i asc&cursorMark=*"} {
		want := get(t, oracle+"/select?q=*:*&"+bad)
		get(t, ours+"/select?q=*:*&"+bad).is(want.status).has("error.msg", strconv.Quote(want.at("error", "msg").(string)))
	}
}

func TestAQueryWithNeighboursInsideIsMarked(t *testing.T) {
	get(t, gate.URL+"/solr/things/select?q=*:*&fq={!knn f=vector topK=3}[0.2,0.5,0.1]").native().marked("counts")
}

func TestWhatEachShardDoesForItselfIsMarked(t *testing.T) {
	for params, words := range map[string]string{
		"q=*:*&fq={!query v=$c}&c={!collapse field=k_s sort='id asc'}":                                 "counts",
		"q={!type=$t f=vector topK=3}[0.2,0.5,0.1]&t=knn":                                              "counts",
		"q={!knn f=vector topK=3 preFilter=$fq}[0.2,0.5,0.1]&fq=on_b:true":                             "counts",
		"q={!knn f=vector topK=3 tag=q}[0.2,0.5,0.1]&facet=true&facet.field={!ex=q}on_b":               "counts, facets",
		"q={!knn f=vector topK=3}[0.2,0.5,0.1]&expand=true&expand.field=_root_&expand.sort=seq_i desc": "counts",
	} {
		t.Log(params)
		get(t, gate.URL+"/solr/things/select?rows=0&fl=id&"+params).native().marked(words)
	}
}

func TestRealTimeGet(t *testing.T) {
	for _, params := range []string{
		"id=t1!001", "id=none", "id=t2!002&id=t1!001&ids=none,t3!003,t2!002&fl=k_s,key:id,f:sum(n_i,1)", "ids=none", "ids=t0!000-a,t0!000&fl=id,parts,[child]",
		"ids=t1!001,t2!002,t3!003,t4!004&fq=seq_i:[3 TO *]&fl=id", "id=t1!001&_route_=t1!&fl=seq_i",
	} {
		for _, format := range allFormats {
			path := "/get?" + params + "&fl=id,at_dt,tags_ss" + format
			get(t, gate.URL+"/solr/things"+path).exact().equals(get(t, cloud.Nodes[0].URL+"/things_one"+path))
		}
	}

	createI2(t, "fetched", []doc{{"id": "1", "v_s": "old", "n_i": 2}}, []doc{{"id": "3"}})
	post(t, cloud.Nodes[0].URL+"/fetched/update?_route_=s2", "application/json", `[{"id":"1","v_s":"new","n_i":1}]`).is(http.StatusOK)
	get(t, gate.URL+"/solr/fetched/get?id=3").exact().has("doc.id", `"3"`)
	get(t, gate.URL+"/solr/fetched/get?id=1&fl=v_s").exact().has("doc", `{"v_s":"new"}`)
	get(t, gate.URL+"/solr/fetched/get?id=1&fq=v_s:old").exact().has("doc", "null")

	gateway, taps := tappedGateway(t, "dedup: {newest_by: n_i}")
	get(t, gateway.URL+"/solr/fetched/get?id=1&fl=v_s").exact().has("doc", `{"v_s":"old"}`)
	taps.intercept(func(call tapped) bool {
		if strings.Contains(call.URL.Path, "_s2_") && strings.HasSuffix(call.URL.Path, "/get") {
			hangUp(call)
		}
		return false
	})
	get(t, gateway.URL+"/solr/fetched/get?id=3").is(http.StatusServiceUnavailable)

	t.Log("a route spares the other shards, and hides a stale copy as in a search")
	get(t, gateway.URL+"/solr/fetched/get?id=1&_route_=s1").exact().has("doc.v_s", `"old"`)
	index(t, "fetched", doc{})
	taps.intercept(nil)
	for _, only := range []string{"_route_=", "shards="} {
		get(t, gate.URL+"/solr/fetched/get?id=1&"+only+"s1").exact().has("doc", "null")
		get(t, gate.URL+"/solr/fetched/get?id=1&fq=v_s:old&"+only+"s1").exact().has("doc", "null")
		get(t, gate.URL+"/solr/fetched/get?ids=1,3&"+only+"s2").exact().lists("1 3")
		get(t, gateway.URL+"/solr/fetched/get?ids=1,3&"+only+"s2").exact().lists("3")
		get(t, gateway.URL+"/solr/fetched/get?ids=1,3&"+only+"s1").exact().lists("1")
	}

	t.Log("another collection's document of that id is no copy")
	indexOn(t, "fetched", "s1", []doc{{"id": "4"}})
	createI2(t, "unrelated", []doc{{"id": "5"}}, []doc{{"id": "4"}})
	eventually(t, "both are known", func() bool { return get(t, gate.URL+"/solr/fetched,unrelated/select?q=*:*").isNative() })
	get(t, gate.URL+"/solr/fetched,unrelated/get?ids=1,4&_route_=s1").exact().lists("4")
}
