package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/localsolr"
)

const clientsConfig = localsolr.ExactStats + `
<searchComponent name="speller" class="solr.SpellCheckComponent">
  <str name="queryAnalyzerFieldType">text_general</str>
  <lst name="spellchecker">
    <str name="name">default</str><str name="classname">solr.DirectSolrSpellChecker</str><str name="field">body_t</str>
  </lst>
</searchComponent>
<requestHandler name="/page" class="solr.SearchHandler">
  <lst name="defaults"><str name="df">body_t</str></lst>
  <arr name="last-components"><str>speller</str></arr>
</requestHandler>`

// clientSearches are those on which Solr's aggregator agrees with one core. What
// a client reads of each must show the text.
var clientSearches = []struct{ name, params, shows string }{
	{"field facets", "q=shark&facet=true&facet.field=tags_ss&facet.missing=true", "Zoë"},
	{"query facets", "q=shark&facet=true&facet.query={!key=cheap}n_i:[0 TO 9]", "cheap"},
	{"range facets", "q=shark&facet=true&facet.range=n_i&facet.range.start=5&facet.range.end=45&facet.range.gap=10&facet.range.other=all", "between"},
	{"interval facets", "q=shark&facet=true&facet.interval=n_i&facet.interval.set={!key=low}[0,10)&facet.interval.set=[10,*]", "low"},
	{"pivot facets", "q=shark&facet=true&facet.pivot=family_s,tags_ss", "Zoë"},
	{"highlighting", "q=shark&hl=true&hl.fl=body_t&hl.tag.pre=HERE", "HEREshark"},
	{"spellcheck", "q=sharc&spellcheck=true&spellcheck.extendedResults=true&spellcheck.collate=true", "shark"},
	{"stats", "q=shark&stats=true&stats.field={!min=true max=true sum=true count=true missing=true mean=true}n_i", "1770"},
	{"JSON facets", "q=shark&json.facet={tags:{type:terms,field:tags_ss,facet:{total:'sum(n_i)'}}}", "Zoë"},
	{"expand", "q=shark&fq={!collapse field=family_s min=n_i}&expand=true&expand.sort=n_i desc&expand.rows=2", "f3!59"},
	{"cursors", "q=shark&cursorMark=*", "f3!59"},
}

// TestClientsReadEverySection has each program in testdata/clients print a line
// for each search, of what its library makes of the replies.
func TestClientsReadEverySection(t *testing.T) {
	must(t, cloud.UploadConfigset(t.Context(), "clients", localsolr.Additions{Config: clientsConfig}))
	createWith(t, "clients", "clients", "numShards=3")
	createOracle(t, "clients_one", "clients")
	var docs []doc
	for n := range 60 {
		family := fmt.Sprint("f", n%7)
		docs = append(docs, doc{
			"id": fmt.Sprint(family, "!", n), "family_s": family, "n_i": n, "body_t": "a shark 😀 and a " + words[n%len(words)],
			"tags_ss": []string{"Zoë", "a b", "<&>"}[:n%4],
		})
	}
	index(t, "clients", docs)
	index(t, "clients_one", docs)

	var queries []string
	for _, search := range clientSearches {
		params := search.params + "&fl=id,n_i&sort=n_i asc,id asc&rows=25"
		queries = append(queries, form(params))
		get(t, gate.URL+"/solr/clients/page?"+params).native()
	}

	for name, program := range map[string][]string{
		"SolrJ":    append(javaWithSolrJ(), "testdata/clients/Sections.java"),
		"pysolr":   {debianPython(), "testdata/clients/sections.py"},
		"php-solr": {"php", "testdata/clients/sections.php"},
	} {
		t.Run(name, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), program[0], append(program[1:], gate.URL+"/solr", "clients", cloud.Nodes[0].URL, "clients_one")...)
			var complaints strings.Builder
			command.Stdin, command.Stderr = strings.NewReader(strings.Join(queries, "\n")+"\n"), &complaints
			output, err := command.Output()
			lines := strings.Split(strings.TrimSpace(string(output)), "\n")
			if err != nil || len(lines) != 2*len(queries) {
				t.Fatalf("%v (this test needs Debian's python3-pysolr, python3-requests, php-cli and php-solr)\n%s\n%.2000s", err, &complaints, output)
			}
			for i, search := range clientSearches {
				if got, want := lines[2*i], lines[2*i+1]; got != want || !strings.Contains(got, search.shows) {
					t.Errorf("%s, which should show %q:\n got %s\nwant %s", search.name, search.shows, got, want)
				}
			}
		})
	}
}

// debianPython prefers the interpreter that apt-get installs modules for.
func debianPython() string {
	if system := "/usr/bin/python3"; exec.Command(system, "-c", "import pysolr").Run() == nil { //nolint:noctx // It ends at once.
		return system
	}
	return "python3"
}
