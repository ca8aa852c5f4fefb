package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// startHAProxy runs configs/haproxy.cfg in front of two servers until the test ends, and returns its URL.
func startHAProxy(t *testing.T, first, second string, retries int) string {
	t.Helper()
	example, err := os.ReadFile("../configs/haproxy.cfg")
	must(t, err)
	text := string(example)
	for theirs, ours := range map[string]string{
		"bind :8980": "bind fd@3", "192.0.2.1:8980": hostOf(t, first), "192.0.2.2:8980": hostOf(t, second), "retries 2": fmt.Sprint("retries ", retries),
	} {
		if !strings.Contains(text, theirs) {
			t.Fatalf("haproxy.cfg lacks %q", theirs)
		}
		text = strings.ReplaceAll(text, theirs, ours)
	}
	file := filepath.Join(t.TempDir(), "haproxy.cfg")
	write(t, file, text)

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()
	haproxy := exec.CommandContext(t.Context(), "haproxy", "-db", "-dW", "-n", "1000", "-f", file) // -dW makes a warning fatal.
	var output strings.Builder
	haproxy.ExtraFiles, haproxy.Stderr = []*os.File{socket}, &output
	localsolr.TieToParent(haproxy)
	must(t, haproxy.Start())
	t.Cleanup(func() {
		_ = haproxy.Wait() // The end of the test kills it.
		if t.Failed() {
			t.Log(output.String())
		}
	})
	return "http://" + listener.Addr().String()
}

func TestHAProxyCarriesBothProtocolsThroughADrain(t *testing.T) {
	settings := "solr: [" + cloud.Nodes[0].URL + "]\ndrain_delay: "
	leaving, staying := serve(t, settings+"5s"), serve(t, settings+"0s")
	front := startHAProxy(t, leaving.URL, staying.URL, 0)
	search := func(t *testing.T, through *http.Client) {
		send(t, through, http.MethodGet, front+"/solr/things/select?q=*:*", nil).exact()
		send(t, through, http.MethodPost, front+"/solr/things/query", strings.NewReader(`{"query":"*:*"}`), "Content-Type", "application/json").exact()
	}
	// Each protocol keeps two connections busy, and so has one to the gateway that leaves.
	var clients []*http.Client
	eachProtocol(t, func(t *testing.T, through *http.Client) {
		for range 2 {
			own := through.Transport.(*http.Transport).Clone()
			clients = append(clients, &http.Client{Transport: own})
			search(t, clients[len(clients)-1])
		}
	})
	get(t, leaving.AdminURL+"/metrics").says(`collection="things"`)

	must(t, leaving.Signal(syscall.SIGTERM))
	ended := make(chan error, 1)
	go func() { ended <- leaving.Wait() }()
	for hasEnded := false; !hasEnded; time.Sleep(20 * time.Millisecond) {
		hasEnded = len(ended) > 0
		for _, through := range clients {
			search(t, through)
		}
	}
	for _, through := range clients {
		through.CloseIdleConnections()
	}
}

func TestHAProxyNeverRepeatsAWrite(t *testing.T) {
	var writes atomic.Int32
	breaking := func() string {
		server := httptest.NewUnstartedServer(nil)
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetHTTP1(true)
		server.Config.Protocols.SetUnencryptedHTTP2(true)
		server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/refuse":
				writes.Add(1)
				w.WriteHeader(http.StatusServiceUnavailable)
			case "/die":
				// Only once, so that a client that repeats it does not go on for a minute.
				if writes.Add(1) == 1 {
					server.CloseClientConnections()
				}
			}
		})
		server.Start()
		t.Cleanup(server.Close)
		return server.URL
	}
	front := startHAProxy(t, breaking(), breaking(), 2)
	eachProtocol(t, func(t *testing.T, through *http.Client) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			for _, path := range []string{"/die", "/refuse"} {
				through.CloseIdleConnections() // On a used one, Go's client may itself repeat a GET.
				request, err := http.NewRequestWithContext(t.Context(), method, front+path, nil)
				must(t, err)
				if reply, err := through.Do(request); err == nil {
					must(t, reply.Body.Close())
				}
				if n := writes.Swap(0); n != 1 {
					t.Errorf("%s %s was sent %d times", method, path, n)
				}
			}
		}
	})
}
