package main

import "context"

// listenFlags are shared by the commands that run a gateway.
type listenFlags struct {
	Listen      string `placeholder:"HOST:PORT" help:"Address for applications (default 127.0.0.1:8980)."`
	AdminListen string `placeholder:"HOST:PORT" help:"Address for metrics and profiles (default 127.0.0.1:8981)."`
}

type serveCommand struct {
	clusterFlags
	listenFlags
}

func (serveCommand) Help() string {
	return "Example:\n\n  solrgate serve --solr http://127.0.0.1:8983/solr"
}

func (c *serveCommand) Run(ctx context.Context) error {
	settings, err := c.settings(c.listenFlags)
	if err != nil {
		return err
	}
	ports, err := listen(ctx, &settings)
	if err != nil {
		return err
	}
	defer ports.close()
	return runGateway(ctx, &settings, ports)
}
