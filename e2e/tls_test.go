package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/solrgate/solrgate/internal/localsolr"
)

// certify writes a self-signed certificate for loopback to NAME.crt and NAME.key.
func certify(t *testing.T, dir, name string) tls.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certPEM, keyPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	write(t, filepath.Join(dir, name+".crt"), string(certPEM))
	write(t, filepath.Join(dir, name+".key"), string(keyPEM))
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	must(t, err)
	return pair
}

// trusting returns a client that trusts one certificate, and may show another.
func trusting(t *testing.T, certFile string, useHTTP2 bool, own ...tls.Certificate) *http.Client {
	t.Helper()
	text, err := os.ReadFile(certFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	var protocols http.Protocols
	protocols.SetHTTP1(!useHTTP2)
	protocols.SetHTTP2(useHTTP2)
	transport := &http.Transport{Protocols: &protocols, TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: own}}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: time.Minute}
}

func TestTLSTowardsApplications(t *testing.T) {
	dir := t.TempDir()
	certify(t, dir, "gateway")
	cert, file := filepath.Join(dir, "gateway.crt"), filepath.Join(dir, "solrgate.yaml")
	write(t, file, fmt.Sprintf("solr: [%s]\ntls: {cert_file: %q, key_file: %q}", cloud.Nodes[0].URL, cert, filepath.Join(dir, "gateway.key")))
	gateway := changeable{Gateway: launch(t, nil, "--config", file), t: t}
	address := hostOf(t, gateway.URL)
	searchBothWays := func() {
		for _, useHTTP2 := range []bool{false, true} {
			through := trusting(t, cert, useHTTP2)
			send(t, through, http.MethodGet, "https://"+address+"/solr/things/select?q=*:*", nil).exact()
			send(t, through, http.MethodGet, "https://"+address+"/solr/things/select?q=*:*&rows=500"+grouped, nil).delegated("group").has("response.numFound", "430")
		}
	}
	searchBothWays()
	if output, err := exec.CommandContext(t.Context(), binary, "health", "--config", file, "--listen", address).CombinedOutput(); err != nil {
		t.Errorf("solrgate health: %v\n%s", err, output)
	}
	gateway.after(accepted, func() { certify(t, dir, "gateway") })
	searchBothWays()
	gateway.after(rejected, func() { write(t, filepath.Join(dir, "gateway.key"), "half written") })
	searchBothWays()
}

// startSolrWithTLS runs a node that knows its clients by their certificates.
func startSolrWithTLS(t *testing.T, dir string) *localsolr.Cluster {
	t.Helper()
	store := filepath.Join(dir, "solr.p12")
	keytool := func(args ...string) {
		command := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(cloud.Java), "keytool"), append(args, "-J"+quickJava, "-keystore", store, "-storepass", "secret")...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("keytool: %v\n%s", err, output)
		}
	}
	keytool("-genkeypair", "-alias", "solr", "-keyalg", "EC", "-dname", "CN=solr", "-ext", "SAN=IP:127.0.0.1")
	keytool("-exportcert", "-alias", "solr", "-rfc", "-file", "solr.crt")
	own := certify(t, dir, "gateway")
	callers := certify(t, dir, "callers")
	for _, name := range []string{"gateway", "callers"} {
		keytool("-importcert", "-noprompt", "-alias", name, "-file", name+".crt")
	}
	solr, err := cloud.Start(t.Context(), localsolr.ClusterOptions{
		Nodes: 1, JavaOptions: func(int) string { return quickJava }, HTTPS: trusting(t, filepath.Join(dir, "solr.crt"), false, own),
		Env: []string{
			"SOLR_SSL_ENABLED=true", "SOLR_SSL_NEED_CLIENT_AUTH=true", "SOLR_SSL_CHECK_PEER_NAME=false", "SOLR_SSL_CLIENT_HOSTNAME_VERIFICATION=false",
			"SOLR_SSL_KEY_STORE=" + store, "SOLR_SSL_KEY_STORE_PASSWORD=secret", "SOLR_SSL_TRUST_STORE=" + store, "SOLR_SSL_TRUST_STORE_PASSWORD=secret",
		},
	})
	must(t, err)
	t.Cleanup(func() { must(t, solr.Stop()) })

	must(t, solr.UploadConfigset(t.Context(), "plain", localsolr.Additions{}))
	for _, name := range []string{"open", "secret"} {
		must(t, solr.CreateCollection(t.Context(), name, "plain", "numShards=2"))
		must(t, solr.Index(t.Context(), name, numbered(1, 3)))
	}
	security, err := json.Marshal(doc{
		"authentication": doc{"class": "solr.CertAuthPlugin"},
		"authorization": doc{"class": "solr.RuleBasedAuthorizationPlugin", "user-role": doc{"CN=gateway": "admin", "CN=solr": "admin", "CN=callers": "reader"}, "permissions": []doc{
			{"name": "read", "collection": "open", "role": []string{"admin", "reader"}},
			{"name": "all", "role": "admin"},
		}},
	})
	must(t, err)
	_, err = connectZooKeeper(t, solr.ZooKeeper).Set("/security.json", security, -1)
	must(t, err)
	var status int
	eventually(t, "Solr enforces the rules", func() bool {
		status = send(t, trusting(t, filepath.Join(dir, "solr.crt"), false, callers), http.MethodGet, solr.Nodes[0].URL+"/secret/select", nil).status
		return status != http.StatusOK
	})
	if status == http.StatusUnauthorized && solr.Version == "10.0.0" {
		t.Skip("this Solr's CertAuthPlugin does not see a client's certificate")
	}
	return solr
}

func TestNoCallerInheritsTheGatewaysCertificate(t *testing.T) {
	dir := t.TempDir()
	solr := startSolrWithTLS(t, dir)
	pair := func(name string) string {
		return fmt.Sprintf("{cert_file: %q, key_file: %q}", filepath.Join(dir, name+".crt"), filepath.Join(dir, name+".key"))
	}
	base := fmt.Sprintf("solr: [%s]\naccount: %s\nsolr_tls:\n  ca_file: %q\n", solr.Nodes[0].URL, pair("gateway"), filepath.Join(dir, "solr.crt"))
	gateway := serveChangeable(t, base)
	const all = "/select?q=*:*&sort=id asc"

	// Without a certificate for callers, Solr takes none of their requests.
	for _, path := range []string{"/solr/open" + all, "/solr/admin/collections?action=LIST"} {
		if got := get(t, gateway.URL+path); got.status == http.StatusOK {
			t.Errorf("%s was answered", path)
		}
	}
	gateway.after(rejected, func() { write(t, gateway.file, base+"  callers: "+pair("gateway")) })

	gateway.set("  callers: " + pair("callers"))
	get(t, gateway.URL+"/solr/secret"+all).is(http.StatusForbidden)
	get(t, gateway.URL+"/solr/open"+all).exact().lists("1 2 3")
	get(t, gateway.URL+"/solr/open"+all+grouped).delegated("group").lists("1 2 3")
	get(t, gateway.URL+"/solr/admin/collections?action=LIST").is(http.StatusForbidden)
	get(t, gateway.URL+"/health").is(http.StatusOK).has("zkConnected", "true")

	distrustful := serve(t, fmt.Sprintf("solr: [%s]\naccount: %s", solr.Nodes[0].URL, pair("gateway")))
	get(t, distrustful.URL+"/solr/open"+all).is(http.StatusServiceUnavailable).says("certificate")
}
