package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// library is a collection of three shards with a tenant on each, beside one core
// with the same documents, and a gateway whose requests are counted.
type library struct {
	t         *testing.T
	url, name string
	taps      *taps
}

const librarySchema = `
<fieldType name="pairs" class="solr.TextField"><analyzer>
  <tokenizer name="whitespace"/><filter name="shingle" outputUnigrams="false"/>
</analyzer></fieldType>
<field name="pairs" type="pairs"/>
<fieldType name="filed" class="solr.ExternalFileField" keyField="id" defVal="1"/>
<field name="filed" type="filed"/>`

const libraryConfig = `
<searchComponent name="elevator" class="solr.QueryElevationComponent"><str name="config-file">elevate.xml</str></searchComponent>
<requestHandler name="/promoted" class="solr.SearchHandler"><arr name="last-components"><str>elevator</str></arr></requestHandler>`

var libraryWords = strings.Fields("running runs sharks shark the tv telly reef tide crab whales pearl")

func newLibrary(t *testing.T, name string) *library {
	schema := librarySchema
	if cloud.Major() > 9 {
		schema, _, _ = strings.Cut(schema, `<fieldType name="filed"`) // Solr 10 has no such type.
	}
	must(t, cloud.UploadConfigset(t.Context(), name, localsolr.Additions{
		Config: localsolr.ExactStats + libraryConfig, Schema: schema, Files: map[string]string{"synonyms.txt": "tv,telly", "elevate.xml": "<elevate/>"},
	}))
	createWith(t, name, name, "router.name=implicit&shards=s1,s2,s3")
	createOracle(t, name+"_one", name)
	gateway, taps := tappedGateway(t, "")
	l := &library{t, gateway.URL + "/solr/" + name + "/select?", name, taps}
	r := rand.New(rand.NewPCG(6, 1))
	for s := 1; s <= 3; s++ {
		var docs []doc
		for n := range 30 {
			words := make([]string, 2+r.IntN(6))
			for i := range words {
				words[i] = libraryWords[min(s-1+r.IntN(len(libraryWords)), len(libraryWords)-1)]
			}
			text := strings.Join(words, " ")
			docs = append(docs, doc{
				"id": fmt.Sprintf("%d-%02d", s, n), "tenant_s": "t" + strconv.Itoa(s), "c_s": fmt.Sprint("c", s+n%3), "n_i": n,
				"t_t": text, "e_txt_en": text, "pairs": text, "k_s": strings.Join(words[:1+n%2], " "),
			})
		}
		l.add("s"+strconv.Itoa(s), docs...)
	}
	return l
}

func (l *library) add(shard string, docs ...doc) {
	l.t.Helper()
	indexOn(l.t, l.name, shard, docs)
	index(l.t, l.name+"_one", docs)
}

const ranked10 = "&fl=id,score,t_t&sort=score desc,id asc&distrib.singlePass=false"

// search insists on one core's answer, and leaves its requests to be counted.
func (l *library) search(params string) response {
	l.t.Helper()
	time.Sleep(5 * time.Millisecond) // The caches take an entry a moment after it is offered.
	l.taps.intercept(nil)
	got := get(l.t, l.url+params).exact()
	got.equals(get(l.t, cloud.Nodes[0].URL+"/"+l.name+"_one/select?"+params))
	return got
}

// asked lists the shards that got such a request, once for each.
func (l *library) asked(want string, kind func(tapped) bool) {
	l.t.Helper()
	var shards []string
	for _, shard := range []string{"s1", "s2", "s3"} {
		for range l.taps.count(func(c tapped) bool { return c.isFor(shard) && kind(c) }) {
			shards = append(shards, shard)
		}
	}
	if got := strings.Join(shards, " "); got != want {
		l.t.Errorf("it asked %q, want %q", got, want)
	}
}

func (c tapped) isRanking() bool {
	purpose, _ := strconv.Atoi(c.params.Get("shards.purpose"))
	return purpose&4 != 0
}

func TestCaches(t *testing.T) {
	shared := newLibrary(t, "library")
	for _, part := range []struct {
		name  string
		check func(*library)
	}{
		{"a new query of known words", checkKnownWords},
		{"guessed terms score as one core's", checkGuesses},
		{"vocabularies", checkVocabularies},
		{"documents", checkDocuments},
		{"a tenant's filter", checkTenants},
		{"a shard without the query's words", checkAbsentWords},
		{"documents for several searches at once", checkConvoys},
		{"long texts", checkLongTexts},
		{"repeats", checkRepeats},
		{"the same search under way", checkCollapsing},
		{"what may change by itself", checkVolatile},
		{"errors and partial answers", checkFailuresAreForgotten},
	} {
		t.Run(part.name, func(t *testing.T) {
			l := *shared
			l.t = t
			part.check(&l)
		})
	}
}

func checkKnownWords(l *library) {
	const query = "defType=edismax&qf=t_t^2 e_txt_en&pf=t_t&bq=c_s:c2^3&boost=sum(1,n_i)" + ranked10 + "&q="
	l.search(query + "Running sharks")
	l.search(query + "whales nowhere")
	l.search(query + "sharks whales nowhere Running")
	l.asked("", tapped.isStatistics)
	l.asked("s1 s2 s3", tapped.isRanking)

	l.add("s2", doc{"id": "known", "t_t": "nowhere", "tenant_s": "t2"})
	l.search(query + "nowhere sharks")
	l.asked("s2", tapped.isStatistics)
}

// Each form has a way to make the terms of two words differ from those of each alone.
func checkGuesses(l *library) {
	r := rand.New(rand.NewPCG(6, 2))
	for _, form := range []string{
		"defType=edismax&qf=t_t e_txt_en^3&pf=e_txt_en&mm=1", "defType=edismax&qf=e_txt_en k_s^9", "defType=edismax&qf=e_txt_en&pf=pairs",
		"defType=edismax&qf=pairs", "df=k_s", "df=e_txt_en", "defType=edismax&qf=t_t&bq=-t_t:reef", "defType=dismax&qf=e_txt_en&pf=k_s",
	} {
		for n := range 24 {
			words := []string{pick(r, libraryWords...), pick(r, "", "", "-") + pick(r, libraryWords...), pick(r, libraryWords...)}
			q := strings.Join(words[:1+min(n/6, 2)], " ")
			if n%5 == 4 && !strings.Contains(form, "t_t") {
				q = `"` + q + `"`
			}
			l.search(form + ranked10 + "&q=" + q)
		}
	}
}

func checkVocabularies(l *library) {
	const query = "defType=edismax&qf=t_t k_s" + ranked10 + "&q="
	eventually(l.t, "a new word needs no round", func() bool {
		l.search(query + "crab new" + strconv.FormatInt(time.Now().UnixNano(), 36))
		return l.taps.count(tapped.isStatistics) == 0
	})
	for _, word := range libraryWords {
		l.search(query + strings.ToUpper(word[:1]) + word[1:])
		l.asked("", tapped.isStatistics)
	}
	l.add("s1", doc{"id": "worded", "t_t": "neologism"})
	l.search(query + "neologism").says("worded")
	l.asked("s1", tapped.isStatistics)
}

func checkDocuments(l *library) {
	const page = "&fl=id,n_i,v_s,x:k_s&sort=id asc&rows=5&distrib.singlePass=false"
	l.add("s1", doc{"id": "0", "n_i": 1, "tenant_s": "t1", "kids": []doc{{"id": "0-kid", "v_s": "old"}}})
	l.search("q=*:*" + page)
	l.search("q=id:[* TO 2]" + page)
	l.asked("", tapped.isFieldsPhase)

	l.t.Log("other fields, and other callers")
	l.search("q=*:*&fl=id,c_s&sort=id asc&rows=5&distrib.singlePass=false")
	l.asked("s1", tapped.isFieldsPhase)
	l.taps.intercept(nil)
	get(l.t, l.url+"q=*:*"+page, as("somebody")...).exact()
	l.asked("s1", tapped.isFieldsPhase)

	l.t.Log("a child that changes with its parent")
	l.add("s1", doc{"id": "0", "n_i": 2, "tenant_s": "t1", "kids": []doc{{"id": "0-kid", "v_s": "new"}}})
	l.search("q=*:*" + page).says("new")
	if n := l.taps.count(func(c tapped) bool { return c.params.Get("ids") == "0,0-kid" }); n != 1 {
		l.t.Error("it did not fetch just the two documents that had changed")
	}
	// Deleted documents would count in the statistics of only one side.
	for _, name := range []string{l.name, l.name + "_one"} {
		_, err := cloud.Nodes[0].Call(l.t.Context(), "/"+name+"/update?optimize=true", doc{})
		must(l.t, err)
	}
}

func checkTenants(l *library) {
	for i, facets := range []string{"", "&facet=true&facet.field=c_s&json.facet={n:'sum(n_i)',c:{type:terms,field:c_s,mincount:0}}"} {
		query := "df=e_txt_en&fq=n_i:[0 TO 25]&fq=tenant_s:t2" + facets + ranked10 + "&q="
		for _, q := range []string{"shark", "reef", "tide", "crab"} {
			l.search(query + q)
		}
		l.asked("s2", tapped.isRanking)
		l.search("q=shark&df=e_txt_en&fq={!tag=t}tenant_s:t2&facet=true&facet.field={!ex=t}tenant_s&rows=" + strconv.Itoa(i+1) + ranked10)
	}
	for _, q := range []string{"shark", "reef", "tide"} {
		l.search("df=e_txt_en&fq=tenant_s:nobody" + ranked10 + "&q=" + q)
	}
	get(l.t, l.url+"fq=tenant_s:nobody&q=nosuchfield:1").is(http.StatusBadRequest)

	promoted := strings.Replace(l.url, "/select", "/promoted", 1) + "fq=id:3-01&q=n_i:[0 TO "
	for n := range 4 {
		get(l.t, promoted+strconv.Itoa(n+2)+"]&excludeIds=3-01").is(http.StatusOK).lists("")
	}
	get(l.t, promoted+"9]").exact().lists("3-01")

	l.add("s3", doc{"id": "moved", "e_txt_en": "pearl pearl pearl", "tenant_s": "t2", "n_i": 1})
	l.search("df=e_txt_en&fq=n_i:[0 TO 25]&fq=tenant_s:t2&q=pearl" + ranked10).says("moved")
}

func checkAbsentWords(l *library) {
	const query = "defType=edismax&qf=t_t k_s" + ranked10 + "&q="
	l.add("s2", doc{"id": "rare", "t_t": "narwhal", "c_s": "c2", "n_i": 3})
	l.search(query + "narwhal").says("rare")
	l.search(query + "narwhal unheard")
	l.asked("s2", tapped.isRanking)
	l.search(query + "unheard")
	l.asked("s1", tapped.isRanking)

	l.t.Log("what matches or counts without a word")
	for _, rest := range []string{
		"-narwhal", "NOT narwhal", "(-narwhal) unheard", "unheard&bq=t_t:narwhal", "unheard&bf=n_i", "narwhal&bq=-t_t:unheard", "narwhal&boost=sum(1,n_i)", "&q.alt=*:*",
		"narwhal&facet=true&facet.field=c_s&facet.range=n_i&facet.range.start=0&facet.range.end=9&facet.range.gap=3&stats=true&stats.field={!min=true count=true}n_i",
		"narwhal&fq={!tag=t}c_s:c9&facet=true&facet.field={!ex=t}c_s", "narwhal&json.facet={c:{type:terms,field:c_s,mincount:0}}",
	} {
		l.search(query + rest)
		l.search(query + rest + "&rows=9")
	}
	for _, q := range []string{"-narwhal", "NOT narwhal", "t_t:-narwhal k_s:unheard", "narwhal OR -unheard"} {
		l.taps.intercept(nil)
		params := "df=t_t" + ranked10 + "&q=" + q
		get(l.t, l.url+params).equals(get(l.t, cloud.Nodes[0].URL+"/"+l.name+"_one/select?"+params))
	}

	l.add("s3", doc{"id": "rarer", "t_t": "narwhal"})
	l.search(query + "narwhal").says("rarer")
	l.search(query + "unheard narwhal")
	l.asked("s2 s3", tapped.isRanking)
}

func checkConvoys(l *library) {
	page := func(n int) string {
		return fmt.Sprintf("q=id:1-%02d&fl=id,n_i,c_s&sort=id asc&distrib.singlePass=false", n)
	}
	isShared := func(c tapped) bool { return strings.Contains(c.params.Get("ids"), ",") }
	// searchTogether has six searches want a document each, the last for another caller.
	searchTogether := func(l *library, first int, sharingFails bool) {
		l.taps.intercept(func(call tapped) bool {
			switch {
			case call.isRanking():
				time.Sleep(300 * time.Millisecond) // Sharing is for fetches that are quick beside this.
			case sharingFails && isShared(call):
				hangUp(call)
			case call.isFieldsPhase():
				time.Sleep(200 * time.Millisecond)
			}
			return false
		})
		var searches sync.WaitGroup
		for n := first; n < first+5; n++ {
			searches.Go(func() {
				get(l.t, l.url+page(n)).exact().equals(get(l.t, cloud.Nodes[0].URL+"/"+l.name+"_one/select?"+page(n)))
			})
		}
		searches.Go(func() { get(l.t, l.url+page(first+5), as("somebody")...).exact() })
		searches.Wait()
		if l.taps.count(func(c tapped) bool { return c.params.Get("ids") == fmt.Sprintf("1-%02d", first+5) }) != 1 {
			l.t.Error("a caller shared a request with others")
		}
	}
	if searchTogether(l, 0, false); l.taps.count(isShared) == 0 {
		l.t.Error("no searches shared a request for documents")
	}
	searchTogether(l, 10, true)

	gateway, taps := tappedGateway(l.t, "timeout: 3500ms")
	hurried := &library{l.t, gateway.URL + "/solr/" + l.name + "/select?", l.name, taps}
	hurried.search(page(29))
	if searchTogether(hurried, 20, false); taps.count(isShared) > 0 {
		l.t.Error("a search that was short of time waited for others")
	}
}

func checkLongTexts(l *library) {
	const params = "q=id:long&fl=id,long_s,n_i&sort=id asc&distrib.singlePass=false&wt="
	l.add("s1", doc{"id": "long", "n_i": 99, "long_s": strings.Repeat("a \"line\" <é>\\\n", 200)})
	for _, step := range []struct{ format, asked string }{{"json", "s1"}, {"json", ""}, {"xml", "s1"}, {"javabin", ""}, {"json&rows=3", ""}} {
		l.search(params + step.format)
		l.asked(step.asked, tapped.isFieldsPhase)
	}
}

func checkRepeats(l *library) {
	const scored, sorted = "q=t_t:reef&facet=true&facet.field=c_s" + ranked10, "q=t_t:tide&facet=true&facet.field=c_s&sort=id desc&fl=id,c_s"
	for _, params := range []string{scored, sorted} {
		l.search(params)
		for _, format := range []string{"", "", "", "&wt=xml", "&wt=javabin"} {
			l.search(params + format).planned("cached")
			l.asked("", tapped.isShardRequest)
		}
	}
	l.add("s3", doc{"id": "repeated", "t_t": "reef tide", "c_s": "new"})
	l.search(sorted).says("repeated")
	l.asked("s3", tapped.isRanking)
	l.search(scored)
	l.asked("s1 s2 s3", tapped.isRanking)
	l.asked("s3", func(c tapped) bool { return c.params.Has("facet.field") })
	l.search(scored).planned("cached")
	get(l.t, l.url+scored, as("somebody")...).planned("two-phase")
}

func checkCollapsing(l *library) {
	l.search("q=t_t:crab" + ranked10)
	l.taps.intercept(func(call tapped) bool {
		if call.isRanking() {
			time.Sleep(300 * time.Millisecond)
		}
		return false
	})
	var searches sync.WaitGroup
	for range 12 {
		searches.Go(func() { get(l.t, l.url+"q=t_t:crab&rows=7").exact() })
	}
	searches.Wait()
	l.asked("s1 s2 s3", tapped.isRanking)

	l.t.Log("one that starts after a commit does not share an answer from before it")
	answered, release := make(chan struct{}, 3), make(chan struct{})
	l.taps.intercept(func(call tapped) bool {
		if !call.isRanking() {
			return false
		}
		reply := call.pass()
		select {
		case answered <- struct{}{}:
		default:
		}
		<-release
		_, _ = call.reply.Write(reply.Body.Bytes())
		return true
	})
	searches.Go(func() { get(l.t, l.url+"q=id:late*").exact() })
	for range 3 {
		<-answered
	}
	l.add("s1", doc{"id": "late"})
	searches.Go(func() { get(l.t, l.url+"q=id:late*").exact().lists("late") })
	time.Sleep(100 * time.Millisecond)
	close(release)
	searches.Wait()
}

func checkVolatile(l *library) {
	volatile := []string{
		"fq=d_dt:[* TO NOW]", "fl=id,ms()", "fl=id,ms( )", "sort=random_1 asc", "fl=id,s:[subquery]&s.q=*:*", "debug=timing",
		"fq={!join from=id to=id fromIndex=" + l.name + "_one}*:*", "fq={!query v=$x}&x={!mlt qf=t_t}1-01",
		"facet=true&facet.range=d_dt&facet.range.start=NOW-1DAY&facet.range.end=NOW&facet.range.gap=+1DAY",
	}
	if cloud.Major() == 9 {
		volatile = append(volatile, "sort=field(filed) asc")
	}
	for _, params := range volatile {
		for range 3 {
			time.Sleep(5 * time.Millisecond)
			get(l.t, l.url+"q=*:*&shards=s1&rows=1&"+params)
		}
		l.taps.intercept(nil)
		if get(l.t, l.url+"q=*:*&shards=s1&rows=1&"+params); l.taps.count(tapped.isRanking) == 0 {
			l.t.Errorf("%s was answered from memory", params)
		}
	}
	const fixed = "q=*:*&fq=-d_dt:[* TO NOW]&NOW=1700000000000&sort=id asc&fl=id"
	l.search(fixed)
	l.search(fixed).planned("cached")
}

func checkFailuresAreForgotten(l *library) {
	const params = "q=*:*&sort=n_i asc,id asc&fl=id&shards.tolerant=true"
	l.taps.intercept(func(call tapped) bool {
		if call.isFor("s2") {
			hangUp(call)
		}
		return false
	})
	for range 3 {
		get(l.t, l.url+params).native().has("responseHeader.partialResults", "true")
	}
	l.search(params)
	l.asked("s2", tapped.isRanking)
}

func TestCachesThatDoNotPayStopProbing(t *testing.T) {
	createWith(t, "churn", "exact", "numShards=1")
	gateway, taps := tappedGateway(t, "")
	for n := range 120 {
		if n == 90 {
			taps.intercept(nil)
		}
		_, err := cloud.Nodes[0].Call(t.Context(), "/churn/update?softCommit=true", []doc{{"id": strconv.Itoa(n)}})
		must(t, err)
		get(t, gateway.URL+"/solr/churn/select?q=*:*&rows=0").exact().has("response.numFound", strconv.Itoa(n+1))
	}
	if n := taps.count(tapped.isProbe); n > 10 {
		t.Errorf("30 searches that a commit always came before made %d probes", n)
	}
}
