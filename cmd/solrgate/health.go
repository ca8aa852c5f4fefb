package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/solrgate/solrgate/internal/config"
)

type healthCommand struct {
	Listen     string   `placeholder:"HOST:PORT" help:"The gateway's address (default: the one that serve would use)."`
	Collection []string `placeholder:"NAME" help:"Collections or aliases that must be whole."`
	Probe      string   `enum:"health,readyz,livez" default:"health" placeholder:"health|readyz|livez" help:"The path to ask. Only health, the default, follows Solr."`
	configFlag
}

func (healthCommand) Help() string {
	return "Examples:\n\n  solrgate health --collection films\n  solrgate health --probe readyz"
}

func (c *healthCommand) Validate() error {
	if len(c.Collection) > 0 && c.Probe != "health" {
		return errors.New("only --probe health looks at --collection")
	}
	return nil
}

func (c *healthCommand) Run(ctx context.Context) error {
	settings, err := config.Load(config.Flags{File: c.Config, Listen: c.Listen}, os.Getenv)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	target := url.URL{Scheme: "http", Host: dialable(settings.Listen), Path: "/" + c.Probe, RawQuery: url.Values{"collection": c.Collection}.Encode()}
	client := http.DefaultClient
	if settings.TLS.CertFile != "" {
		// The certificate is for the gateway's public name, and nothing secret is sent.
		target.Scheme, client = "https", &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	}
	body, status, err := fetch(ctx, client, target.String())
	if err != nil {
		return err
	}
	if _, err := os.Stdout.Write(body); err != nil {
		return err
	}
	if status != http.StatusOK {
		return fmt.Errorf("the gateway is not healthy: %d %s", status, http.StatusText(status))
	}
	return nil
}

func fetch(ctx context.Context, client *http.Client, url string) (body []byte, status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, 0, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return body, response.StatusCode, err
}

// dialable turns an address that listens everywhere into one on loopback.
func dialable(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}
