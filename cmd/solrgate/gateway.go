package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/solrgate/solrgate/cache"
	"github.com/solrgate/solrgate/internal/admin"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/proxy"
)

// flushTimeout is how long the last telemetry gets, once the gateway has drained.
const flushTimeout = 3 * time.Second

type listeners struct{ main, admin net.Listener }

func listen(ctx context.Context, settings *config.Settings) (ports listeners, err error) {
	var listener net.ListenConfig
	if ports.main, err = listener.Listen(ctx, "tcp", settings.Listen); err != nil {
		return ports, fmt.Errorf("%w (--listen sets another address)", err)
	}
	if ports.admin, err = listener.Listen(ctx, "tcp", settings.AdminListen); err != nil {
		return ports, errors.Join(fmt.Errorf("%w (--admin-listen sets another address)", err), ports.main.Close())
	}
	return ports, nil
}

func (l listeners) close() {
	// Their servers close them too.
	_, _ = l.main.Close(), l.admin.Close()
}

// runGateway serves until ctx ends. Without a reloader the settings are final.
func runGateway(ctx context.Context, settings *config.Settings, ports listeners, reloads *reloader) error {
	var level slog.LevelVar
	level.Set(settings.LogLevel)
	log := newLog(&level, settings.LogFormat)
	if settings.BatchScheduling {
		if err := scheduleAsBatch(); err != nil {
			log.Debug("the scheduling policy stays as it is", "error", err)
		}
	}
	telemetry, err := admin.Start(ctx, version(), log)
	if err != nil {
		return err
	}
	// Requests that are draining still need the topology. The process ends
	// without waiting for a background call to a node that may be hanging.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	parts := &wiring{lifetime: background, log: log}
	options, err := parts.apply(settings)
	if err != nil {
		return err
	}
	go cache.PaceCollector(background, func() (held, budget int) {
		memory := parts.memory.Load()
		return memory.Bytes(), memory.Budget()
	})
	gateway, err := proxy.New(options, log)
	if err != nil {
		return err
	}
	status := admin.NewStatus(telemetry, admin.Gateway{Version: version(), Explain: gateway.Explain}, statusOptions(settings, options))
	go status.Run(background)
	if reloads != nil {
		go reloads.run(ctx, settings, func(next *config.Settings) error {
			options, err := parts.apply(next)
			if err == nil {
				gateway.Configure(options)
				status.Configure(statusOptions(next, options))
				level.Set(next.LogLevel)
			}
			return err
		}, log)
	}
	if options.WritesUndecided {
		log.Warn("writes are refused until the setting writes says which regions get them")
	}

	adminServer := &http.Server{Handler: status.Handler(telemetry.Handler()), ReadHeaderTimeout: 10 * time.Second}
	adminEnded := make(chan error, 1)
	go func() { adminEnded <- adminServer.Serve(ports.admin) }()

	log.Info("serving", "listen", ports.main.Addr().String(), "admin", ports.admin.Addr().String(), "version", version())
	err = errors.Join(gateway.Serve(ctx, ports.main), adminServer.Close())
	if adminErr := <-adminEnded; !errors.Is(adminErr, http.ErrServerClosed) {
		err = errors.Join(err, adminErr)
	}
	flushing, cancel := context.WithTimeout(background, flushTimeout)
	defer cancel()
	if flushErr := telemetry.Stop(flushing); flushErr != nil {
		log.Warn("some telemetry was not sent", "error", flushErr)
	}
	return err
}
