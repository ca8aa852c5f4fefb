package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/localgate"
)

// scraped has a gateway's own metrics, by name and labels.
type scraped map[string]float64

func scrape(t *testing.T, gateway *localgate.Gateway) scraped {
	t.Helper()
	all := scraped{}
	for _, line := range regexp.MustCompile(`(?m)^(solrgate_.*) (\S+)$`).FindAllStringSubmatch(get(t, gateway.AdminURL+"/metrics").is(http.StatusOK).body, -1) {
		value, err := strconv.ParseFloat(line[2], 64)
		must(t, err)
		all[line[1]] = value
	}
	return all
}

// sum adds up the series of a metric that have all the labels.
func (s scraped) sum(name string, labels ...string) (total float64) {
	for series, value := range s {
		if own, _, _ := strings.Cut(series, "{"); own == name && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(series, l) }) {
			total += value
		}
	}
	return total
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "promtool", args...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, output)
	}
}

func TestAlertRules(t *testing.T) {
	promtool(t, "", "check", "rules", "../configs/alerts.yaml")
	promtool(t, "", "test", "rules", "testdata/alerts.yaml")
}

func TestMetricsTellWhatHappened(t *testing.T) {
	createI2(t, "metered", numbered(1, 3), numbered(3, 4))
	gateway, taps := tappedGateway(t, "limits: {streams: 1}\n")
	path := gateway.URL + "/solr/metered/select?q=*:*"
	expect := func(want float64, name string, labels ...string) {
		t.Helper()
		if got := scrape(t, gateway).sum(name, labels...); got != want {
			t.Errorf("%s%s is %v, want %v", name, labels, got, want)
		}
	}
	const metered = `collection="metered"`

	eventually(t, "the copy is hidden and the answer kept", func() bool { r := get(t, path); return r.numFound() == 4 && r.plan() == "cached" })
	expect(1, "solrgate_duplicate_ids", metered, `region="local"`)
	expect(2, "solrgate_replicas", metered, `standing="good"`)
	expect(1, "solrgate_request_duration_seconds_count", metered, `plan="cached"`)
	expect(0, "solrgate_partial_answers_total")
	if got := scrape(t, gateway); got.sum("solrgate_cache_held_bytes") == 0 || got.sum("solrgate_topology_age_seconds") > 10 {
		t.Errorf("the caches hold %v bytes, and the map is %v s old", got.sum("solrgate_cache_held_bytes"), got.sum("solrgate_topology_age_seconds"))
	}

	// A request that is held in Solr fills its lane.
	held, ended := make(chan struct{}), make(chan struct{})
	taps.intercept(func(call tapped) bool {
		if strings.HasSuffix(call.URL.Path, "/sql") {
			<-held
		}
		return false
	})
	go func() {
		defer close(ended)
		get(t, gateway.URL+"/solr/metered/sql")
	}()
	eventually(t, "it is in flight", func() bool { return scrape(t, gateway).sum("solrgate_limit_used", `"limits.streams"`) == 1 })
	get(t, gateway.URL+"/solr/metered/sql").refusedBy("limits.streams", http.StatusTooManyRequests)
	close(held)
	<-ended
	expect(1, "solrgate_refusals_total", `"limits.streams"`)
	expect(1, "solrgate_limit_allowed", `"limits.streams"`)

	marked := scrape(t, gateway).sum("solrgate_inexact_answers_total", metered, `what="counts"`)
	taps.intercept(func(call tapped) bool {
		if strings.Contains(call.URL.Path, "metered_s2") && strings.HasSuffix(call.URL.Path, "/select") {
			hangUp(call)
		}
		return false
	})
	get(t, path+"&fq=n_i:*&shards.tolerant=true").native().has("responseHeader.partialResults", "true")
	expect(1, "solrgate_partial_answers_total", metered)
	expect(marked+1, "solrgate_inexact_answers_total", metered, `what="counts"`)
	eventually(t, "the breaker opens", func() bool { return scrape(t, gateway).sum("solrgate_breakers_open", `kind="replica"`) == 1 })
	expect(1, "solrgate_breaker_trips_total", `kind="replica"`)
	expect(1, "solrgate_shards_down", metered)
	expect(1, "solrgate_replicas", metered, `standing="down"`)

	text := get(t, gateway.AdminURL+"/metrics").body
	promtool(t, text, "check", "metrics")
	checkMetricsAreDocumented(t, text)
}

// checkMetricsAreDocumented compares names and labels both ways.
func checkMetricsAreDocumented(t *testing.T, text string) {
	t.Helper()
	manual, err := os.ReadFile("../docs/telemetry.md")
	must(t, err)
	rules, err := os.ReadFile("../configs/alerts.yaml")
	must(t, err)
	for _, name := range regexp.MustCompile(`solrgate_\w+`).FindAllString(string(manual)+string(rules), -1) {
		if !strings.Contains(text, "\n"+name+"{") && !strings.Contains(text, "\n"+name+" ") && !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, family := range regexp.MustCompile(`(?m)^# TYPE (solrgate_\w+) .*\n(.*)`).FindAllStringSubmatch(text, -1) {
		row := regexp.MustCompile("(?m)^\\| `" + family[1] + "` \\|([^|]*)").FindSubmatch(manual)
		if row == nil {
			t.Errorf("the manual lacks %s", family[1])
			continue
		}
		listed := regexp.MustCompile(`\w+`).FindAllString(string(row[1]), -1)
		var labels []string
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(family[2], -1) {
			if label[1] != "le" {
				labels = append(labels, label[1])
			}
		}
		if slices.Sort(listed); !slices.Equal(listed, labels) {
			t.Errorf("%s has the labels %q, and the manual says %q", family[1], labels, listed)
		}
	}
}

func TestClientsCannotAddLabels(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\n")
	series := func(n int) []string {
		junk := fmt.Sprint("junk", n)
		for _, path := range []string{
			"/J", "/solr/J", "/solr/admin/J", "/api/J", "/api/c/J/select?q=*:*", "/solr/things/J", "/solr/things,J/select?q=*:*",
			"/solr/things/select?q=*:*&collection=J", "/solr/things/select?q=J:1", "/solr/things/select?q=*:*&wt=J", "/solr/things/select?q=*:*&qt=/J",
			"/solr/things/select?q=*:*&shards=J", "/solr/things/select?q=*:*&rows=J", "/solr/things/select?q=*:*&sort=J",
			"/solr/things/select?q=*:*&facet=true&facet.field=J&f.J.facet.J=1", "/solr/things/select?json.facet={J:'J(J)'}&q=*:*",
			"/solr/things/select?q=*:*&useParams=J&rid=J", "/solr/things/stream?expr=J(J)", "/solr/things/export?q=*:*&fl=J&sort=J asc",
		} {
			get(t, gateway.URL+strings.ReplaceAll(path, "J", junk), "X-Request-Id", junk)
		}
		send(t, client, strings.ToUpper(junk), gateway.URL+"/solr/things/select", nil)
		post(t, gateway.URL+"/solr/"+junk+"/update", "application/json", "[]")

		all := slices.Sorted(maps.Keys(scrape(t, gateway)))
		if i := slices.IndexFunc(all, func(s string) bool { return strings.Contains(strings.ToLower(s), "junk") }); i >= 0 {
			t.Errorf("a client's word is in %s", all[i])
		}
		return slices.DeleteFunc(all, func(s string) bool { return !strings.HasPrefix(s, "solrgate_request_duration_seconds_count") })
	}
	first := series(0)
	for n := 1; n < 4; n++ {
		if later := series(n); len(first) < 5 || !slices.Equal(first, later) {
			t.Fatalf("the series were\n%s\nand are now\n%s", strings.Join(first, "\n"), strings.Join(later, "\n"))
		}
	}
}

func TestMetricsCanBeSwitchedOff(t *testing.T) {
	gateway := serve(t, "solr: ["+cloud.Nodes[0].URL+"]\n", "OTEL_METRICS_EXPORTER=none")
	get(t, gateway.URL+"/solr/things/select?q=*:*").native()
	if got := scrape(t, gateway); len(got) != 1 || got.sum("solrgate_build_info") != 1 {
		t.Errorf("got %v", got)
	}
}
