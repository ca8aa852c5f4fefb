package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/transport"
	"github.com/solrgate/solrgate/router"
)

type configFlag struct {
	Config string `placeholder:"FILE" env:"SOLRGATE_CONFIG" help:"YAML settings file."`
}

// clusterFlags are shared by the commands that reach Solr.
type clusterFlags struct {
	Solr []string `placeholder:"URL" xor:"source" help:"Solr nodes to learn the cluster from."`
	ZK   string   `name:"zk" placeholder:"HOSTS[/CHROOT]" xor:"source" help:"ZooKeeper to learn the cluster from."`
	configFlag
}

// settings takes the flags that only some commands have.
func (f *clusterFlags) settings(flags config.Flags) (config.Settings, error) {
	flags.File, flags.Source = f.Config, config.Source{Solr: f.Solr, ZK: f.ZK}
	settings, err := config.Load(flags, os.Getenv)
	if err != nil {
		return settings, err
	}
	return settings, settings.Validate()
}

// connect is for a command that works on the home region and ends. It returns
// after the first attempt to read the topology, whose failure is logged.
func connect(ctx context.Context, settings *config.Settings, level slog.Level) (*router.Router, error) {
	log := newLog(level, settings.LogFormat)
	watcher, err := newWatcher(reachOf(settings, &settings.Cluster), log)
	if err != nil {
		return nil, err
	}
	go watcher.Run(ctx)
	select {
	case <-watcher.Started():
		return router.New(watcher, router.Options{Region: settings.Region}, log)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func newLog(level slog.Leveler, format string) *slog.Logger {
	if format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// reach is all that a watcher is made from, in a form that can be compared.
type reach struct {
	config.Cluster
	sysProps   []string
	interval   time.Duration
	shardReply config.Size
}

func reachOf(settings *config.Settings, region *config.Cluster) reach {
	return reach{*region, slices.Sorted(maps.Keys(settings.Locality.SysProps)), settings.RefreshInterval, settings.Limits.ShardReply}
}

func newWatcher(r reach, log *slog.Logger) (*cluster.Watcher, error) {
	asCallers, callersErr := r.SolrTLS.Config(r.SolrTLS.Callers)
	asGateway, gatewayErr := r.SolrTLS.Config(cmp.Or(r.Account.KeyPair, r.SolrTLS.Callers))
	if err := errors.Join(callersErr, gatewayErr); err != nil {
		return nil, err
	}
	return cluster.NewWatcher(cluster.Options{
		Seeds:         r.Solr,
		ZooKeeper:     r.ZK,
		Static:        r.Static,
		Rewrite:       r.Rewrite,
		Authorization: r.Account.Authorization(),
		ForCallers:    transport.Options{TLS: asCallers, MaxReplyBytes: int(r.shardReply)},
		ForGateway:    transport.Options{TLS: asGateway},
		SysProps:      r.sysProps,
		Interval:      r.interval,
		Log:           log,
	})
}
