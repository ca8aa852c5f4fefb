package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/solrgate/solrgate/internal/localsolr"
)

func (c tapped) isRefinement() bool { return c.params.Get("shards.purpose") == "32" }

// valued returns a document for each time that each value is to occur in c_s.
func valued(idPrefix string, times int, values ...string) (docs []doc) {
	for range times {
		for _, value := range values {
			d := doc{"id": fmt.Sprintf("%s%05d", idPrefix, len(docs)), "c_s": value}
			if value == "" {
				d["c_s"] = doc{"set": ""} // The configset drops a plain blank.
			}
			docs = append(docs, d)
		}
	}
	return docs
}

func series(prefix string, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("%s%04d", prefix, i)
	}
	return values
}

func TestGeneratedFacetsEqualOneCore(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	texts := strings.Fields("id k_s k_sfirst tags_ss odd-name_s name_t_sort key_uuid raw_json_s")
	fields := slices.Concat(texts, strings.Fields("body_t on_b size_enum n_i nums_is n_l x_f x_d x_trie at_dt"))
	var covered tally
	for range 500 {
		path := "things/select?facet=true&sort=id asc&rows=1&fl=id,k_s&facet.query={!ex=n}on_b:true&q=" + pick(r, "*:*", "body_t:"+pick(r, words...)) +
			pick(r, "", "&fq={!tag=n}n_i:[0 TO *]") + pick(r, "", "&facet.overrequest.count=0&facet.overrequest.ratio=1", "&facet.overrequest.count=1")
		for i := range 1 + r.IntN(3) {
			field, local := pick(r, fields...), pick(r, "", "ex=n")
			// With fcs, one core breaks some ties of text in another order. With enum, a prefix must be a whole UUID.
			method := pick(r, "fc", "fcs", "enum")
			if field == "key_uuid" || method == "fcs" && slices.Contains([]string{"k_s", "k_sfirst", "name_t_sort"}, field) {
				method = "fc"
			}
			options := []string{
				"limit=" + pick(r, "-1", "0", "1", "2", "3", "5", "20"), "offset=" + pick(r, "1", "4", "30"), "sort=" + pick(r, "count", "index"),
				"mincount=" + pick(r, "0", "1", "2", "7", "20"), "missing=true", "zeros=false", "method=" + method,
			}
			if slices.Contains(texts, field) {
				options = append(options, pick(r, "prefix="+pick(r, "a", "t1", "Z"), "contains="+pick(r, "P", "1"), "matches=.*[e7]", "excludeTerms=apple,reef"),
					"contains.ignoreCase=true")
			}
			for n, option := range options {
				switch place := r.IntN(6); {
				case place == 0 || n == 0 && place < 4:
					local += " facet." + option
				case place == 1:
					path += "&f." + field + ".facet." + option
				case place == 2 && n < 6 && i == 0:
					path += "&facet." + option
				}
			}
			path += "&facet.field={!" + local + pick(r, "", fmt.Sprint(" key=k", i)) + "}" + field
		}
		if r.IntN(5) == 0 {
			path += "&facet.field={!facet.exists=true facet.method=enum f.kind_s.facet.mincount=" + pick(r, "0", "1") + "}kind_s"
			path += "&facet.field={!facet.exists=true facet.limit=9 f.title_t.facet.mincount=" + pick(r, "0", "1") + " facet.prefix=s}title_t"
		}
		covered.compare(t, scripted{oracle: "one-core", path: path}, []string{pick(r, allPasses...)}, []string{pick(r, allFormats...)})
	}
	covered.check(t)
}

func TestFacetsThatSolrsAggregatorGetsWrong(t *testing.T) {
	const first = "/solr/facets/select?q=*:*&sort=id asc&fl=id,c_s&facet=true&facet.mincount=1&facet.overrequest.count=10"
	createWith(t, "facets", "things", "router.name=implicit&shards=s1,s2,empty")
	gateway, taps := tappedGateway(t, uncached)
	path := gateway.URL + first
	fill := func(t *testing.T, s1, s2 []doc) {
		t.Helper()
		index(t, "facets", doc{"delete": doc{"query": "*:*"}})
		indexOn(t, "facets", "s1", s1)
		indexOn(t, "facets", "s2", s2)
		taps.intercept(nil)
	}
	refinements := func(t *testing.T, want int) {
		t.Helper()
		if got := taps.count(tapped.isRefinement); got != want {
			t.Errorf("%d further requests for facets, want %d", got, want)
		}
		taps.intercept(nil)
	}

	t.Run("a local mincount", func(t *testing.T) {
		fill(t, valued("a", 1, "a"), valued("b", 1, "b"))
		get(t, path+"&fq=c_s:a&facet.field={!key=k facet.mincount=1}c_s&facet.field={!key=z facet.mincount=0}c_s").exact().
			has("facet_counts.facet_fields", `{"k":["a",1],"z":["a",1,"b",0]}`)
		refinements(t, 0)
	})

	t.Run("a winner that no shard lists", func(t *testing.T) {
		fill(t, append(valued("a", 3, series("a", 30)...), valued("aw", 2, "w")...), append(valued("b", 3, series("b", 30)...), valued("bw", 2, "w")...))
		eachPass(t, func(t *testing.T, pass string) {
			get(t, path+"&facet.field=c_s&facet.limit=3"+pass).exact().has("facet_counts.facet_fields.c_s", `["w",4,"a0000",3,"a0001",3]`)
			refinements(t, 2)
		})
		get(t, path+"&facet.field=c_s&facet.limit=3&facet.sort=index").exact().has("facet_counts.facet_fields.c_s", `["a0000",3,"a0001",3,"a0002",3]`)
		refinements(t, 0)
		get(t, path+"&facet.field={!facet.mincount=4}c_s&facet.limit=3&facet.sort=index").exact().has("facet_counts.facet_fields.c_s", `["w",4]`)
		get(t, path+"&facet.field=c_s&facet.limit=3&facet.exists=true").exact().has("facet_counts.facet_fields.c_s", `["a0000",1,"a0001",1,"a0002",1]`)
	})

	t.Run("values stay text in refinement", func(t *testing.T) {
		values := []string{"", " lead", `"q'`, "$ref", "${from}", `\${x}`, `\n`, "a,b", `end\`, "trail ", "{!x}", "日本\n"}
		fill(t, valued("a", 9, values...), append(valued("b", 1, values...), valued("c", 2, series("z", 40)...)...))
		var want []any
		for _, value := range values {
			want = append(want, value, 10.0)
		}
		// The shards of the second handler expand macros.
		for _, handler := range []string{"select", "pinned"} {
			got := get(t, strings.Replace(path, "select", handler, 1)+"&facet.field=c_s&facet.limit=12").exact().at("facet_counts", "facet_fields", "c_s")
			if list, _ := got.([]any); !slices.Equal(list, want) {
				t.Errorf("%s: got %#v", handler, got)
			}
			refinements(t, 1)
		}
	})

	t.Run("an id on two shards counts once, or the reply says so", func(t *testing.T) {
		fill(t, valued("a", 1, "x"), valued("a", 1, "x"))
		reply := get(t, path+"&facet.field=c_s").native()
		if counts, _ := reply.at("facet_counts", "facet_fields", "c_s").([]any); !slices.Equal(counts, []any{"x", 1.0}) {
			reply.native().marked("facets")
		}
	})
}

func TestFacetsOfManyValues(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	skew := rand.NewZipf(r, 1.1, 20, 3000)
	var shards [2][]doc
	for n := range 12000 {
		// Each shard has favourites of its own.
		value := int(skew.Uint64()+uint64(n%2)*40) % 3000
		shards[n%2] = append(shards[n%2], doc{"id": fmt.Sprint(n), "c_s": fmt.Sprint("v", value), "c_i": -value, "c_t_sort": fmt.Sprint("Value ", value)})
	}
	createI2(t, "skewed", shards[0], shards[1])
	create(t, "skewed_one", "numShards=1")
	index(t, "skewed_one", slices.Concat(shards[:]...))
	const query = "/select?q=*:*&rows=0&omitHeader=true&sort=id asc&facet=true"

	for _, options := range []string{"limit=1", "limit=10", "limit=100", "limit=50&facet.offset=400", "sort=index&facet.mincount=25", "limit=-1&facet.mincount=9"} {
		path := query + "&facet.field=c_s&facet.field=c_i&facet.field=c_t_sort&facet." + options
		get(t, gate.URL+"/solr/skewed"+path).exact().equals(get(t, cloud.Nodes[0].URL+"/skewed_one"+path))
	}

	// Any of the ids that neither shard lists could be on both.
	path := query + "&facet.field=id&facet.limit=3"
	want := get(t, cloud.Nodes[0].URL+"/skewed_one"+path)
	get(t, gate.URL+"/solr/skewed"+path).native().marked("facets").equals(want)
	get(t, gate.URL+"/solr/skewed"+path+"&facet.overrequest.count=2000").exact().equals(want)
}

func TestFacetsWhenShardsFail(t *testing.T) {
	// The count of x on s2 takes a second request.
	createI2(t, "faulty", valued("a", 9, "x"), append(valued("b", 1, "x"), valued("c", 2, series("y", 20)...)...))
	gateway, taps := tappedGateway(t, uncached)
	path := gateway.URL + "/solr/faulty/select?q=*:*&sort=id desc&rows=1&distrib.singlePass=false&facet=true&facet.field=c_s&facet.limit=1&facet.overrequest.count=10&facet.query=*:*"
	counts := func(reply response, x, all int) {
		t.Helper()
		reply.has("facet_counts.facet_fields.c_s", fmt.Sprintf(`["x",%d]`, x)).has("facet_counts.facet_queries", fmt.Sprintf(`{"*:*":%d}`, all))
	}
	counts(get(t, path).exact(), 10, 50)
	if n := taps.count(func(call tapped) bool { return call.isFieldsPhase() && call.params.Has("facet") }); n > 0 {
		t.Errorf("%d requests for fields asked for facets too", n)
	}

	phases := map[string]func(tapped) bool{"first": tapped.isShardRequest, "refinement": tapped.isRefinement, "fields": tapped.isFieldsPhase}
	taps.failEachPhase(t, path, phases, func(reply response) { counts(reply.marked("counts, facets").lists("a00008"), 9, 9) })

	t.Log("s2 stalls in refinement")
	taps.intercept(func(call tapped) bool {
		if call.isRefinement() {
			<-call.Context().Done()
		}
		return call.isRefinement()
	})
	counts(get(t, path+"&shards.tolerant=true&timeAllowed=2000").native().marked("counts, facets"), 9, 9)

	t.Log("s2 runs out of time in refinement, and then all do at once")
	taps.giveNoTime(tapped.isRefinement)
	counts(get(t, path).native().marked("counts, facets").has("responseHeader.partialResults", "true"), 9, 50)
	get(t, path+"&partialResults=false").native().has("responseHeader.partialResults", `"omitted"`).has("facet_counts", "null")
	get(t, path+"&timeAllowed=0").native().marked("counts, facets").has("facet_counts.facet_queries", `{"*:*":0}`)

	t.Log("a commit between the phases has s2 counted afresh")
	var once sync.Once
	taps.intercept(func(call tapped) bool {
		if call.isFieldsPhase() {
			once.Do(func() { indexOn(t, "faulty", "s2", []doc{{"id": "c00039", "c_s": "x"}}) })
		}
		return false
	})
	counts(get(t, path).exact(), 11, 50)
}

func TestFacetsThatAreSolrsToAnswer(t *testing.T) {
	const query = "/select?q=*:*&rows=0&facet=true"
	get(t, gate.URL+"/solr/things"+query+"&facet.query=no_such_field:x").is(http.StatusBadRequest).has("error.msg", `"undefined field no_such_field"`)
	get(t, gate.URL+"/solr/things"+query+"&facet.field=n_i&facet.prefix=1").is(http.StatusBadRequest).says("not supported on numeric types")
	get(t, gate.URL+"/solr/things"+query+"&facet.field=no_such_field").delegated("facet.field").is(http.StatusBadRequest)
	for _, field := range []string{"k_de", "where_p", "price_money", "blob_bin", "vector"} {
		get(t, gate.URL+"/solr/things"+query+"&facet.field="+field).delegated("facet.field")
	}
	get(t, gate.URL+"/solr/things/pinned?q=*:*&facet.field=odd-name_s").delegated("invariants")

	gateway, taps := tappedGateway(t, uncached)
	taps.intercept(func(call tapped) bool {
		isForEnums := strings.HasSuffix(call.URL.Path, "/admin/file")
		if isForEnums {
			call.reply.WriteHeader(http.StatusForbidden)
		}
		return isForEnums
	})
	get(t, gateway.URL+"/solr/things"+query+"&facet.field=k_s").exact()
	get(t, gateway.URL+"/solr/things"+query+"&facet.field=size_enum").delegated("facet.field").is(http.StatusOK)

	must(t, cloud.UploadConfigset(t.Context(), "retyped", localsolr.Additions{Schema: `<field name="c_s" type="pint"/>`}))
	createWith(t, "retyped", "retyped", "numShards=1")
	get(t, gate.URL+"/solr/half1,retyped"+query+"&facet.field=k_s").exact()
	get(t, gate.URL+"/solr/half1,retyped"+query+"&facet.field=c_s").delegated("collections-differ")
}

func TestGeneratedPivotsAndRangesEqualOneCore(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	fields := strings.Fields("k_s tags_ss raw_json_s title_t on_b size_enum n_i nums_is x_f x_d at_dt")
	var covered tally
	for range 300 {
		path := "things/select?facet=true&sort=id asc&rows=1&fl=id&q=" + pick(r, "*:*", "body_t:"+pick(r, words...)) + pick(r, "", "&fq={!tag=n}n_i:[0 TO *]") +
			pick(r, "", "&facet.overrequest.count=0&facet.overrequest.ratio=1") + "&facet.limit=" + pick(r, "1", "2", "4")
		var levels []string
		local := pick(r, "", "ex=n")
		for _, i := range r.Perm(len(fields))[:1+r.IntN(3)] {
			levels = append(levels, fields[i])
			for _, option := range []string{"limit=" + pick(r, "0", "3", "6"), "offset=2", "sort=index", "pivot.mincount=" + pick(r, "0", "2", "5"), "missing=true"} {
				switch r.IntN(9) {
				case 0:
					local += " facet." + option
				case 1:
					path += "&f." + fields[i] + ".facet." + option
				}
			}
		}
		path += "&facet.pivot={!" + local + "}" + strings.Join(levels, ",")
		path += fmt.Sprintf("&facet.range={!%s}n_i&facet.range.start=%d&facet.range.end=%d&facet.range.gap=%d",
			pick(r, "", "ex=n", "facet.mincount=9", "facet.range.other=all", "facet.range.include=edge"), -r.IntN(30), r.IntN(30), 1+r.IntN(9))
		covered.compare(t, scripted{oracle: "one-core", path: path}, []string{pick(r, allPasses...)}, []string{pick(r, allFormats...)})
	}
	covered.check(t)
}
