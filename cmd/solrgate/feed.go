package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/solrgate/solrgate/internal/admin"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/pipeline/feed"
	"github.com/solrgate/solrgate/internal/pipeline/snapshot"
	"github.com/solrgate/solrgate/router"
)

type feedCommand struct {
	Start  feedStartCommand  `cmd:"" default:"withargs" help:"Take changes from Kafka into the snapshot store and Solr (the default)."`
	Status feedStatusCommand `cmd:"" help:"Show whether a feed is paused, and how far each collection has got."`
	Pause  feedPauseCommand  `cmd:"" help:"Pause a feed in every process, until it is resumed."`
	Resume feedResumeCommand `cmd:"" help:"Undo pause."`
}

func (feedCommand) Help() string {
	return feedStartCommand{}.Help() + "\n  solrgate feed status --alias films"
}

// feedFlags name a feed.
type feedFlags struct {
	Alias    string `placeholder:"NAME" help:"The alias or collection that is fed (default: feed.alias)."`
	Snapshot string `placeholder:"FILE|URL" help:"The snapshot store (default: snapshot, else solrgate-snapshot.db)."`
}

func (f *feedFlags) applyTo(s *config.Settings) error {
	s.Feed.Alias, s.Snapshot = cmp.Or(f.Alias, s.Feed.Alias), cmp.Or(f.Snapshot, s.Snapshot)
	return s.Feed.Complete()
}

type feedStartCommand struct {
	feedFlags
	clusterFlags
	Fallback    []string `placeholder:"URL" help:"Solr nodes of a second region, which is fed too."`
	Brokers     []string `placeholder:"HOST:PORT" help:"Kafka brokers (default: kafka.brokers)."`
	Topics      []string `placeholder:"NAME" help:"Topics of documents (default: feed.topics, else the alias's name)."`
	AdminListen string   `placeholder:"HOST:PORT" help:"Address for metrics and profiles (default: feed.admin_listen, else none)."`
	AcceptLoss  bool     `help:"If Kafka no longer has the next record, go on from its oldest instead of stopping."`
}

func (feedStartCommand) Help() string {
	return `Examples:

  solrgate feed --alias films --brokers 127.0.0.1:9092 --solr http://127.0.0.1:8983/solr
  solrgate feed start --config feed.yaml`
}

func (c *feedStartCommand) Run(ctx context.Context) error {
	settings, err := c.settings(config.Flags{Fallback: c.Fallback})
	if err != nil {
		return err
	}
	options, err := c.options(&settings)
	if err != nil {
		return err
	}
	store, err := snapshot.Create(ctx, settings.Snapshot)
	if err != nil {
		return err
	}
	defer store.Close()
	if address := cmp.Or(c.AdminListen, settings.Feed.AdminListen); address != "" {
		server, err := serveMetrics(ctx, address, options.Log)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	// The last batches still need the topology.
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	for _, region := range settings.Regions() {
		log := options.Log.With("region", region.Region)
		watcher, err := newWatcher(reachOf(&settings, region), log)
		if err != nil {
			return fmt.Errorf("region %s: %w", region.Region, err)
		}
		go watcher.Run(background)
		if options.Regions[region.Region], err = router.New(watcher, router.Options{Region: region.Region}, log); err != nil {
			return err
		}
	}
	return feed.Run(ctx, store, options)
}

func (c *feedStartCommand) options(s *config.Settings) (feed.Options, error) {
	if len(c.Brokers) > 0 {
		s.Kafka.Brokers = c.Brokers
	}
	if len(c.Topics) > 0 {
		s.Feed.Topics = c.Topics
	}
	tls, err := s.Kafka.Complete()
	if err = errors.Join(c.applyTo(s), err); err != nil {
		return feed.Options{}, err
	}
	sasl := s.Kafka.SASL
	return feed.Options{
		Alias:        s.Feed.Alias,
		IDField:      s.Feed.IDField,
		Kafka:        feed.Kafka{Brokers: s.Kafka.Brokers, TLS: tls, Mechanism: sasl.Mechanism, Username: sasl.Username, Password: sasl.Password},
		Topics:       s.Feed.Topics,
		Children:     s.Feed.Children,
		DeadLetters:  s.Feed.DeadLetters,
		Group:        s.Feed.Group,
		AcceptLoss:   c.AcceptLoss,
		Regions:      map[string]*router.Router{},
		Rate:         s.Feed.Rate,
		CommitWithin: s.Feed.CommitWithin,
		Timeout:      s.Timeout,
		KeepDeletes:  s.Feed.KeepDeletes,
		Log:          newLog(s.LogLevel, s.LogFormat),
	}, nil
}

func serveMetrics(ctx context.Context, address string, log *slog.Logger) (*http.Server, error) {
	telemetry, err := admin.Start(ctx, version(), log)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w (--admin-listen sets another address)", err)
	}
	server := &http.Server{Handler: telemetry.Handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "error", err)
		}
	}()
	log.Info("serving metrics", "admin", listener.Addr())
	return server, nil
}
