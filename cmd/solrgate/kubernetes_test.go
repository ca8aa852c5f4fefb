package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"

	"github.com/solrgate/solrgate/internal/config"
)

// manifest has the fields, of any kind of object, that must agree with the gateway.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Ports []struct {
			TargetPort string `yaml:"targetPort"`
		}
		Template struct{ Spec pod }
	}
}

type pod struct {
	Grace          int         `yaml:"terminationGracePeriodSeconds"`
	InitContainers []container `yaml:"initContainers"`
	Containers     []container
	Volumes        []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
	}
}

type container struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name   string
		Number string `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Resources struct{ Limits struct{ Memory string } }
	Startup   *probe `yaml:"startupProbe"`
	Readiness *probe `yaml:"readinessProbe"`
	Liveness  *probe `yaml:"livenessProbe"`
}

type probe struct {
	Get  struct{ Path, Port string } `yaml:"httpGet"`
	Exec struct{ Command []string }
}

func (c container) port(name string) string {
	for _, port := range c.Ports {
		if port.Name == name {
			return port.Number
		}
	}
	return "no port named " + name
}

// deployed is the gateway of one file.
type deployed struct {
	container
	objects  map[string]manifest // By kind.
	grace    time.Duration
	settings config.Settings
}

func deploy(t *testing.T, file string) deployed {
	d := deployed{objects: map[string]manifest{}}
	loader, err := yaml.NewLoader(strings.NewReader(read(t, "configs/kubernetes/"+file)))
	must(t, err)
	for {
		var object manifest
		if err = loader.Load(&object); errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		d.objects[object.Kind] = object
	}
	spec, files, l := d.objects["Deployment"].Spec.Template.Spec, d.objects["ConfigMap"], image(t)
	d.container, d.grace = slices.Concat(spec.InitContainers, spec.Containers)[0], time.Duration(spec.Grace)*time.Second
	l.args = d.Args
	for _, variable := range d.Env {
		l.env[variable.Name] = variable.Value
	}
	for _, volume := range spec.Volumes {
		for _, mount := range d.Mounts {
			if mount.Name == volume.Name && volume.ConfigMap.Name == files.Metadata.Name {
				for name, text := range files.Data {
					l.files[path.Join(mount.Path, name)] = text
				}
			}
		}
	}
	d.settings = l.settings(t)

	limit, err := humanize.ParseBytes(d.Resources.Limits.Memory)
	must(t, err)
	target, err := humanize.ParseBytes(l.env["GOMEMLIMIT"])
	must(t, err)
	budgets := uint64(d.settings.Cache.Size + d.settings.Limits.Buffered + d.settings.Limits.StreamMemory)
	if budgets+256<<20 > limit || target <= budgets || target >= limit {
		t.Errorf("budgets of %d, GOMEMLIMIT of %d and a limit of %d bytes do not fit each other", budgets, target, limit)
	}
	return d
}

// gatewayWithoutSolr returns the address of a ready gateway whose Solr fails every call.
func gatewayWithoutSolr(t *testing.T) string {
	solr := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(solr.Close)
	settings := config.Defaults()
	settings.Solr, settings.Listen, settings.AdminListen, settings.BatchScheduling = []string{solr.URL + "/solr"}, "127.0.0.1:0", "127.0.0.1:0", false
	ports, err := listen(t.Context(), &settings)
	must(t, err)
	ended := make(chan error, 1)
	go func() { ended <- runGateway(t.Context(), &settings, ports, nil) }()
	t.Cleanup(func() { must(t, <-ended) })

	address := ports.main.Addr().String()
	starting, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for status := 0; status != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		_, status, err = fetch(starting, http.DefaultClient, "http://"+address+"/readyz")
		must(t, err)
	}
	return address
}

// passesProbes sends each probe to the gateway at address.
func (d deployed) passesProbes(t *testing.T, address string) {
	for _, p := range []*probe{d.Startup, d.Readiness, d.Liveness} {
		switch {
		case p == nil:
		case p.Exec.Command != nil:
			all, _ := parse(t, append(p.Exec.Command[1:], "--listen", address))
			must(t, all.Health.Run(t.Context()))
		case d.port(p.Get.Port) != publicPort(d.settings.Listen):
			t.Errorf("%s is asked on %s, and served on %s", p.Get.Path, d.port(p.Get.Port), d.settings.Listen)
		default:
			if body, status, err := fetch(t.Context(), http.DefaultClient, "http://"+address+p.Get.Path); status != http.StatusOK {
				t.Errorf("%s: %d %s %v", p.Get.Path, status, body, err)
			}
		}
	}
	if d.Readiness == nil || d.Liveness == nil {
		t.Error("a probe is missing")
	}
}

func TestKubernetes(t *testing.T) {
	address := gatewayWithoutSolr(t)
	if all, _ := parse(t, []string{"health", "--listen", address}); all.Health.Run(t.Context()) == nil {
		t.Fatal("/health passes without Solr, so a probe of it would too")
	}
	t.Run("central", func(t *testing.T) {
		d := deploy(t, "central.yaml")
		d.passesProbes(t, address)
		outlastsTheDrain(t, d.grace, d.settings.DrainDelay)
		if d.settings.DrainDelay == 0 {
			t.Error("the port closes while the Service still sends to it")
		}
		if served := d.objects["Service"].Spec.Ports; len(served) != 1 || d.port(served[0].TargetPort) != publicPort(d.settings.Listen) {
			t.Errorf("the Service should have the main port alone: %v", served)
		}
		if _, isGuarded := d.objects["NetworkPolicy"]; !isGuarded || d.port("admin") != publicPort(d.settings.AdminListen) {
			t.Errorf("no policy guards %s", d.settings.AdminListen)
		}
	})
	t.Run("sidecar", func(t *testing.T) {
		d := deploy(t, "sidecar.yaml")
		d.passesProbes(t, address)
		outlastsTheDrain(t, d.grace-30*time.Second, d.settings.DrainDelay) // The application stops first.
		if publicPort(d.settings.Listen)+publicPort(d.settings.AdminListen) != "" {
			t.Errorf("other pods can reach %s or %s", d.settings.Listen, d.settings.AdminListen)
		}
		if url := d.objects["Deployment"].Spec.Template.Spec.Containers[0].Env[0].Value; url != "http://"+d.settings.Listen+"/solr" {
			t.Errorf("the application calls %s, and the gateway is at %s", url, d.settings.Listen)
		}
	})
}
