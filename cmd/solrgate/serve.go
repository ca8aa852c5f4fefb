package main

import (
	"context"
	"os"

	"github.com/solrgate/solrgate/internal/config"
)

// listenFlags are shared by the commands that run a gateway.
type listenFlags struct {
	Listen      string `placeholder:"HOST:PORT" help:"Address for applications (default 127.0.0.1:8980)."`
	AdminListen string `placeholder:"HOST:PORT" help:"Address for metrics and profiles (default 127.0.0.1:8981)."`
}

type configFlag struct {
	Config string `placeholder:"FILE" env:"SOLRGATE_CONFIG" help:"YAML settings file."`
}

type serveCommand struct {
	Solr []string `placeholder:"URL" xor:"source" help:"Solr nodes to learn the cluster from."`
	ZK   string   `name:"zk" placeholder:"HOSTS[/CHROOT]" xor:"source" help:"ZooKeeper to learn the cluster from."`
	configFlag
	listenFlags
}

func (serveCommand) Help() string {
	return "Example:\n\n  solrgate serve --solr http://127.0.0.1:8983/solr"
}

func (c *serveCommand) Run(ctx context.Context) error {
	settings, err := config.Load(config.Flags{
		File:        c.Config,
		Source:      config.Source{Solr: c.Solr, ZK: c.ZK},
		Listen:      c.Listen,
		AdminListen: c.AdminListen,
	}, os.Getenv)
	if err != nil {
		return err
	}
	if err := settings.Validate(); err != nil {
		return err
	}
	ports, err := listen(ctx, &settings)
	if err != nil {
		return err
	}
	defer ports.close()
	return runGateway(ctx, &settings, ports)
}
