package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/solrgate/solrgate/internal/config"
)

// listenFlags are shared by the commands that run a gateway.
type listenFlags struct {
	Listen      string `placeholder:"HOST:PORT" help:"Address for applications (default 127.0.0.1:8980)."`
	AdminListen string `placeholder:"HOST:PORT" help:"Address for metrics and profiles (default 127.0.0.1:8981)."`
}

type serveCommand struct {
	clusterFlags
	listenFlags
	Fallback []string `placeholder:"URL" help:"Solr nodes of a second region, for the reads that this one cannot answer."`
	Writes   string   `placeholder:"all|local" help:"Which regions get writes. With several, writes are refused until this is set."`
}

func (serveCommand) Help() string {
	return "Example:\n\n  solrgate serve --solr http://127.0.0.1:8983/solr"
}

func (c *serveCommand) load() (config.Settings, error) {
	return c.settings(config.Flags{Fallback: c.Fallback, Writes: c.Writes, Listen: c.Listen, AdminListen: c.AdminListen})
}

func (c *serveCommand) Run(ctx context.Context) error {
	reloads := &reloader{hangUps: make(chan os.Signal, 1), load: c.load}
	signal.Notify(reloads.hangUps, syscall.SIGHUP)
	settings, err := reloads.load()
	if err != nil {
		return err
	}
	ports, err := listen(ctx, &settings)
	if err != nil {
		return err
	}
	defer ports.close()
	return runGateway(ctx, &settings, ports, reloads)
}
