// Command solrgate is a stateless gateway in front of Apache Solr.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

const description = `A stateless gateway in front of Apache Solr's shard nodes.

Examples:

  solrgate demo
  solrgate serve --solr http://127.0.0.1:8983/solr`

type commands struct {
	Serve     serveCommand     `cmd:"" help:"Run the gateway."`
	Demo      demoCommand      `cmd:"" help:"Run the gateway in front of a local Solr with sample films."`
	Doctor    doctorCommand    `cmd:"" help:"Check a cluster and explain each finding; --fix switches exact scores on."`
	Audit     auditCommand     `cmd:"" help:"Find duplicate ids, misplaced documents and replicas that disagree."`
	Compare   compareCommand   `cmd:"" help:"Replay the reads in a log against Solr and the gateway, and report where they differ."`
	Feed      feedCommand      `cmd:"" help:"Take changes from Kafka into the snapshot store and every region."`
	Reindex   reindexCommand   `cmd:"" help:"Build a new collection beside an alias, and swap it in without losing a write."`
	Partition partitionCommand `cmd:"" help:"Split a file of documents into one file for each shard."`
	Health    healthCommand    `cmd:"" help:"Ask a running gateway for its health, and exit with 1 if it fails."`
	Version   versionCommand   `cmd:"" help:"Print the version, the commit and the platform."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	parser := newParser(&commands{}, kong.BindTo(ctx, (*context.Context)(nil)))
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	parser.FatalIfErrorf(err)
	command.FatalIfErrorf(command.Run())
}

func newParser(into *commands, options ...kong.Option) *kong.Kong {
	return kong.Must(into, append(options, kong.Name("solrgate"), kong.Description(description))...)
}
