package main

import (
	"context"

	"github.com/solrgate/solrgate/internal/admin"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/proxy"
)

func newStatus(telemetry *admin.Telemetry, gateway *proxy.Gateway, options admin.StatusOptions) *admin.Status {
	return admin.NewStatus(telemetry, admin.Gateway{
		Version: version(),
		Explain: func(ctx context.Context, path, query, authorization string) admin.Explanation {
			return admin.Explanation(gateway.Explain(ctx, path, query, authorization))
		},
	}, options)
}

func statusOptions(settings *config.Settings, options proxy.Options) admin.StatusOptions {
	return admin.StatusOptions{Regions: options.Regions, Hosts: append([]string{settings.AdminListen}, settings.AdminHosts...), SearchesFromAnywhere: settings.AdminSearch}
}
