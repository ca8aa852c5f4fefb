package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/solrgate/solrgate/internal/compare"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/terminal"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/proxy"
	"github.com/solrgate/solrgate/router"
)

const (
	passwordVariable      = "SOLRGATE_CALLER_PASSWORD"
	authorizationVariable = "SOLRGATE_CALLER_AUTHORIZATION"
)

type compareCommand struct {
	Files []string `arg:"" name:"file" help:"solr.log, a request log or a list of URLs, plain or gzipped; - is standard input."`
	clusterFlags
	Gateway      string  `placeholder:"URL" help:"A running gateway (default: one of the command's own, on loopback)."`
	Rate         float64 `default:"10" placeholder:"N" help:"Requests a second to Solr, and as many to the gateway (default: 10)."`
	Max          uint    `placeholder:"N" help:"Stop after this many reads (default: all)."`
	User         string  `placeholder:"NAME" help:"Search as this user, whose password is in --password-file or SOLRGATE_CALLER_PASSWORD."`
	PasswordFile string  `placeholder:"FILE" help:"A file that holds the password of --user."`
	JSON         bool    `help:"Write every finding, and then the summary, as a line of JSON."`
	Limit        uint16  `default:"20" placeholder:"N" help:"Findings of each kind to list without --json; 0 lists all (default: 20)."`
}

func (compareCommand) Help() string {
	return `Only what a gateway with read_only would let through is sent, and only to the cluster and gateway named here.

The exit status is 0 if nothing differs, 1 if something does, and 2 if the comparison failed.

Examples:

  solrgate compare /var/solr/logs/solr.log --solr http://127.0.0.1:8983/solr
  solrgate compare urls.txt --solr http://127.0.0.1:8983/solr --gateway http://127.0.0.1:8980 --rate 50`
}

func (c *compareCommand) Run(ctx context.Context, command *kong.Context) error {
	report := compare.NewReport(os.Stdout, terminal.ReportOptions{JSON: c.JSON, Limit: int(c.Limit), Progress: progressTerminal()})
	err := c.compare(ctx, report)
	if errors.Is(err, compare.ErrLogin) {
		err = fmt.Errorf("%w: give --user, with its password in --password-file or %s", err, passwordVariable)
	}
	if err = errors.Join(err, report.End(err)); err != nil {
		return failure{cause: err}
	}
	if report.HasDifferences() {
		command.Exit(exitFindings)
	}
	return nil
}

func (c *compareCommand) compare(ctx context.Context, report *compare.Report) error {
	if !(c.Rate > 0) {
		return errors.New("--rate must be above 0")
	}
	authorization, err := c.authorization()
	if err != nil {
		return err
	}
	settings, err := c.settings(config.Flags{})
	if err != nil {
		return err
	}
	// Another region's answers would say nothing about the gateway.
	settings.Fallback = nil
	allowed, err := proxyOptions(&settings)
	if err != nil {
		return err
	}
	log, err := compare.Open(c.Files, os.Stdin)
	if err != nil {
		return err
	}
	routes, err := connect(ctx, &settings, max(settings.LogLevel, slog.LevelWarn))
	if err != nil {
		return err
	}
	routes.Configure(routerOptions(&settings, 0))
	go routes.Monitor(ctx)
	allowed.Regions = router.Regions{routes}

	gateway, stop, err := c.gateway(ctx, settings)
	if err != nil {
		return err
	}
	defer stop()
	return compare.Run(ctx, log, compare.Options{
		Solr:          routes,
		Gateway:       gateway,
		CheckRead:     func(ctx context.Context, path, query string) error { return proxy.CheckRead(ctx, allowed, path, query) },
		Authorization: authorization,
		Rate:          c.Rate,
		Max:           int(c.Max),
		Timeout:       settings.Timeout,
	}, report)
}

// authorization is the caller's. It is never the gateway's own account, which
// may have rights that the requests' authors lack.
func (c *compareCommand) authorization() (string, error) {
	login := config.Login{Username: c.User, Password: os.Getenv(passwordVariable)}
	if c.PasswordFile != "" {
		text, err := os.ReadFile(c.PasswordFile)
		if err != nil {
			return "", fmt.Errorf("--password-file: %w", err)
		}
		login.Password = strings.TrimRight(string(text), "\r\n")
	}
	switch {
	case c.User == "" && c.PasswordFile != "":
		return "", errors.New("--password-file needs --user")
	case c.User == "":
		return os.Getenv(authorizationVariable), nil
	case login.Password == "" || strings.Contains(c.User, ":"):
		return "", fmt.Errorf("--user takes a name alone, and needs a password in --password-file or %s", passwordVariable)
	}
	return login.Authorization(), nil
}

// gateway returns a client of the gateway to compare, which may have to be started.
func (c *compareCommand) gateway(ctx context.Context, settings config.Settings) (client transport.Client, stop func(), err error) {
	if c.Gateway != "" {
		base, err := url.Parse(strings.TrimSuffix(strings.TrimRight(c.Gateway, "/"), transport.Prefix) + transport.Prefix)
		if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "" {
			return nil, nil, errors.New("--gateway must be a URL without a login, such as http://127.0.0.1:8980")
		}
		client = transport.New(base, transport.Options{})
		return client, client.Close, nil
	}

	settings.Listen, settings.AdminListen, settings.TLS = "127.0.0.1:0", "127.0.0.1:0", config.KeyPair{}
	settings.ReadOnly, settings.DrainDelay, settings.LogLevel = true, 0, slog.LevelError
	ports, err := listen(ctx, &settings)
	if err != nil {
		return nil, nil, err
	}
	serving, stopServing := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer ports.close()
		if err := runGateway(serving, &settings, ports, nil); err != nil && serving.Err() == nil {
			newLog(slog.LevelError, settings.LogFormat).Error("the gateway has stopped", "error", err)
		}
	}()
	client = transport.New(&url.URL{Scheme: "http", Host: ports.main.Addr().String(), Path: transport.Prefix}, transport.Options{})
	return client, func() {
		client.Close()
		stopServing()
		<-ended
	}, nil
}
