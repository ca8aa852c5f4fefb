package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(flags Flags, env map[string]string) (Settings, error) {
	s, err := Load(flags, func(name string) string { return env[name] })
	if err == nil {
		err = s.Validate()
	}
	return s, err
}

func TestFlagThenVariableThenFileThenDefault(t *testing.T) {
	file := write(t, "solr: [http://file:1/solr]\nlisten: file:1\nadmin_listen: file:2\nregion: file\nrewrite: {a: b}\naccount: {username: me}")
	env := map[string]string{
		"SOLRGATE_ZK": "env:2181", "SOLRGATE_LISTEN": "env:1", "SOLRGATE_ADMIN_LISTEN": "env:2", "SOLRGATE_DRAIN_DELAY": "3s",
		"SOLRGATE_HEALTH_COLLECTIONS": "a, b", "SOLRGATE_REWRITE": `{"c:1": "d:2"}`, "SOLRGATE_LOG_LEVEL": "warn",
		"SOLRGATE_ACCOUNT_PASSWORD_FILE": write(t, "p: #w \r\n"),
	}
	got, err := load(Flags{File: file, Listen: "flag:1"}, env)

	want := Defaults()
	want.ZK, want.Listen, want.AdminListen, want.Region = "env:2181", "flag:1", "env:2", "file"
	want.DrainDelay, want.LogLevel, want.Rewrite = 3*time.Second, slog.LevelWarn, map[string]string{"c:1": "d:2"}
	want.Health.Collections = List{"a", "b"}
	want.Account.Username, want.Account.Password, want.Account.PasswordFile = "me", "p: #w ", env["SOLRGATE_ACCOUNT_PASSWORD_FILE"]
	want.files = []string{file, want.Account.PasswordFile}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}

	flagged := Source{Solr: []string{"http://flag:1/solr"}}
	if got, err := load(Flags{File: file, Source: flagged}, env); err != nil || !reflect.DeepEqual(got.Source, flagged) {
		t.Errorf("got %+v, %v", got.Source, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                            "say where Solr is",
		"zk: a\n\nhealth:\n  colections: []":          `(line |L)4.*colections|colections.*(line |L)4`,
		"zk: a\ntimeout: 30":                          `(line |L)2`,
		"zk: a\ntimeout: 0s":                          "above zero",
		"zk: a\nsolr: [http://a/solr]":                "only one of",
		"zk: a\n---\nlisten: b":                       "one YAML document",
		"solr: [localhost:8983]":                      "not a URL like http://127.0.0.1:8983/solr",
		"solr: [http://a:8983]":                       "not a URL like",
		"solr: [http://me:hunter2@a/solr]":            "account.username",
		"static: {a: {b: [http://a/solr]}}":           `static\.a\.b.*not a URL like`,
		"static: {a: {b: []}}":                        "has no cores",
		"zk: a\nfallback:\n- zk: b\n  regoin: c":      `(line |L)4.*regoin|regoin.*(line |L)4`,
		"zk: a\nfallback: [{zk: b}, {zk: c}]":         "a name of its own",
		"zk: a\nfallback: [{region: b}]":              "fallback 1: say where",
		"zk: a\ndrain: {regions: west}":               `no region "west"`,
		"zk: a\ncollections: {a: {shadow: a}}":        "collections.a.shadow",
		"zk: a\nlimits: {body: lots}":                 "not a size",
		"zk: a\nlimits: {searches: 0}":                "limits.searches must be above zero",
		"zk: a\ncollections: {a: {native_share: 50}}": "collections.a.native_share",
		"zk: a\ntls: {cert_file: load.go}":            "both cert_file and key_file",
		"zk: a\naccount: hunter2":                     `(line |L)2`,
		"zk: a\naccount: {password:hunter2}":          `(line |L)2`,
		"zk: a\naccount: {password: *hunter2}":        `(line |L)2|anchor`,
		"zk: a\nrewrite: {a: http://b}":               "HOST:PORT",
	} {
		_, err := load(Flags{File: write(t, text)}, nil)
		if err == nil || !regexp.MustCompile("(?s)"+want).MatchString(err.Error()) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if _, err := load(Flags{}, map[string]string{"SOLRGATE_TIMEOUT": "soon"}); err == nil || !strings.Contains(err.Error(), "SOLRGATE_TIMEOUT") {
		t.Errorf("got %v", err)
	}
}

func TestAListCanBeWrittenWithCommas(t *testing.T) {
	got, err := load(Flags{File: write(t, "\ufeffsolr: http://a/solr, http://b/solr\r\nhealth: {collections: films}\r\n")}, nil)
	if err != nil || !slices.Equal(got.Solr, []string{"http://a/solr", "http://b/solr"}) || !slices.Equal(got.Health.Collections, []string{"films"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAFallbackHasHomesAccountUnlessItHasItsOwn(t *testing.T) {
	file := write(t, "zk: a\naccount: {username: me, password_file: "+write(t, "pw")+"}")
	for text, want := range map[string]string{"http://b/solr": "me:pw", "[{zk: b, account: {username: you, password: x}}]": "you:x"} {
		got, err := load(Flags{File: file}, map[string]string{"SOLRGATE_FALLBACK": text})
		if err != nil {
			t.Fatal(err)
		}
		if region := got.Regions()[1]; region.Region != "fallback" || region.Account.Username+":"+region.Account.Password != want {
			t.Errorf("%s: got %+v", text, region)
		}
	}
}

func TestExamplesLoad(t *testing.T) {
	examples, _ := filepath.Glob("../../configs/*.yaml")
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		if filepath.Base(example) == "alerts.yaml" {
			continue // Those are for Prometheus.
		}
		if _, err := load(Flags{File: example}, map[string]string{"SOLRGATE_ACCOUNT_USERNAME": "me", "SOLRGATE_ACCOUNT_PASSWORD": "x"}); err != nil {
			t.Errorf("%s: %v", example, err)
		}
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	manual, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed, declared []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z_.]+)` \\|").FindAllSubmatch(manual, -1) {
		listed = append(listed, string(row[1]))
	}
	for key := range fields("", reflect.ValueOf(Defaults())) {
		declared = append(declared, key)
	}
	if !slices.Equal(listed, declared) {
		t.Errorf("the manual lists %v\nthe code has %v", listed, declared)
	}
}
