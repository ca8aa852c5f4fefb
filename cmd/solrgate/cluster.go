package main

import (
	"context"
	"encoding/base64"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/config"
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

func (f *clusterFlags) settings(listen listenFlags) (config.Settings, error) {
	settings, err := config.Load(config.Flags{
		File:        f.Config,
		Source:      config.Source{Solr: f.Solr, ZK: f.ZK},
		Listen:      listen.Listen,
		AdminListen: listen.AdminListen,
	}, os.Getenv)
	if err != nil {
		return settings, err
	}
	return settings, settings.Validate()
}

// connect is for a command that works on the cluster and ends. It returns after
// the first attempt to read the topology, whose failure is logged.
func (f *clusterFlags) connect(ctx context.Context) (*router.Router, *config.Settings, error) {
	settings, err := f.settings(listenFlags{})
	if err != nil {
		return nil, nil, err
	}
	routes, err := follow(ctx, &settings, newLog(max(settings.LogLevel, slog.LevelWarn)))
	if err != nil {
		return nil, nil, err
	}
	select {
	case <-routes.Started():
	case <-ctx.Done():
	}
	return routes, &settings, ctx.Err()
}

func newLog(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

// follow returns a router over a cluster that is watched until ctx ends.
func follow(ctx context.Context, settings *config.Settings, log *slog.Logger) (*router.Router, error) {
	watcher, err := cluster.NewWatcher(clusterOptions(settings, log))
	if err != nil {
		return nil, err
	}
	go watcher.Run(ctx)
	return router.New(watcher, router.Options{
		Region:       settings.Region,
		SessionParam: settings.Session.Param,
		Host:         settings.Locality.Host,
		SysProps:     settings.Locality.SysProps,
	})
}

func clusterOptions(settings *config.Settings, log *slog.Logger) cluster.Options {
	options := cluster.Options{
		Seeds:     settings.Solr,
		ZooKeeper: settings.ZK,
		Static:    settings.Static,
		Rewrite:   settings.Rewrite,
		SysProps:  slices.Collect(maps.Keys(settings.Locality.SysProps)),
		Interval:  settings.RefreshInterval,
		Log:       log,
	}
	if account := settings.Account; account.Username != "" {
		options.Authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(account.Username+":"+account.Password))
	}
	return options
}
