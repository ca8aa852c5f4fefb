package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/solrgate/solrgate/internal/doctor"
	"github.com/solrgate/solrgate/internal/localsolr"
)

// doctorRun is one run of the command, which has no terminal.
type doctorRun struct {
	t *testing.T
	*exec.Cmd
	stdout, stderr strings.Builder
}

func newDoctorRun(t *testing.T, settings string, args ...string) *doctorRun {
	t.Helper()
	file := filepath.Join(t.TempDir(), "solrgate.yaml")
	must(t, os.WriteFile(file, []byte(settings), 0o600))
	run := &doctorRun{t: t, Cmd: exec.CommandContext(t.Context(), binary, append([]string{"doctor", "--config", file}, args...)...)}
	run.Env, run.Stdout, run.Stderr = []string{}, &run.stdout, &run.stderr
	return run
}

func (r *doctorRun) exits(status int) *doctorRun {
	r.t.Helper()
	if r.Process == nil {
		must(r.t, r.Start())
	}
	if err := r.Wait(); r.ProcessState.ExitCode() != status {
		r.t.Fatalf("%v: %v, want status %d\n%s%s", r.Args, err, status, &r.stdout, &r.stderr)
	}
	return r
}

// says ignores how lines are wrapped.
func (r *doctorRun) says(texts ...string) {
	r.t.Helper()
	output := r.stdout.String() + r.stderr.String()
	for _, text := range texts {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), text) {
			r.t.Errorf("%v: the output lacks %q:\n%s", r.Args, text, output)
		}
	}
}

// findings returns those of one check, for a collection or with "" for the cluster.
func (r *doctorRun) findings(name string, check doctor.Check) []doctor.Finding {
	r.t.Helper()
	var report doctor.Report
	must(r.t, json.Unmarshal([]byte(r.stdout.String()), &report))
	all := report.Cluster
	if name != "" {
		i := slices.IndexFunc(report.Collections, func(s doctor.Section) bool { return s.Name == name })
		if i < 0 {
			r.t.Fatalf("the report lacks %s:\n%s", name, &r.stdout)
		}
		all = report.Collections[i].Findings
	}
	return slices.DeleteFunc(all, func(f doctor.Finding) bool { return f.Check != check })
}

func (r *doctorRun) finds(name string, check doctor.Check, severity doctor.Severity, text string) *doctorRun {
	r.t.Helper()
	found := r.findings(name, check)
	if !slices.ContainsFunc(found, func(f doctor.Finding) bool { return f.Severity == severity && strings.Contains(f.Message, text) }) {
		r.t.Errorf("%s has no %s on %s that says %q: %+v", name, severity, check, text, found)
	}
	return r
}

// tappedCluster returns settings that reach the shared cluster only through taps.
func tappedCluster(t *testing.T) (string, *taps) {
	all := newTaps(t, cloud.Nodes)
	return fmt.Sprintf("solr: [%s/solr]\n%s", all.servers[0].URL, all.rewrite), all
}

func isUpload(call tapped) bool { return call.params.Get("action") == "UPLOAD" }

func isReload(call tapped) bool { return call.params.Get("action") == "RELOAD" }

func isChange(call tapped) bool { return isUpload(call) || isReload(call) }

// tenantDocs come from two tenants, each with favourite words of its own.
func tenantDocs() (docs []doc) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := range 3000 {
		tenant := n % 2
		var text []string
		for range 6 {
			word := min(r.IntN(len(words)), r.IntN(len(words)), r.IntN(len(words)))
			if tenant == 1 {
				word = len(words) - 1 - word
			}
			text = append(text, words[word]+pick(r, "", "s", "y"))
		}
		docs = append(docs, doc{"id": fmt.Sprint(n), "tenant_s": fmt.Sprint("s", tenant+1), "body_t": strings.Join(text, " ")})
	}
	return docs
}

func TestDoctorNotesOptionalPermissions(t *testing.T) {
	settings, all := tappedCluster(t)
	// The fixture's one replica is a warning.
	if found := newDoctorRun(t, settings, "--json", "things_one").exits(1).findings("", "permissions"); len(found) > 0 {
		t.Errorf("a cluster without rules refuses nothing: %+v", found)
	}
	all.intercept(func(call tapped) bool {
		isRefused := call.URL.Path == "/solr/admin/authorization" || call.URL.Path == "/solr/admin/metrics"
		if isRefused {
			call.reply.WriteHeader(http.StatusForbidden)
		}
		return isRefused
	})
	report := newDoctorRun(t, settings, "--json", "things_one").exits(1).finds("", "permissions", doctor.Note, "lacks security-read")
	if cloud.Major() == 9 {
		report.finds("", "permissions", doctor.Note, "lacks metrics-read")
	} else if found := report.findings("", "permissions"); len(found) != 1 {
		t.Errorf("only Solr 9's metrics are of use: %+v", found)
	}
}

func TestDoctorReport(t *testing.T) {
	must(t, cloud.UploadConfigset(t.Context(), "doctor_report", localsolr.Additions{Config: `
		<requestHandler name="/fenced" class="solr.SearchHandler"><lst name="invariants"><str name="fq">*:*</str></lst></requestHandler>
		<requestHandler name="/bare" class="solr.SearchHandler"><arr name="components"><str>query</str></arr></requestHandler>`}))
	createWith(t, "by_tenant", "doctor_report", "router.name=implicit&shards=s1,s2&router.field=tenant_s")
	createWith(t, "by_hash", "doctor_report", "numShards=2")
	createWith(t, "sound", "exact", "numShards=1&replicationFactor=2")
	index(t, "by_tenant", tenantDocs())
	index(t, "by_hash", tenantDocs())
	settings, all := tappedCluster(t)
	report := newDoctorRun(t, settings, "--json").exits(1)

	t.Run("it only reads, and a bounded amount", func(t *testing.T) {
		if n := all.count(isChange); n > 0 {
			t.Errorf("%d changes", n)
		}
		if n := all.count(func(call tapped) bool { return strings.Contains(call.URL.Path, "/by_hash_") }); n > 40 {
			t.Errorf("%d requests for a collection of two shards", n)
		}
	})

	t.Run("shards by tenant differ, and hashed ones hardly", func(t *testing.T) {
		report.t = t
		tenant, hashed := report.findings("by_tenant", "skew")[0].Skew, report.findings("by_hash", "skew")[0].Skew
		if tenant == nil || hashed == nil || tenant.Verdict != "large" || hashed.Verdict != "slight" {
			t.Fatalf("by tenant %+v, hashed %+v", tenant, hashed)
		}
		worst := tenant.Worst
		explain := fmt.Sprintf("/by_tenant/select?q=%s:%s&debug=results&rows=1&shards=%s", worst.Field, worst.Term, worst.Shard)
		get(t, cloud.Nodes[0].URL+explain).says(fmt.Sprintf("%.6f", worst.IDF)[:5])
	})

	t.Run("findings", func(t *testing.T) {
		report.t = t
		report.finds("", "nodes", doctor.OK, "2 live nodes").
			finds("by_hash", "statistics", doctor.Warning, "Global statistics are off").
			finds("by_hash", "replicas", doctor.Warning, "only one replica of shard1, shard2").
			finds("by_hash", "handlers", doctor.Warning, "/bare has no debug component").
			finds("by_tenant", "duplicates", doctor.Note, "routed by tenant_s").
			finds("by_tenant", "duplicates", doctor.Warning, "/fenced has an invariant fq").
			finds("things", "handlers", doctor.Note, "/custom is delegated (custom-component)").
			finds("things", "handlers", doctor.Note, "/fixed is delegated (invariants)").
			finds("things", "handlers", doctor.OK, "/query").
			finds("things_one", "statistics", doctor.OK, "One shard needs no").
			finds("half1", "statistics", doctor.Note, "through halves").
			finds("halves", "statistics", doctor.Warning, "not on in half1, half2").
			finds("halves", "skew", doctor.Note, "in one index")
		if found := report.findings("by_hash", "duplicates"); len(found) > 0 {
			t.Errorf("hashing by id allows no duplicates: %+v", found)
		}
	})

	t.Run("the dedup settings count", func(t *testing.T) {
		newDoctorRun(t, settings+"dedup: {max_documents: 2999}", "by_tenant").exits(1).says("3000 documents are more than", "Add by_tenant to dedup.collections")
		newDoctorRun(t, settings+"dedup: {max_documents: 2999, collections: by_tenant}", "by_tenant").exits(1).says("filters out the stale copies")
		newDoctorRun(t, settings+"dedup: {enabled: false}", "by_tenant").exits(1).says("dedup.enabled is false")
	})

	t.Run("a config that leaves no way to scan", func(t *testing.T) {
		must(t, cloud.UploadConfigset(t.Context(), "doctor_fenced", localsolr.Additions{
			Config: `<initParams path="/**"><lst name="appends"><str name="fq">kind_s:public</str></lst></initParams>`,
		}))
		createWith(t, "fenced", "doctor_fenced", "router.name=implicit&shards=s1,s2")
		newDoctorRun(t, settings, "--json", "fenced").exits(1).finds("fenced", "duplicates", doctor.Warning, "cannot scan its ids")
	})

	t.Run("exit statuses", func(t *testing.T) {
		newDoctorRun(t, "zk: "+cloud.ZooKeeper, "sound").exits(0).says("sound: 1 shard, configset exact", "0 warnings")
		newDoctorRun(t, settings, "sound", "nowhere").exits(2).says(`no collection or alias "nowhere"`)
		gone := httptest.NewServer(nil)
		gone.Close()
		newDoctorRun(t, "solr: "+gone.URL+"/solr").exits(2).says("cannot read the topology", "connection refused")
		newDoctorRun(t, "static: {books: {a: ["+gone.URL+"/solr/a]}}").exits(2).says("no Solr node answers")
	})

	t.Run("a node that does not answer", func(t *testing.T) {
		all.intercept(func(call tapped) bool {
			if call.node == 1 {
				hangUp(call)
			}
			return false
		})
		newDoctorRun(t, settings, "--json", "sound", "things").exits(1).
			finds("", "nodes", doctor.Warning, cloud.Nodes[1].URL).
			finds("sound", "replicas", doctor.Warning, "Only one of the replicas").
			finds("things", "replicas", doctor.Warning, "No replica is active and answering for shard3, shard4").
			finds("things", "skew", doctor.Warning, "could not be checked")
	})
}

// patient is a small configset, which reloads quickly, and a collection of the
// same name.
type patient struct{ name string }

const (
	// patientConfig is in Latin-1, with Windows line endings.
	patientConfig = "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<config xmlns:xi='http://www.w3.org/2001/XInclude'>\r\n" +
		"\t<!-- Caf\xe9: no <statsCache/> before </config> -->\r\n\t<luceneMatchVersion>LATEST</luceneMatchVersion>\r\n" +
		"\t<updateHandler><updateLog/></updateHandler>\r\n\t<requestHandler name='/select' class='solr.SearchHandler'/>\r\n</config>\r\n"
	patientSchema = `<schema name="small" version="1.6"><uniqueKey>id</uniqueKey>
		<fieldType name="string" class="solr.StrField"/><fieldType name="long" class="solr.LongPointField" docValues="true"/>
		<field name="id" type="string"/><field name="_version_" type="long"/></schema>`
)

func newPatient(t *testing.T, name string) patient {
	t.Helper()
	p := patient{name}
	p.store(t, "solrconfig.xml", patientConfig)
	p.store(t, "managed-schema.xml", patientSchema)
	createWith(t, name, name, "numShards=2")
	return p
}

func (p patient) store(t *testing.T, file, content string) {
	t.Helper()
	_, err := cloud.Nodes[0].Call(context.WithoutCancel(t.Context()), "/admin/configs?action=UPLOAD&overwrite=true&name="+p.name+"&filePath="+file, []byte(content))
	if err != nil {
		t.Error(err)
	}
}

func (p patient) file(t *testing.T, name string) string {
	t.Helper()
	return get(t, cloud.Nodes[0].URL+"/"+p.name+"/admin/file?file="+name).is(http.StatusOK).body
}

func (p patient) holds(t *testing.T, name, want string) {
	t.Helper()
	if got := p.file(t, name); got != want {
		t.Errorf("%s is\n%q, want\n%q", name, got, want)
	}
}

func withPlugin(config, element string) string {
	return strings.Replace(config, "\t<updateHandler>", "\t"+element+"\r\n\t<updateHandler>", 1)
}

// hasStatsCache asks on each node, and so both cores of a collection of two.
func hasStatsCache(t *testing.T, class string, collections ...string) {
	t.Helper()
	for _, collection := range collections {
		for _, node := range cloud.Nodes {
			got, _ := get(t, node.URL+"/"+collection+"/config/statsCache").at("config", "statsCache", "class").(string)
			if got[strings.LastIndex(got, ".")+1:] != class {
				t.Errorf("%s on %s has the statsCache %q, want %q", collection, node.URL, got, class)
			}
		}
	}
}

func TestDoctorFix(t *testing.T) {
	const file, exact = "solrconfig.xml", "ExactStatsCache"
	p := newPatient(t, "ailing")
	createWith(t, "sharing", p.name, "numShards=1")
	settings, all := tappedCluster(t)
	run := func(t *testing.T, args ...string) *doctorRun {
		return newDoctorRun(t, settings, append(args, p.name)...)
	}
	step := func(name string, test func(t *testing.T)) {
		all.intercept(nil)
		p.store(t, file, patientConfig)
		t.Run(name, test)
	}

	step("without consent nothing changes", func(t *testing.T) {
		run(t, "--fix").exits(1).says("+ "+localsolr.ExactStats, "2 collections: ailing, sharing", "Scores change", "a further round", "Add --yes")
		dir := t.TempDir()
		run(t, "--fix", "--save", dir).exits(1).says("Solr is unchanged")
		if saved, err := os.ReadFile(filepath.Join(dir, p.name, file)); !strings.Contains(string(saved), "\t"+localsolr.ExactStats+"\r\n</config>") {
			t.Errorf("saved %q, %v", saved, err)
		}
		run(t, "--undo", "--yes").exits(0).says("nothing to do")
		if n := all.count(isChange); n > 0 {
			t.Errorf("%d changes", n)
		}
	})

	step("fix and undo", func(t *testing.T) {
		run(t, "--fix", "--yes").exits(0).says("ailing: 2 cores with ExactStatsCache", "sharing: 1 core with")
		hasStatsCache(t, exact, "ailing", "sharing")
		run(t, "--json").exits(1).finds(p.name, "statistics", doctor.OK, "ExactStatsCache is on")
		run(t, "--fix", "--yes").exits(0).says("nothing to do")
		run(t, "--undo").exits(1).says("- " + localsolr.ExactStats)
		const later = "<requestHandler name='/later' class='solr.SearchHandler'/>"
		p.store(t, file, withPlugin(p.file(t, file), later))
		run(t, "--undo", "--yes").exits(0)
		p.holds(t, file, withPlugin(patientConfig, later))
		hasStatsCache(t, "", "ailing", "sharing")
	})

	step("an interrupted run is finished by the next", func(t *testing.T) {
		for _, test := range []struct{ flag, before, after string }{{"--fix", "", exact}, {"--undo", exact, ""}} {
			first := run(t, test.flag, "--yes")
			must(t, first.Start())
			all.intercept(func(call tapped) bool {
				if !isReload(call) || call.params.Get("name") != "sharing" {
					return false
				}
				_ = first.Process.Signal(os.Interrupt) // If this fails, so does the test.
				<-call.Context().Done()
				return true
			})
			first.exits(2).says("run this again")
			hasStatsCache(t, test.before, "sharing")
			all.intercept(nil)
			run(t, test.flag, "--yes").exits(0).says("needs no patch")
			hasStatsCache(t, test.after, "ailing", "sharing")
			if n := all.count(isChange); n != 1 {
				t.Errorf("%s made %d changes, when one reload was left", test.flag, n)
			}
		}
		p.holds(t, file, patientConfig)
	})

	step("an edit after the patch was shown is kept", func(t *testing.T) {
		theirs := withPlugin(patientConfig, "<!-- theirs -->")
		var reads atomic.Int32
		all.intercept(func(call tapped) bool {
			if call.params.Get("file") == file && reads.Add(1) == 2 {
				p.store(t, file, theirs)
			}
			return false
		})
		run(t, "--fix", "--yes").exits(2).says("someone else has changed solrconfig.xml")
		p.holds(t, file, theirs)
	})

	step("a config that does not load is put back", func(t *testing.T) {
		broken := withPlugin(patientConfig, "<requestHandler name='/x' class='no.Such'/>")
		p.store(t, file, broken)
		run(t, "--fix", "--yes").exits(2).says("Put the old solrconfig.xml back", "no.Such", "with the old file too")
		p.holds(t, file, broken)
	})

	step("collections that were reloaded before a failure go back", func(t *testing.T) {
		all.intercept(func(call tapped) bool {
			refused := isReload(call) && call.params.Get("name") == "sharing"
			if refused {
				call.reply.WriteHeader(http.StatusForbidden)
			}
			return refused
		})
		run(t, "--fix", "--yes").exits(2).says("Reloaded ailing", "collection-admin-edit", "Put the old solrconfig.xml back")
		p.holds(t, file, patientConfig)
		hasStatsCache(t, "", "ailing", "sharing")
	})

	step("another statsCache, in an included file", func(t *testing.T) {
		const included = "<?xml version='1.0'?>\n<statsCache class='${cache:org.apache.solr.search.stats.LRUStatsCache}'/>\n"
		including := withPlugin(patientConfig, "<xi:include href='more/stats.xml'/><xi:include href='absent.xml'><xi:fallback/></xi:include>")
		p.store(t, "more/stats.xml", included)
		p.store(t, file, including)
		run(t, "--fix", "--yes").exits(0).says("b/more/stats.xml")
		hasStatsCache(t, exact, "ailing")
		p.holds(t, file, including)
		run(t, "--undo", "--yes").exits(0)
		p.holds(t, "more/stats.xml", included)
		run(t, "--json").exits(1).finds(p.name, "statistics", doctor.Warning, "The statsCache is LRUStatsCache")
	})

	step("what is left to do by hand", func(t *testing.T) {
		p.store(t, file, withPlugin(patientConfig, `<requestHandler name="/admin/file" class="solr.ShowFileRequestHandler">
			<lst name="invariants"><str name="hidden">solrconfig.xml</str></lst></requestHandler>`))
		collectionsAPI(t, "RELOAD&name="+p.name)
		run(t, "--fix", "--yes").exits(2).says("solrconfig.xml is hidden", "By hand")

		p.store(t, file, patientConfig)
		p.store(t, "configsetprops.json", `{"immutable":"true"}`)
		collectionsAPI(t, "RELOAD&name="+p.name)
		run(t, "--fix", "--yes").exits(1).says("+ "+localsolr.ExactStats, "marked immutable")

		static := fmt.Sprintf("static: {books: {all: [%s/%s]}}\n%s", cloud.Nodes[0].URL, p.name, all.rewrite)
		newDoctorRun(t, static, "--fix", "--yes", "books").exits(1).says("+ "+localsolr.ExactStats, "without ZooKeeper", "by hand")
		if n := all.count(isChange); n > 0 {
			t.Errorf("%d changes", n)
		}
	})
}

// A collection made without a configset gets a trusted copy of _default.
func TestDoctorFixesACopyOfTheDefaultConfigset(t *testing.T) {
	collectionsAPI(t, "CREATE&name=copied&numShards=2")
	defer collectionsAPI(t, "DELETE&name=copied")
	before := patient{"copied"}.file(t, "solrconfig.xml")
	if cloud.Major() == 9 {
		newDoctorRun(t, "solr: "+cloud.Nodes[0].URL, "--fix", "--yes", "copied").exits(2).says("Nothing has changed", "--zk "+cloud.ZooKeeper)
	}
	newDoctorRun(t, "zk: "+cloud.ZooKeeper, "--fix", "--yes", "copied").exits(0).says("straight in ZooKeeper")
	hasStatsCache(t, "ExactStatsCache", "copied")
	index(t, "copied", append(sharks("a", 1), sharks("b", 9)...))
	get(t, gate.URL+"/solr/copied"+sharkQuery).exact().scores("0.31506687")
	newDoctorRun(t, "zk: "+cloud.ZooKeeper, "--undo", "--yes", "copied").exits(0)
	patient{"copied"}.holds(t, "solrconfig.xml", before)
}

// checkDoctorOnSecuredSolr needs the users and collections of TestSecuredSolr.
func checkDoctorOnSecuredSolr(t *testing.T, account func(user string) string) {
	newDoctorRun(t, account("reader")).exits(2).says("collection-admin-read")
	newDoctorRun(t, account("mapper"), "--json", "secret").exits(1).
		finds("", "permissions", doctor.Warning, "lacks core-admin-read").
		finds("secret", "permissions", doctor.Warning, "lacks config-read").
		finds("secret", "permissions", doctor.Warning, "lacks schema-read").
		finds("secret", "permissions", doctor.Warning, "lacks read: Solr refuses it /admin/luke, /export, /select")
	admitted := newDoctorRun(t, account("admin"), "--json").exits(1).finds("holed", "replicas", doctor.Warning, "No replica is active and answering for s2")
	if found := append(admitted.findings("", "permissions"), admitted.findings("open", "permissions")...); len(found) > 0 {
		t.Errorf("an administrator lacks nothing: %+v", found)
	}
	newDoctorRun(t, account("gateway"), "--fix", "--yes", "open").exits(2).says("permission config-edit")
	newDoctorRun(t, account("admin"), "--fix", "--yes", "open").exits(0).says("secret: 2 cores with ExactStatsCache")
}
