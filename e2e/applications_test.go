package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"mime/multipart"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// application is a search page in the manner of a real one. Its handler is in
// testdata/applications. Each sort ends in the uniqueKey, since ties may differ.
type application struct {
	name string
	// uniqueKey is id if empty.
	uniqueKey string
	// send makes the main search of a collection, given its URL and that of its cores.
	send func(t *testing.T, search string, cores []string) response
	// has are paths at which the reply must have something.
	has []string
}

func byGet(params string) func(*testing.T, string, []string) response {
	return func(t *testing.T, search string, _ []string) response { return get(t, search+"?"+params) }
}

func byForm(params string) func(*testing.T, string, []string) response {
	return func(t *testing.T, search string, _ []string) response { return post(t, search, formType, form(params)) }
}

func byJSON(body string) func(*testing.T, string, []string) response {
	return func(t *testing.T, search string, _ []string) response {
		return post(t, search, "application/json", body)
	}
}

func byMultipart(params string) func(*testing.T, string, []string) response {
	return func(t *testing.T, search string, _ []string) response {
		contentType, body := multipartOf(t, params)
		return post(t, search, contentType, body)
	}
}

func multipartOf(t *testing.T, params string) (contentType, body string) {
	var parts bytes.Buffer
	writer := multipart.NewWriter(&parts)
	for pair := range strings.SplitSeq(params, "&") {
		name, value, _ := strings.Cut(pair, "=")
		must(t, writer.WriteField(name, value))
	}
	must(t, writer.Close())
	return writer.FormDataContentType(), parts.String()
}

var applications = []application{
	{name: "blacklight", has: []string{"facet_counts|facet_pivot|format_s,topic_ss|0", "spellcheck|suggestions|1"}, send: byJSON(`{
		"query": {"bool": {"must": [{"edismax": {"qf": "${all_qf}", "mm": "1", "query": "shark whael"}}]}},
		"params": {"sort": "score desc, year_i desc, id asc", "spellcheck.q": "shark whael", "fq": ["{!term f=topic_ss}reef"], "f.topic_ss.facet.limit": 21,
			"facet.pivot": "format_s,topic_ss", "facet.query": ["year_i:[2000 TO *]", "year_i:[1980 TO *]"], "stats": true, "stats.field": "{!min=true max=true missing=true}year_i"}}`)},
	{name: "drupal", has: []string{"highlighting", "facet_counts|facet_fields|type|0"}, send: byGet(
		`q={!boost b=sqrt(year_i)}(title_t:(+"shark")^8 body_t:(+"shark")^1)&fq={!tag=facet:type}(format_s:"book" format_s:"map")&fq=+kind_s:item&fl=id,score,format_s` +
			`&sort=title_de asc,id asc&distrib=true&timeAllowed=-1&facet=true&facet.field={!key=type ex=facet:type}format_s&facet.field={!key=topics}topic_ss` +
			`&f.format_s.facet.limit=-1&facet.limit=-1&facet.mincount=1&facet.missing=false&facet.sort=count&hl=true&hl.fl=*_t&hl.snippets=3&hl.fragsize=0` +
			`&hl.simple.pre=[HIGHLIGHT]&hl.simple.post=[/HIGHLIGHT]&spellcheck=true&spellcheck.q=shark&spellcheck.dictionary=und&json.nl=flat`)},
	{name: "vufind", has: []string{"highlighting", "spellcheck|suggestions|0"}, send: func(t *testing.T, search string, cores []string) response {
		return get(t, search+`?qt=edismax&q=(_query_:"{!edismax qf='title_t^500 body_t' mm=1}corall wave")&fl=id,title_t,score&sort=score desc,id asc&rows=20&json.nl=arrarr`+
			`&facet=true&facet.limit=30&facet.mincount=1&facet.sort=count&facet.field={!ex=format_filter}format_s&facet.field=topic_ss&facet.field=year_i`+
			`&fq={!tag=format_filter}format_s:("book" OR "score")&hl=true&hl.fl=*&hl.simple.pre={{{{START_HILITE}}}}&hl.simple.post={{{{END_HILITE}}}}`+
			`&spellcheck=true&spellcheck.q=corall wave&spellcheck.dictionary=basicSpell&echoParams=none&shards=`+strings.Join(cores, ","))
	}},
	{name: "dspace", uniqueKey: "search.uniqueid", has: []string{"highlighting", "spellcheck|collations|1"}, send: byMultipart(
		`q=kelp OR pearll&fq=kind_s:item&fq=-format_s:map&fl=search.uniqueid,title_t,score&sort=score desc,search.uniqueid asc&facet=true&facet.mincount=1&facet.offset=0` +
			`&facet.field=topic_ss&f.topic_ss.facet.limit=6&f.topic_ss.facet.sort=count&facet.field=format_s&f.format_s.facet.prefix=b&facet.query=year_i:[1990 TO 1999]` +
			`&hl=true&hl.usePhraseHighlighter=true&hl.fl=body_t&f.body_t.hl.fragsize=250&f.body_t.hl.snippets=2&spellcheck=true&spellcheck.q=kelp pearll&spellcheck.collate=true`)},
	{name: "ckan", has: []string{"facet_counts|facet_fields|format_s|0"}, send: byGet(
		`q=tide&defType=dismax&qf=title_t^4 body_t&tie=0.1&mm=2<-1 5<80%&fl=id score validated_data_dict&fq=+kind_s:item&fq=+year_i:[1960 TO *]&rows=21` +
			`&sort=score desc, year_i desc, id asc&facet=true&facet.limit=50&facet.mincount=1&facet.field=format_s&facet.field=topic_ss&json.nl=flat`)},
	{name: "haystack", has: []string{"highlighting", "spellcheck|collations|1"}, send: byGet(
		`q=(crab AND (sand OR squidd))&fq=kind_s:(item)&fl=* score&sort=score desc,id asc&rows=20&hl=true&hl.fragsize=200&hl.fl=body_t&spellcheck=true&spellcheck.collate=true` +
			`&spellcheck.count=1&facet=on&facet.field=format_s&facet.range=year_i&f.year_i.facet.range.start=1950&f.year_i.facet.range.end=2030&f.year_i.facet.range.gap=10`)},
	{name: "sunspot", has: []string{"highlighting", "stats|stats_fields|year_i|max"}, send: byForm(
		`q=fish reef&defType=edismax&qf=title_t^2 body_t&pf=title_t^3&ps=1&mm=1&fq=kind_s:item&fq={!tag=t1}format_s:book&fl=* score&sort=score desc,id asc&start=30&rows=30` +
			`&facet=true&facet.field={!ex=t1}format_s&f.format_s.facet.mincount=1&facet.query=year_i:[1950 TO 1975]&hl=on&hl.simple.pre=@@@hl@@@&hl.simple.post=@@@endhl@@@` +
			`&stats=true&stats.field={!min=true max=true sum=true count=true}year_i`)},
	{name: "shop", has: []string{"expanded", "facets|stores|buckets|0|items", "response|docs|0|stock"}, send: byJSON(`{
		query: "shark coral", limit: 12, sort: "score desc,id asc", fields: "id,score,title_t,model_s,stock,[child childFilter=store_s:north fl=store_s,count_i]",
		filter: ["{!parent which=kind_s:item}+store_s:north +count_i:[1 TO *]", "{!tag=f}format_s:(book map)", "{!collapse field=model_s sort='year_i desc,id asc'}"],
		params: {expand: true, "expand.rows": 2, "expand.sort": "year_i desc,id asc"},
		facet: {
			formats: {type: terms, field: format_s, domain: {excludeTags: f}, facet: {newest: "max(year_i)", topics: "unique(topic_ss)"}},
			decades: {type: range, field: year_i, start: 1950, end: 2030, gap: 20},
			stores: {type: terms, field: store_s, sort: "units desc", domain: {blockChildren: "kind_s:item"}, facet: {items: "uniqueBlock(_root_)", units: "sum(count_i)"}}}}`)},
}

func (a application) documents() (docs []doc) {
	r := rand.New(rand.NewPCG(15, 16))
	text := func(most int) (text string) {
		for range 1 + r.IntN(most) {
			text += pick(r, words...) + " "
		}
		return text
	}
	for n := range 400 {
		model := fmt.Sprint("m", r.IntN(90))
		id := fmt.Sprint(model, "!", n)
		d := doc{
			cmp.Or(a.uniqueKey, "id"): id, "kind_s": "item", "model_s": model, "title_t": text(3), "body_t": text(9), "title_de": pick(r, awkward...),
			"format_s": pick(r, "book", "book", "map", "score", "Äpfel"), "topic_ss": strings.Fields(text(3)), "year_i": 1950 + r.IntN(75),
			"validated_data_dict": strings.Repeat(id, 500),
		}
		if a.name == "shop" {
			d["stock"] = []doc{{"id": id + "n", "store_s": "north", "count_i": r.IntN(4)}, {"id": id + "s", "store_s": pick(r, "south", "east"), "count_i": r.IntN(9)}}
		}
		docs = append(docs, d)
	}
	return docs
}

func (a application) configset(t *testing.T) localsolr.Additions {
	config, err := os.ReadFile("testdata/applications/" + a.name + ".xml")
	must(t, err)
	files, err := cloud.Configset(localsolr.Additions{})
	must(t, err)
	// Versions differ between two collections, so fl=* must not show them.
	edits := []string{`name="_version_"`, `name="_version_" useDocValuesAsStored="false"`}
	if a.uniqueKey != "" {
		edits = append(edits, `<field name="id"`, `<field name="`+a.uniqueKey+`"`, "<uniqueKey>id<", "<uniqueKey>"+a.uniqueKey+"<")
	}
	if !bytes.Contains(config, []byte("statsCache")) {
		config = append(config, localsolr.ExactStats...)
	}
	return localsolr.Additions{
		Config: string(config),
		Schema: `<field name="validated_data_dict" type="string" indexed="false" docValues="false"/>
			<fieldType name="german" class="solr.CollationField" language="de" strength="primary"/><field name="title_de" type="german" stored="false"/>`,
		Files: map[string]string{
			"managed-schema.xml": strings.NewReplacer(edits...).Replace(string(files["managed-schema.xml"].Data)), "elevate.xml": "<elevate/>",
		},
	}
}

func TestApplicationsSearchNativelyAsOnOneCore(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\ncollections: {shop: {routed_together: [model_s]}}")
	for _, a := range applications {
		t.Run(a.name, func(t *testing.T) {
			must(t, cloud.UploadConfigset(t.Context(), a.name, a.configset(t)))
			createWith(t, a.name, a.name, "numShards=3")
			createOracle(t, a.name+"_one", a.name)
			index(t, a.name, a.documents())
			index(t, a.name+"_one", a.documents())
			search := func(base, collection string, shards int) response {
				var cores []string
				for shard := range shards {
					node, core := coreOf(t, collection, fmt.Sprint("shard", shard+1))
					cores = append(cores, node.URL+"/"+core)
				}
				return a.send(t, base+"/"+collection+"/search", cores)
			}
			if a.name == "drupal" { // It ships a statsCache that cannot be exact, and that is the doctor's to mend.
				byGet("q=body_t:shark")(t, gateway.URL+"/solr/drupal/search", nil).delegated("global-statistics")
				if output, err := exec.CommandContext(t.Context(), binary, "doctor", "--solr", cloud.Nodes[0].URL, "--fix", "--yes", a.name).CombinedOutput(); err != nil {
					t.Fatalf("%v\n%s", err, output)
				}
				eventually(t, "the gateway sees the change", func() bool { return get(t, gateway.URL+"/solr/drupal/search?q=body_t:shark").isNative() })
			}

			want := search(cloud.Nodes[0].URL, a.name+"_one", 1)
			search(gateway.URL+"/solr", a.name, 3).exact().equals(want)
			for _, path := range append(a.has, "response|docs|2") {
				if _, found := want.leaves()[path]; !found {
					t.Errorf("the search shows nothing at %s:\n%.1500s", path, want.body)
				}
			}
		})
	}
}
