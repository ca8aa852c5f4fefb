package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/localsolr"
)

// createAudited makes a collection with a stored copyField, whose update chain
// "local" writes to one core as it is told, versions included.
func createAudited(t *testing.T, name, params string) {
	t.Helper()
	must(t, cloud.UploadConfigset(t.Context(), name, localsolr.Additions{
		Config: `<updateRequestProcessorChain name="local"><processor class="solr.NoOpDistributingUpdateProcessorFactory"/>
			<processor class="solr.RunUpdateProcessorFactory"/></updateRequestProcessorChain>`,
		Schema: `<field name="twin" type="string"/><copyField source="v_s" dest="twin"/>`,
	}))
	createWith(t, name, name, params)
}

// plant writes to these replicas alone, around Solr's routing.
func plant(t *testing.T, replicas []*cluster.Replica, update any) {
	t.Helper()
	body, err := json.Marshal(update)
	must(t, err)
	for _, replica := range replicas {
		post(t, replica.URL+"/update?update.chain=local&commit=true", "application/json", string(body)).is(http.StatusOK)
	}
}

// holds checks what a search finds on each replica of a shard.
func holds(t *testing.T, shard *cluster.Shard, want string) {
	t.Helper()
	for _, replica := range shard.Replicas {
		get(t, replica.URL+"/select?q=*:*&distrib=false&sort=id asc&rows=1000").lists(want)
	}
}

// auditRun is one run of solrgate audit, in a folder of its own.
type auditRun struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr bytes.Buffer
}

// newAudit reaches Solr through the taps, if there are any.
func newAudit(t *testing.T, through *taps, args ...string) *auditRun {
	t.Helper()
	settings := fmt.Sprintf("solr: [%s]\n", cloud.Nodes[0].URL)
	if through != nil {
		settings += through.rewrite
	}
	return newAuditWith(t, settings, args...)
}

func newAuditWith(t *testing.T, settings string, args ...string) *auditRun {
	t.Helper()
	run := &auditRun{t: t, command: exec.CommandContext(t.Context(), binary, append([]string{"audit", "--config", "settings.yaml"}, args...)...)}
	run.command.Dir, run.command.Stdout, run.command.Stderr = t.TempDir(), &run.stdout, &run.stderr
	must(t, os.WriteFile(filepath.Join(run.command.Dir, "settings.yaml"), []byte(settings), 0o600))
	return run
}

// exits runs the command, unless it has been started, and checks its status.
func (r *auditRun) exits(want int) *auditRun {
	r.t.Helper()
	if r.command.Process == nil {
		must(r.t, r.command.Start())
	}
	if err := r.command.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		r.t.Fatal(err)
	}
	if got := r.command.ProcessState.ExitCode(); got != want {
		r.t.Fatalf("%v: exit status %d, want %d\n%.3000s%s", r.command.Args, got, want, &r.stdout, &r.stderr)
	}
	return r
}

func (r *auditRun) says(text string) *auditRun {
	r.t.Helper()
	if output := r.stdout.String() + r.stderr.String(); !strings.Contains(output, text) {
		r.t.Errorf("%v: the output lacks %q:\n%.3000s", r.command.Args, text, output)
	}
	return r
}

// finds compares the --json lines of one kind, each as "id:shard,shard".
func (r *auditRun) finds(kind string, want ...string) *auditRun {
	r.t.Helper()
	var got []string
	for line := range strings.Lines(r.stdout.String()) {
		var finding struct {
			Kind, ID string
			Copies   []struct{ Shard string }
		}
		must(r.t, json.Unmarshal([]byte(line), &finding))
		var shards []string
		for _, place := range finding.Copies {
			shards = append(shards, place.Shard)
		}
		if finding.Kind == kind {
			got = append(got, finding.ID+":"+strings.Join(slices.Compact(shards), ","))
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.t.Errorf("%s: %q, want %q", kind, got, want)
	}
	return r
}

// backup returns the content of all files saved for shard s1.
func (r *auditRun) backup() string {
	files, _ := filepath.Glob(filepath.Join(r.command.Dir, "*.s1.*.jsonl"))
	var all []byte
	for _, file := range files {
		text, _ := os.ReadFile(file)
		all = append(all, text...)
	}
	return string(all)
}

func repairing(collection, newestBy string) []string {
	return []string{collection, "--json", "--repair", "--newest-by", newestBy}
}

func isUpdate(call tapped) bool { return strings.HasSuffix(call.URL.Path, "/update") }

// before runs an action once, just ahead of the first request that matches.
func (all *taps) before(matches func(tapped) bool, action func()) {
	var once sync.Once
	all.intercept(func(call tapped) bool {
		if matches(call) {
			once.Do(action)
		}
		return false
	})
}

func TestAuditHashesAsSolrDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	part := func() string {
		return pick(r, pick(r, words...), pick(r, awkward...), "") +
			pick(r, "", "", "", fmt.Sprint("/", r.IntN(5)), fmt.Sprint("/", r.IntN(35)), pick(r, "/", "/x", "/1/2", "/32", "/4294967297", "/3000000000"))
	}
	var docs []doc
	for n := range 1500 {
		key := func() string {
			return "k"[:r.IntN(2)] + pick(r, part()+"k", part()+"!", part()+"!!", part()+"!"+part(), part()+"!"+part()+"!", part()+"!"+part()+"!"+part(), part()+"!!x!"+part())
		}
		docs = append(docs, doc{"id": pick(r, key(), key()+fmt.Sprint(n)), "k_s": key()})
	}
	for name, params := range map[string]string{
		"hashed_id": "numShards=7", "hashed_field": "numShards=3&router.field=k_s", "hashed_plain": "numShards=3&router.name=plain&router.field=k_s",
	} {
		create(t, name, params)
		seen := map[any]bool{}
		index(t, name, slices.DeleteFunc(slices.Clone(docs), func(d doc) bool {
			defer func() { seen[d["id"]] = true }()
			return seen[d["id"]]
		}))
		newAudit(t, nil, name, "--json").exits(0).says(fmt.Sprintf(`"ids":%d,`, len(seen)))
	}
}

func TestAuditOfAHashedCollection(t *testing.T) {
	createAudited(t, "audit_hashed", "numShards=2&nrtReplicas=2")
	view, _ := viewOf(t, "audit_hashed")
	one, two := view.Collections[0].Shards[0], view.Collections[0].Shards[1]
	// Solr puts 1, 4, 8 and 10 on shard1.
	const version = int64(1) << 60
	plant(t, one.Replicas, []doc{{"id": "1", "_version_": version}, {"id": "4", "_version_": version + 1}, {"id": "8", "_version_": version}})
	plant(t, two.Replicas, []doc{{"id": "1", "_version_": version}, {"id": "4", "_version_": version}, {"id": "8", "_version_": version + 1}, {"id": "10", "_version_": version}})

	newAudit(t, nil, "audit_hashed", "--json").exits(1).
		finds("duplicate", "1:shard1,shard2", "4:shard1,shard2", "8:shard2,shard1").
		finds("misplaced", "1:shard2", "4:shard2", "8:shard2", "10:shard2").says(`"belongs_on":"shard1"`).finds("disagreement")

	t.Run("a delete goes to the stale copy and not to the hash, even in a tie", func(t *testing.T) {
		newAudit(t, nil, repairing("audit_hashed", "_version_")...).exits(1).
			finds("removed", "1:shard2", "4:shard2").finds("kept", "8:shard1").says(`"remaining":3`)
		holds(t, one, "1 4 8")
		holds(t, two, "10 8")
	})

	t.Run("replicas disagree, but not by a commit or a write in flight", func(t *testing.T) {
		follower := slices.DeleteFunc(slices.Clone(one.Replicas), func(r *cluster.Replica) bool { return r.Leader })
		leader := slices.DeleteFunc(slices.Clone(one.Replicas), func(r *cluster.Replica) bool { return !r.Leader })
		post(t, leader[0].URL+"/update", "application/json", `[{"id":"1"},{"id":"11"}]`).is(http.StatusOK)
		plant(t, leader, []doc{{"id": "1!lost", "_version_": version}, {"id": "1!late", "_version_": version}})
		all := newTaps(t, cloud.Nodes)
		var gets atomic.Int32
		all.before(func(call tapped) bool { return strings.HasSuffix(call.URL.Path, "/get") && gets.Add(1) == 3 },
			func() { plant(t, follower, []doc{{"id": "1!late", "_version_": version}}) })
		newAudit(t, all, "audit_hashed", "--json").exits(1).finds("disagreement", "1!lost:shard1")

		plant(t, follower, []doc{{"id": "1!extra", "_version_": version}, {"id": "8", "_version_": version + 9}})
		newAudit(t, nil, "audit_hashed", "--json").exits(1).finds("disagreement", "1!lost:shard1", "1!extra:shard1", "8:shard1")
	})
}

func TestAuditRepairsUnderARouterField(t *testing.T) {
	createAudited(t, "audit_field", "numShards=2&nrtReplicas=2&router.field=k_s")
	view, _ := viewOf(t, "audit_field")
	one, two := view.Collections[0].Shards[0], view.Collections[0].Shards[1]
	const version = int64(1) << 60
	plant(t, one.Replicas, []doc{{"id": "tie", "k_s": "1", "_version_": version}})
	plant(t, two.Replicas, []doc{{"id": "tie", "k_s": "2", "_version_": version}})
	index(t, "audit_field", []doc{{"id": "moved", "k_s": "2", "at_dt": "2024-01-01T00:00:00.5Z"}})
	index(t, "audit_field", []doc{{"id": "moved", "k_s": "1", "at_dt": "2024-01-01T00:00:00Z"}})

	newAuditWith(t, fmt.Sprintf("solr: [%s]\ndedup: {newest_by: at_dt}\n", cloud.Nodes[0].URL), "audit_field", "--json").exits(1).
		finds("duplicate", "tie:shard1,shard2", "moved:shard2,shard1").finds("misplaced")
	newAudit(t, nil, repairing("audit_field", "typo_dt")...).exits(2).says("no document has a value in typo_dt")
	newAudit(t, nil, repairing("audit_field", "at_dt")...).exits(0).finds("removed", "tie:shard2", "moved:shard1")
	holds(t, one, "tie")
	holds(t, two, "moved")
	newAudit(t, nil, "audit_field").exits(0).says("audit_field: clean")
}

// repairCase is a collection with shards s1 and s2 of two replicas, behind taps.
type repairCase struct {
	*taps
	name   string
	s1, s2 *cluster.Shard
}

func newRepairCase(t *testing.T, name string) *repairCase {
	t.Helper()
	createAudited(t, name, "router.name=implicit&shards=s1,s2&nrtReplicas=2")
	view, _ := viewOf(t, name)
	return &repairCase{newTaps(t, cloud.Nodes), name, view.Collections[0].Shards[0], view.Collections[0].Shards[1]}
}

// duplicate empties the collection, and then leaves stale copies on s1.
func (c *repairCase) duplicate(t *testing.T, stale, newer []doc) {
	t.Helper()
	index(t, c.name, doc{"delete": doc{"query": "*:*"}})
	indexOn(t, c.name, "s1", stale)
	indexOn(t, c.name, "s2", newer)
}

func (c *repairCase) repair(t *testing.T) *auditRun {
	return newAudit(t, c.taps, repairing(c.name, "_version_")...)
}

func TestAuditRepair(t *testing.T) {
	c := newRepairCase(t, "audit_repair")
	update := cloud.Nodes[0].URL + "/" + c.name + "/update?_route_="

	t.Run("whole blocks go, and the backup brings them back", func(t *testing.T) {
		family := doc{
			"id": "p", "v_s": "old", "n_l": int64(1)<<60 + 1, "x_f": 0.1, "at_dt": "2020-01-01T00:00:00.123Z", "tags_ss": awkward,
			"_childDocuments_": []doc{{"id": "anon", "v_s": "a"}},
			"parts":            []doc{{"id": "c1", "lid": doc{"id": "g1"}}, {"id": "c2", "parts": []doc{{"id": "g2"}, {"id": "g3"}}}},
		}
		stale, newer := []doc{family, {"id": "stays"}}, []doc{{"id": "p", "parts": []doc{{"id": "c1"}}}}
		for _, id := range awkwardIDs {
			stale, newer = append(stale, doc{"id": id}), append(newer, doc{"id": id})
		}
		c.duplicate(t, stale, newer)
		block := func() string {
			reply := get(t, c.s1.Replicas[0].URL+"/select?q=_root_:p&distrib=false&sort=_docid_ asc&fl=id,v_s,twin,n_l,x_f,at_dt,tags_ss,_nest_path_")
			_, docs, _ := strings.Cut(reply.says(`"g3"`).body, `"docs"`)
			return docs
		}
		before := block()

		text := newAudit(t, nil, c.name, "--limit=0").exits(1).says(`"ctl\x01" newest on s2`).stdout.String()
		if strings.ContainsAny(text, "\x01\t\u2028") {
			t.Errorf("the report has control characters: %q", text)
		}
		newAudit(t, nil, c.name, "--limit=2").exits(1).says(fmt.Sprint(len(awkwardIDs)-1, " more lines"))
		run := c.repair(t).exits(0)
		holds(t, c.s1, "stays")
		if got := get(t, cloud.Nodes[0].URL+"/"+c.name+"/select?q=*:*&rows=0&shards=s2").numFound(); got != len(newer)+1 {
			t.Errorf("s2 has %d documents", got)
		}
		post(t, update+"s1&commit=true", "application/json", run.backup()).is(http.StatusOK)
		if after := block(); after != before {
			t.Errorf("restored %s\nfrom %s", after, before)
		}
		newAudit(t, nil, c.name, "--json").exits(1).says(fmt.Sprintf(`"duplicates":%d,`, len(newer)))
	})

	t.Run("an uncommitted write to either copy stops the delete", func(t *testing.T) {
		c.duplicate(t, numbered(1, 5), numbered(1, 5))
		post(t, update+"s1", "application/json", `{"delete":"5"}`).is(http.StatusOK)
		post(t, update+"s2", "application/json", `{"delete":"1"}`).is(http.StatusOK)
		// The second goes after the first check, and the third after the last.
		var deleteWinner, overwrite sync.Once
		c.intercept(func(call tapped) bool {
			if call.params.Get("sort") == "_docid_ asc" {
				deleteWinner.Do(func() { post(t, update+"s2", "application/json", `{"delete":"2"}`) })
			} else if isUpdate(call) {
				overwrite.Do(func() { post(t, update+"s1", "application/json", `[{"id":"3"}]`) })
			}
			return false
		})
		c.repair(t).exits(1).finds("kept", "1:s1", "2:s1", "3:s1", "5:s1").says("deleted already").finds("removed", "4:s1")
		holds(t, c.s1, "1 2 3")
		holds(t, c.s2, "3 4 5")
	})

	t.Run("a winner that goes at the last moment is reported", func(t *testing.T) {
		c.duplicate(t, []doc{{"id": "1", "v_s": "precious"}}, numbered(1, 1))
		c.before(isUpdate, func() { post(t, update+"s2", "application/json", `{"delete":"1"}`) })
		if run := c.repair(t).exits(1).finds("orphaned", "1:s1"); !strings.Contains(run.backup(), "precious") {
			t.Error("the copy is not in the backup")
		}
	})

	t.Run("a handler that ignores versions stops the repair", func(t *testing.T) {
		c.duplicate(t, numbered(1, 3), numbered(1, 3))
		c.intercept(func(call tapped) bool {
			if isUpdate(call) {
				call.URL.RawQuery += "&update.chain=local"
			}
			return false
		})
		c.repair(t).exits(2).says("ignores a delete's _version_")
	})

	t.Run("nothing goes without a backup", func(t *testing.T) {
		c.duplicate(t, numbered(1, 2), numbered(1, 2))
		c.intercept(nil)
		newAudit(t, c.taps, append(repairing(c.name, "n_i"), "--backup-dir", "absent")...).exits(2).says("saving stale copies")
		if n := c.count(isUpdate); n > 0 {
			t.Errorf("%d updates were sent", n)
		}
	})
}

func TestAuditCutShort(t *testing.T) {
	c := newRepairCase(t, "audit_cut")
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 2, syscall.SIGKILL: -1} {
		t.Run("a repair that is ended by "+signal.String()+" has saved what it removed", func(t *testing.T) {
			c.duplicate(t, numbered(101, 250), numbered(101, 250))
			run := c.repair(t)
			started := make(chan struct{})
			var updates atomic.Int32
			// The first update tries the guard, and the second has a batch.
			c.intercept(func(call tapped) bool {
				if !isUpdate(call) || updates.Add(1) != 2 {
					return false
				}
				reply := call.pass()
				<-started
				_ = run.command.Process.Signal(signal)
				time.Sleep(100 * time.Millisecond)
				_, _ = call.reply.Write(reply.Body.Bytes())
				return true
			})
			must(t, run.command.Start())
			close(started)
			saved := run.exits(status).backup()
			if signal == syscall.SIGINT {
				run.says(`"removed":100,`).says(`"complete":false`)
			}
			index(t, c.name, []doc{})
			left := get(t, c.s1.Replicas[0].URL+"/select?q=*:*&distrib=false&rows=200").values("id")
			if len(left) != 50 {
				t.Errorf("%d copies are left", len(left))
			}
			for _, d := range numbered(101, 250) {
				if id := d["id"].(string); !slices.Contains(left, id) && !strings.Contains(saved, `"id":"`+id+`"`) {
					t.Errorf("%s is neither in the index nor in the backup", id)
				}
			}
			again := c.repair(t)
			again.command.Dir = run.command.Dir
			if !strings.Contains(again.exits(0).backup(), saved) {
				t.Error("the first backup was overwritten")
			}
			holds(t, c.s1, "")
		})
	}

	t.Run("a failure is not a verdict", func(t *testing.T) {
		newAudit(t, nil, "absent").exits(2).says(`unknown collection "absent"`)
		newAudit(t, nil, c.name, "--repair").exits(2).says("--repair needs --newest-by")
		newAudit(t, nil, c.name, "--newest-by", "tags_ss").exits(2).says("multi-valued")
		for want, fault := range map[string]func(tapped){
			"403": func(call tapped) { call.reply.WriteHeader(http.StatusForbidden) },
			"cut short": func(call tapped) {
				whole := call.pass().Body.Bytes()
				_, _ = call.reply.Write(whole[:len(whole)/2])
			},
		} {
			c.intercept(func(call tapped) bool {
				isHit := strings.Contains(call.URL.Path, "_s2_") && strings.HasSuffix(call.URL.Path, "/export")
				if isHit {
					fault(call)
				}
				return isHit
			})
			newAudit(t, c.taps, c.name, "--json").exits(2).says(want).says(`{"kind":"error"`).finds("summary")
		}
	})
}

func TestAuditOfSeveralCollections(t *testing.T) {
	createI2(t, "audit_a", numbered(1, 2), numbered(2, 3))
	create(t, "audit_b", "router.name=implicit&shards=s1&tlogReplicas=1&pullReplicas=1")
	view, _ := viewOf(t, "audit_b")
	for _, replica := range view.Collections[0].Shards[0].Replicas {
		if replica.Type == "PULL" {
			get(t, replica.URL+"/replication?command=disablepoll").is(http.StatusOK)
		}
	}
	indexOn(t, "audit_b", "s1", numbered(1, 3))
	collectionsAPI(t, "CREATEALIAS&name=audit_both&collections=audit_a,audit_b")
	newAudit(t, nil, repairing("audit_both", "_version_")...).exits(0).
		finds("duplicate", "2:s2,s1").finds("removed", "2:s1").finds("disagreement").says("is behind on 3 ids")
	collectionsAPI(t, "DELETEALIAS&name=audit_both")

	create(t, "audit_holed", "router.name=implicit&shards=s1&createNodeSet=EMPTY")
	all := newTaps(t, cloud.Nodes)
	all.intercept(func(call tapped) bool {
		if call.params.Get("action") != "CLUSTERSTATUS" {
			return false
		}
		status := regexp.MustCompile(`("type":"PULL",[^}]*"state":")active|("state":")active("[^}]*"type":"PULL")`).
			ReplaceAll(call.pass().Body.Bytes(), []byte("${1}${2}down${3}"))
		_, _ = call.reply.Write(status)
		return true
	})
	settings := fmt.Sprintf("solr: [%s/solr]\n", all.servers[0].URL)
	newAuditWith(t, settings, "audit_b").exits(2).says("audit_b: INCOMPLETE").says("not active: audit_b_s1_replica_p")
	newAudit(t, nil, "audit_holed").exits(2).says("shard s1: no active replica")
}

func TestAuditOfStandaloneCores(t *testing.T) {
	own := startOwnSolr(t, true)
	node := own.Nodes[0]
	files, err := own.Configset(localsolr.Additions{})
	must(t, err)
	for _, core := range []string{"a", "b", "follower"} {
		must(t, os.CopyFS(filepath.Join(node.Home, core, "conf"), files))
		_, err := node.Call(t.Context(), "/admin/cores?action=CREATE&name="+core, nil)
		must(t, err)
	}
	must(t, own.Index(t.Context(), "a", numbered(1, 2)))
	must(t, own.Index(t.Context(), "b", numbered(2, 3)))
	settings := fmt.Sprintf("static:\n  books: {a: [%s/a, %[1]s/follower], b: [%[1]s/b]}\n", node.URL)
	newAuditWith(t, settings, repairing("books", "_version_")...).exits(0).finds("removed", "2:a").says("is behind on 2 ids")
	get(t, node.URL+"/a/select?q=*:*").lists("1")
	get(t, node.URL+"/b/select?q=*:*").lists("2 3")
}
