package main

import (
	"encoding/json"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/proxy"
)

// These tests hold the deployment files to the gateway's real flags, settings and
// timing. make check-configs gives them to the programs that will read them.

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", path))
	must(t, err)
	return string(text)
}

// directive returns the rest of the line that starts with prefix.
func directive(t *testing.T, text, prefix string) string {
	t.Helper()
	found := regexp.MustCompile(`(?m)^` + prefix + `(.*)$`).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no line starts with %s", prefix)
	}
	return found[1]
}

// launch is how a file starts the gateway.
type launch struct {
	args       []string
	env, files map[string]string
}

// image is the Dockerfile's launch, which the others overrule.
func image(t *testing.T) launch {
	t.Helper()
	dockerfile, l := read(t, "Dockerfile"), launch{env: map[string]string{}, files: map[string]string{}}
	must(t, json.Unmarshal([]byte(directive(t, dockerfile, "CMD ")), &l.args))
	for pair := range strings.FieldsSeq(directive(t, dockerfile, "ENV ")) {
		name, value, _ := strings.Cut(pair, "=")
		l.env[name] = value
	}
	return l
}

// settings are those that serve would run with.
func (l launch) settings(t *testing.T) config.Settings {
	t.Helper()
	unread := maps.Clone(l.env)
	_, err := config.Load(config.Flags{}, func(name string) string { delete(unread, name); return "" })
	must(t, err)
	for name, value := range l.env {
		if strings.HasPrefix(name, "SOLRGATE_") {
			if _, isUnread := unread[name]; isUnread {
				t.Errorf("%s is not a setting", name)
			}
			t.Setenv(name, value)
		}
	}
	all, command := parse(t, l.args)
	if command.Command() != "serve" {
		t.Fatalf("it runs %s", command.Command())
	}
	if path := all.Serve.Config; path != "" {
		text, exists := l.files[path]
		if !exists {
			t.Fatalf("nothing is at %s", path)
		}
		all.Serve.Config = filepath.Join(t.TempDir(), "solrgate.yaml")
		must(t, os.WriteFile(all.Serve.Config, []byte(text), 0o600))
	}
	settings, err := all.Serve.load()
	must(t, err)
	return settings
}

func outlastsTheDrain(t *testing.T, grace, drainDelay time.Duration) {
	t.Helper()
	if need := drainDelay + proxy.ShutdownTimeout + flushTimeout; grace <= need {
		t.Errorf("the gateway is killed after %v, and may need %v", grace, need)
	}
}

// publicPort is empty for an address that only its own host can reach.
func publicPort(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if net.ParseIP(host).IsLoopback() {
		return ""
	}
	return port
}

func TestTheManualListsEveryFileInConfigs(t *testing.T) {
	manual := read(t, "docs/deploying.md")
	must(t, fs.WalkDir(os.DirFS("../.."), "configs", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(manual, "(../"+path+")") {
			t.Errorf("docs/deploying.md should say what %s is, and how it is checked", path)
		}
		return err
	}))
}

func TestTheDockerfile(t *testing.T) {
	dockerfile, l := read(t, "Dockerfile"), image(t)
	l.env["SOLRGATE_SOLR"] = "http://solr:8983/solr"
	settings := l.settings(t)
	if exposed, want := directive(t, dockerfile, "EXPOSE "), publicPort(settings.Listen)+" "+publicPort(settings.AdminListen); exposed != want {
		t.Errorf("it exposes %s, and listens on %s", exposed, want)
	}
	var check []string
	must(t, json.Unmarshal([]byte(directive(t, dockerfile, "HEALTHCHECK .* CMD ")), &check))
	parse(t, check[1:])
}

func TestCompose(t *testing.T) {
	var file struct {
		Services map[string]struct {
			Build       string
			Environment map[string]string
			Ports       []string
			Grace       time.Duration `yaml:"stop_grace_period"`
		}
	}
	must(t, yaml.Load([]byte(read(t, "configs/compose/compose.yaml")), &file))
	gateway, l := file.Services["gateway"], image(t)
	read(t, filepath.Join("configs/compose", gateway.Build, "Dockerfile"))
	maps.Copy(l.env, gateway.Environment)
	settings := l.settings(t)
	outlastsTheDrain(t, gateway.Grace, settings.DrainDelay)
	if want := []string{"127.0.0.1:8980:" + publicPort(settings.Listen), "127.0.0.1:8981:" + publicPort(settings.AdminListen)}; !slices.Equal(gateway.Ports, want) {
		t.Errorf("it publishes %v, want %v", gateway.Ports, want)
	}
	for _, seed := range settings.Solr {
		if host := strings.TrimSuffix(strings.TrimPrefix(seed, "http://"), ":8983/solr"); file.Services[host].Environment["SOLR_HOST"] != host {
			t.Errorf("no service is the node %s", seed)
		}
	}
}

func TestTheSystemdUnit(t *testing.T) {
	unit, manual := read(t, "configs/solrgate.service"), read(t, "docs/deploying.md")
	start := strings.Fields(directive(t, unit, "ExecStart="))
	const installed = "/etc/solrgate/solrgate.yaml"
	settings := launch{args: start[1:], files: map[string]string{installed: read(t, "configs/minimal.yaml")}}.settings(t)
	if !strings.Contains(manual, "solrgate "+start[0]) || !strings.Contains(manual, "configs/minimal.yaml "+installed) {
		t.Error("the manual installs the files elsewhere")
	}
	grace, err := time.ParseDuration(directive(t, unit, "TimeoutStopSec="))
	must(t, err)
	outlastsTheDrain(t, grace, 30*time.Second) // As its comment promises.
	var files int
	must(t, json.Unmarshal([]byte(directive(t, unit, "LimitNOFILE=")), &files))
	if files < 2*settings.Limits.Connections {
		t.Errorf("%d files are too few for limits.connections", files)
	}
}
