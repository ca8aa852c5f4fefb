package e2e

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// sharks returns ten documents, so many of them about sharks and the rest fish.
func sharks(prefix string, count int) (docs []doc) {
	for n := range 10 {
		docs = append(docs, doc{"id": prefix + strconv.Itoa(n), "t_t": map[bool]string{true: "shark", false: "fish"}[n < count]})
	}
	return docs
}

func fish(prefix string, count int) (docs []doc) {
	for n := range count {
		docs = append(docs, doc{"id": prefix + strconv.Itoa(n), "t_t": "fish"})
	}
	return docs
}

func createSharks(t *testing.T, name, configset string) {
	t.Helper()
	createWith(t, name, configset, "router.name=implicit&shards=s1,s2")
	indexOn(t, name, "s1", sharks("a", 1))
	indexOn(t, name, "s2", sharks("b", 9))
}

// scores insists that the hits have just those scores, and all of them.
func (r response) scores(want ...string) response {
	r.t.Helper()
	if got := slices.Compact(r.values("score")); !slices.Equal(got, want) {
		r.t.Errorf("%s: scores %v, want %v", r.url, got, want)
	}
	return r
}

// scoresAs takes the statistics by which BM25 must have scored every hit, each a
// document of one word.
func (r response) scoresAs(docFreq, docCount float64) {
	r.t.Helper()
	want := math.Log(1+(docCount-docFreq+0.5)/(docFreq+0.5)) / 2.2
	scores := slices.Compact(r.values("score"))
	if got, _ := strconv.ParseFloat(strings.Join(scores, " "), 64); math.Abs(got-want) > 1e-6 {
		r.t.Errorf("%s: scores %v, want %.7f", r.url, scores, want)
	}
}

func (c tapped) isStatistics() bool { return c.params.Get("shards.purpose") == "32768" }

func (c tapped) isProbe() bool {
	return strings.HasSuffix(c.URL.Path, "/admin/luke") || strings.HasSuffix(c.URL.Path, "/admin/metrics")
}

const sharkQuery = "/select?q=t_t:shark&fl=id,score&rows=20"

func TestScoresAcrossAnAlias(t *testing.T) {
	for name, count := range map[string]int{"reef1": 1, "reef2": 9} {
		createWith(t, name, "exact", "numShards=1")
		index(t, name, sharks(name, count))
	}
	collectionsAPI(t, "CREATEALIAS&name=reefs&collections=reef1,reef2")
	defer collectionsAPI(t, "DELETEALIAS&name=reefs")
	// Solr's aggregator goes first, and leaves its own scores in the shards' caches.
	get(t, cloud.Nodes[0].URL+"/reefs"+sharkQuery).is(200)
	eachPass(t, func(t *testing.T, pass string) {
		get(t, gate.URL+"/solr/reefs"+sharkQuery+pass).exact().has("response.numFound", "10").scores("0.31506687")
		get(t, gate.URL+"/solr/reef1"+sharkQuery+pass).exact().scores("0.90565")
	})
}

func TestScoresOfSubsetsAndAfterACommit(t *testing.T) {
	createSharks(t, "sharks", "exact")
	path := gate.URL + "/solr/sharks" + sharkQuery
	get(t, cloud.Nodes[0].URL+"/sharks"+sharkQuery).scores("0.31506687")
	eachPass(t, func(t *testing.T, pass string) {
		get(t, path+pass).exact().scores("0.31506687")
		get(t, path+pass+"&shards=s1").exact().scores("0.90565")
		get(t, path+pass+"&minExactCount=1&rows=1").exact().scores("0.31506687").has("response.numFound", "10")
		get(t, path+pass+"&distrib.statsCache=false").native().marked("scores").scores("0.90565", "0.06663794")
	})
	indexOn(t, "sharks", "s2", fish("c", 100))
	get(t, path).exact().has("response.numFound", "10").scores("1.1110978")
}

func TestStatisticsAreAskedForOnlyWhenUnknown(t *testing.T) {
	createSharks(t, "shares", "exact")
	gateway, taps := tappedGateway(t, "")
	path := gateway.URL + "/solr/shares/select?"
	asks := func(params string, header ...string) (shards []string) {
		t.Helper()
		taps.intercept(nil)
		get(t, path+params, header...).native()
		for _, shard := range []string{"s1", "s2"} {
			for range taps.count(func(c tapped) bool { return c.isStatistics() && c.isFor(shard) }) {
				shards = append(shards, shard)
			}
		}
		return shards
	}
	for _, step := range []struct{ params, want string }{
		{"q=t_t:shark", "s1 s2"},
		{"q=t_t:shark", ""},
		{"q=t_t:shark&start=3&rows=2&fq=id:b*&fl=id,score&sort=score desc,id asc&wt=xml&_=123", ""},
		{"q=t_t:fish&shards=s1", ""},
		{"q=t_t:fish&sort=id asc", ""},
		{"q=t_t:fish&rows=0", ""},
		{"q=t_t:fish&sort=abs(n_i) asc&fq={!frange l=0}abs(n_i)&fl=id,sum(n_i,1)", ""},
		{"q=t_t:fish&distrib.statsCache=false", ""},
		{"q=*:*&fl=score", ""},
		{"defType=dismax&q.alt=*:*", ""},
		{"q=t_t:shark~1", "s1 s1 s2 s2"},
		{"q=t_t:shark~1", ""},
		// This parser is not on the list of those whose work may be remembered.
		{"q={!complexphrase}t_t:shark", "s1 s2"},
		{"q={!complexphrase}t_t:shark", "s1 s2"},
	} {
		if got := strings.Join(asks(step.params), " "); got != step.want {
			t.Errorf("%s asked %q for statistics, want %q", step.params, got, step.want)
		}
	}
	if got := asks("q=t_t:shark", as("somebody")...); len(got) != 2 {
		t.Errorf("another caller shared an entry: it asked only %v", got)
	}
	indexOn(t, "shares", "s2", fish("c", 100))
	if got := asks("q=t_t:shark"); !slices.Equal(got, []string{"s2"}) {
		t.Errorf("after a commit on s2 it asked %v", got)
	}

	t.Run("searches that wait together share probes", func(t *testing.T) {
		taps.intercept(func(call tapped) bool {
			if call.isProbe() {
				time.Sleep(200 * time.Millisecond)
			}
			return false
		})
		var searches sync.WaitGroup
		for range 16 {
			searches.Go(func() { get(t, gateway.URL+"/solr/shares"+sharkQuery).exact().scores("1.1110978") })
		}
		searches.Wait()
		if probes, rounds := taps.count(tapped.isProbe), taps.count(tapped.isStatistics); probes > 12 || rounds > 0 {
			t.Errorf("16 searches of two shards made %d probes and %d requests for statistics", probes, rounds)
		}
	})

	t.Run("without probes nothing is remembered", func(t *testing.T) {
		taps.intercept(func(call tapped) bool {
			if call.isProbe() {
				call.reply.WriteHeader(403)
			}
			return call.isProbe()
		})
		indexOn(t, "shares", "s1", sharks("d", 10))
		for range 2 {
			get(t, gateway.URL+"/solr/shares"+sharkQuery).exact().scoresAs(20, 130)
		}
		if rounds := taps.count(tapped.isStatistics); rounds != 4 {
			t.Errorf("%d requests for statistics, want two for each search", rounds)
		}
	})
}

func TestStalenessCanBeTradedForProbes(t *testing.T) {
	createWith(t, "lax", "exact", "numShards=2")
	index(t, "lax", sharks("a", 3))
	for settings, next := range map[string]string{"stats: {max_staleness: 1h}": "&start=1", "stats: {max_staleness: 1h}\ncache: {max_staleness: 1h}": ""} {
		gateway, taps := tappedGateway(t, settings)
		get(t, gateway.URL+"/solr/lax"+sharkQuery).exact()
		taps.intercept(nil)
		get(t, gateway.URL+"/solr/lax"+sharkQuery+next).exact()
		if n := taps.count(func(c tapped) bool { return c.isProbe() || c.isStatistics() }); n > 0 {
			t.Errorf("%s: %d probes and requests for statistics", settings, n)
		}
	}
}

func TestOtherStatsCachesAreMarkedAndLogged(t *testing.T) {
	must(t, cloud.UploadConfigset(t.Context(), "lru", localsolr.Additions{Config: `<statsCache class="org.apache.solr.search.stats.LRUStatsCache"/>`}))
	createSharks(t, "lru", "lru")
	createSharks(t, "local", "plain")
	gateway, taps := tappedGateway(t, "")
	for range 3 {
		get(t, gateway.URL+"/solr/lru"+sharkQuery).delegated("global-statistics").marked("scores").has("response.numFound", "10")
		get(t, gateway.URL+"/solr/local"+sharkQuery).native().marked("scores").equals(get(t, cloud.Nodes[0].URL+"/local"+sharkQuery))
	}
	get(t, gateway.URL+"/solr/lru/select?q=t_t:shark&sort=id asc").exact()
	get(t, gateway.URL+"/solr/lru"+sharkQuery+"&shards=s1").native().marked("scores")
	for params, want := range map[string]string{
		"q=t_t:shark" + grouped:                                      "scores",
		"q=*:*" + grouped:                                            "",
		"q=t_t:shark&sort=id asc&terms=true&terms.fl=id":             "",
		"q=t_t:shark&sort=id asc&group.sort=score desc" + grouped:    "scores",
		"q=*:*&rq={!rerank reRankQuery=t_t:shark}":                   "scores",
		"q=*:*&terms=true&terms.fl=id&fl=id,v:query($x)&x=t_t:shark": "scores",
		"q=*:*&terms=true&terms.fl=id&fl=id,v:docfreq(t_t,shark)":    "scores",
	} {
		if got := get(t, gateway.URL+"/solr/local/select?"+params).is(200).marked(want); got.isNative() {
			t.Errorf("%s is not delegated", params)
		}
	}
	get(t, gateway.URL+"/api/collections/local"+sharkQuery).is(200).marked("scores")
	if n := taps.count(func(c tapped) bool { return c.isStatistics() || c.params.Has("solr.stats.term") }); n > 0 {
		t.Errorf("%d requests about statistics went to shards that cannot take them", n)
	}
	if n := strings.Count(gateway.Output(), "doctor --fix"); n != 2 {
		t.Errorf("the cure is logged %d times, want once for each collection:\n%s", n, gateway.Output())
	}
}

func TestStatisticsWithAShardInTrouble(t *testing.T) {
	createSharks(t, "troubled", "exact")
	gateway, taps := tappedGateway(t, "")
	path := gateway.URL + "/solr/troubled" + sharkQuery
	get(t, path+"&fq=nosuchfield:1").is(400).says("undefined field")
	get(t, gateway.URL+"/solr/troubled/select?q=t_t:(").is(400).says("Cannot parse")

	taps.intercept(func(call tapped) bool {
		if call.isFor("s1") {
			hangUp(call)
		}
		return false
	})
	get(t, path+"&x=1").is(503)
	// s1 was to print the query, so s2 must.
	get(t, path+"&x=2&shards.tolerant=true").native().marked("scores, counts").scores("0.06663794")

	taps.intercept(func(call tapped) bool {
		if strings.Contains(call.URL.Path, "_s1_") {
			select {
			case <-t.Context().Done():
			case <-time.After(10 * time.Second):
			}
		}
		return false
	})
	began := time.Now()
	get(t, path+"&shards.tolerant=true&timeAllowed=1000").native().has("responseHeader.partialResults", "true").has("response.numFound", "9")
	if took := time.Since(began); took > 8*time.Second {
		t.Errorf("a stalled shard held the answer up for %v", took)
	}
}

const scoredSynonyms = "tv,telly,television\ncoast,shore\nnyc,new york\nbig wave,breaker\n"

// vocabulary has near spellings, synonyms, and marks that the statistics' format
// and the printed query must not trip over.
var vocabulary = strings.Fields(`shark fish whale sharp share shore coast tv telly television nyc new york big wave breaker
	reef reefs tide ride crab carb squid pearl a_b café 日本`)

var oddKeys = []string{"a b", "x_y!z", "a,b", "(p)", `"q"`, "Synonym(t_t:tv", "50%+", "r~1", "ord(x)"}

// scoredDocs draws from a part of the vocabulary, so that shards differ and many
// lack a given word.
func scoredDocs(r *rand.Rand, first, count int) (docs []doc) {
	local := slices.Clone(vocabulary)
	r.Shuffle(len(local), func(i, j int) { local[i], local[j] = local[j], local[i] })
	text := func(most int) string {
		var picked []string
		for range 1 + r.IntN(most) {
			picked = append(picked, local[min(r.IntN(11), r.IntN(11))])
		}
		return strings.Join(picked, " ")
	}
	hasTitles := r.IntN(3) > 0
	for n := first; n < first+count; n++ {
		d := doc{"id": strconv.Itoa(n), "t_t": text(14), "d_dfr": text(8), "n_i": r.IntN(9), "k_s": pick(r, oddKeys[:1+r.IntN(len(oddKeys))]...)}
		if n < len(oddKeys) {
			d["k_s"] = oddKeys[n] // One that is nowhere may be taken for syntax, and marked.
		}
		if hasTitles && r.IntN(3) > 0 {
			d["title_t"] = text(3)
		}
		docs = append(docs, d)
	}
	return docs
}

// scoredQuery returns parameters, and whether the form is always curable.
func scoredQuery(r *rand.Rand) (params string, curable bool) {
	word := func() string { return pick(r, vocabulary...) }
	// plain words have no synonym of one word.
	plain := func() string {
		return pick(r, "shark", "fish", "whale", "reef", "tide", "crab", "squid", "pearl", "a_b", "café", "nyc", "breaker")
	}
	key := func() string { return "k_s:" + strconv.Quote(pick(r, oddKeys...)) }
	edismax := "defType=" + pick(r, "edismax", "dismax") + "&qf=title_t^2.5 t_t&tie=0.1&mm=1"
	sub := "&x=t_t:" + plain() + " title_t:" + word() + " " + key()
	forms := []string{
		"q=t_t:" + word(),
		"q=+t_t:" + word() + " title_t:" + word() + "^3 -t_t:" + plain(),
		"q=" + key() + " " + key() + " t_t:" + word(),
		`q=t_t:"` + plain() + " " + plain() + `"~9 title_t:"` + plain() + " " + plain() + `"~2`,
		"q=t_t:" + pick(r, "shark", "reef", "crab", "tide", "telly", "shere") + pick(r, "~1", "~2") + " title_t:" + word(),
		"q=t_t:sha* title_t:" + word() + " n_i:[2 TO 5]",
		edismax + "&q=" + word() + " " + word() + "&bq=" + key() + "&bf=n_i",
		edismax + "&q=" + plain() + " " + plain() + " " + plain() + "&pf=t_t^4&pf2=title_t&ps=3",
		"defType=edismax&qf=t_t&q=" + plain() + "&boost=sum(1,query($x))" + sub,
		"q={!boost b=query($x,1)}title_t:" + plain() + "&x=t_t:" + word(),
		"q={!func}product(n_i,query($x))" + sub,
		"q=*:*&fl=id,score,v:query($x)" + sub,
		"q=*:*&fq={!frange l=0.4}query($x)" + sub,
		"q={!frange l=0.4}query($x)" + sub,
		"q=+t_t:" + word() + " +{!join from=id to=id v=$y}&y=n_i:[1 TO 7]",
		"q={!bool should=$a should=$b filter='n_i:[1 TO 8]'}&a=t_t:" + word() + "&b={!edismax qf=title_t}" + word(),
	}
	// In these one term may need two frequencies, or a phrase may have alternatives.
	doubtful := []string{
		edismax + "&q=" + word() + " " + word() + "&pf=t_t&ps=5",
		`q=t_t:"` + word() + " " + word() + `"~9`,
		"q=t_t:" + word() + "~1 t_t:" + word() + "~2 t_t:" + word(),
		"defType=edismax&qf=t_t^1.3 title_t^0.7&tie=0.1&q=" + pick(r, "crab", "shark", "tide") + "~1^1.9 " + word(),
		"q=t_t:tv t_t:coast _query_:{!term f=t_t v=" + pick(r, "tv", "telly", "shore") + "}",
	}
	if r.IntN(5) == 0 {
		return pick(r, doubtful...), false
	}
	return pick(r, forms...), true
}

// ranked returns each hit's fields by id.
func (r response) ranked() map[string]string {
	r.t.Helper()
	byID := map[string]string{}
	docs, _ := r.at("response", "docs").([]any)
	for _, d := range docs {
		fields, _ := d.(doc)
		byID[fmt.Sprint(fields["id"])] = fmt.Sprint(fields)
	}
	return byID
}

func createScored(t *testing.T, name, schema string) {
	t.Helper()
	must(t, cloud.UploadConfigset(t.Context(), name, localsolr.Additions{
		Config: localsolr.ExactStats, Schema: schema, Files: map[string]string{"synonyms.txt": scoredSynonyms},
	}))
	createWith(t, name, name, "router.name=implicit&shards=s1,s2,s3,s4")
	createOracle(t, name+"_one", name)
}

func TestRandomScoresEqualOneCore(t *testing.T) {
	createScored(t, "scored", `<dynamicField name="*_dfr" type="ignored"/>`)
	r := rand.New(rand.NewPCG(11, 12))
	var asked []string
	curable := map[string]bool{}
	var compared, marked, withHits int
	for commit := range 9 {
		// s4 stays empty at first.
		docs := scoredDocs(r, commit*100, 10+r.IntN(20))
		indexOn(t, "scored", "s"+strconv.Itoa(1+commit%(3+commit/6)), docs)
		index(t, "scored_one", docs)
		for n := range 50 {
			// Some were remembered before the commit.
			params, isCurable := scoredQuery(r)
			if n%3 == 0 && commit > 0 {
				params = pick(r, asked...)
				isCurable = curable[params]
			}
			asked, curable[params] = append(asked, params), isCurable
			query := "/select?" + params + "&fl=id,score&rows=500" + pick(r, allPasses...)
			got, want := get(t, gate.URL+"/solr/scored"+query).native(), get(t, cloud.Nodes[0].URL+"/scored_one"+query).is(200)
			if got.marks() != "" && !isCurable {
				marked++
				continue
			}
			if compared++; want.numFound() > 0 {
				withHits++
			}
			if !maps.Equal(got.marked("").ranked(), want.ranked()) || !slices.Equal(got.values("score"), want.values("score")) {
				t.Errorf("after commit %d, %s:\n%.300s\nwant\n%.300s", commit, params, fmt.Sprint(got.ranked()), fmt.Sprint(want.ranked()))
			}
		}
	}
	t.Logf("%d answers compared, %d with hits; %d marked inexact", compared, withHits, marked)
	if withHits < 300 || marked == 0 {
		t.Error("that covers too little")
	}

	eachPass(t, func(t *testing.T, pass string) {
		same := func(params string) {
			t.Helper()
			query := "/select?" + params + pass
			get(t, gate.URL+"/solr/scored"+query).exact().equals(get(t, cloud.Nodes[0].URL+"/scored_one"+query))
		}
		same("q=*:*&sort=query($x) desc,id asc&x=t_t:tv title_t:fish&fl=id,v:query($x)&rows=30")
		same("q=*:*&sort={!lucene v=$x} desc,id asc&x=t_t:\"shark fish\"~9&fl=id")
		explain := "/select?q=t_t:shark&sort=id asc&rows=1&fl=[explain style=nl]" + pass
		got, want := get(t, gate.URL+"/solr/scored"+explain).exact().leaves(), get(t, cloud.Nodes[0].URL+"/scored_one"+explain).leaves()
		if at := "response|docs|0|[explain]|value"; got[at] == "" || got[at] != want[at] {
			t.Errorf("the explanation gives %q, want %q", got[at], want[at])
		}
	})

	for params, want := range map[string]string{
		"q={!func}docfreq(t_t,shark)":                                     "scores",
		"q={!boost b=scale(n_i,1,2)}t_t:shark":                            "scores",
		"q=*:*&sort=rord(k_s) asc":                                        "scores",
		"q=*:*&fl=id,ttf(t_t,shark)":                                      "scores",
		"q=*:*&fq={!frange u=2}ord(k_s)":                                  "scores, counts",
		"q={!mlt_content qf=t_t mintf=1 mindf=1}shark fish":               "scores",
		`q={!complexphrase}t_t:"sha* fish"~5`:                             "scores",
		"q={!boost b=query($x)}t_t:fish&x=t_t:shark~1":                    "scores",
		"q={!join from=k_s to=k_s score=max}t_t:shark":                    "scores, counts",
		"q=*:*&fq={!bool filter=$r}&r={!frange l=1}query($x)&x=t_t:shark": "scores, counts",
	} {
		get(t, gate.URL+"/solr/scored/select?"+params).native().marked(want)
	}
}

// Such a similarity reads total frequencies, which synonyms and fuzzy terms add up.
func TestScoresUnderAnotherSimilarity(t *testing.T) {
	createScored(t, "dfr", `<dynamicField name="*_dfr" type="dfr"/><fieldType name="dfr" class="solr.TextField">
		<analyzer type="index"><tokenizer name="whitespace"/></analyzer>
		<analyzer type="query"><tokenizer name="whitespace"/><filter name="synonymGraph" synonyms="synonyms.txt"/></analyzer>
		<similarity class="solr.DFRSimilarityFactory"><str name="basicModel">I(F)</str><str name="afterEffect">B</str><str name="normalization">H2</str></similarity>
		</fieldType>`)
	r := rand.New(rand.NewPCG(13, 14))
	for shard := range 4 {
		docs := scoredDocs(r, shard*100, 25)
		indexOn(t, "dfr", "s"+strconv.Itoa(shard+1), docs)
		index(t, "dfr_one", docs)
	}
	for _, q := range []string{"tv", "coast fish", "shark~2", `"shark fish"~9 nyc`} {
		query := "/select?df=d_dfr&fl=id,score&sort=score desc,id asc&rows=100&q=" + q
		got := get(t, gate.URL+"/solr/dfr"+query).exact()
		if got.equals(get(t, cloud.Nodes[0].URL+"/dfr_one"+query)); got.numFound() == 0 {
			t.Errorf("%s has no hits", q)
		}
	}
}

func TestAFuzzyTermWithTooManyExpansionsIsMarked(t *testing.T) {
	createWith(t, "blurred", "exact", "numShards=2")
	var docs []doc
	for n := range 60 {
		docs = append(docs, doc{"id": strconv.Itoa(n), "t_t": fmt.Sprintf("word%02d", n)})
	}
	index(t, "blurred", docs)
	get(t, gate.URL+"/solr/blurred/select?q=t_t:word00~1").exact().has("response.numFound", "15")
	get(t, gate.URL+"/solr/blurred/select?q=t_t:word00~2").native().marked("scores, counts").has("response.numFoundExact", "false")
}
