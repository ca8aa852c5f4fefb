package main

import (
	"cmp"
	"crypto/tls"
	"slices"

	"golang.org/x/time/rate"

	"github.com/solrgate/solrgate/internal/admin"
	"github.com/solrgate/solrgate/internal/config"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/internal/update"
	"github.com/solrgate/solrgate/proxy"
	"github.com/solrgate/solrgate/router"
)

// These give each package its own view of the settings.

func proxyOptions(s *config.Settings) (proxy.Options, error) {
	options := proxy.Options{
		Searchers:         map[string]*search.Searcher{},
		Timeout:           s.Timeout,
		SlowSearch:        s.SlowSearch,
		SessionHeader:     s.Session.Header,
		SessionCookie:     s.Session.Cookie,
		HealthCollections: s.Health.Collections,
		HealthAnywhere:    s.Health.AnyRegion,
		DrainDelay:        s.DrainDelay,
		ReadOnly:          s.ReadOnly,
		WritesUndecided:   len(s.Fallback) > 0 && s.Writes == "",
		Writes:            writeOptions(s),
		Limits: proxy.Limits{
			URL: int(s.Limits.URL), Body: int(s.Limits.Body), Params: s.Limits.Params, Nesting: s.Limits.Nesting, ResultWindow: s.Limits.ResultWindow,
			Searches: s.Limits.Searches, Delegated: s.Limits.Delegated, Streams: s.Limits.Streams, Others: s.Limits.Others,
			Connections: s.Limits.Connections, Buffered: int(s.Limits.Buffered), StreamMemory: int(s.Limits.StreamMemory),
		},
	}
	if s.WriteRate > 0 {
		// A tenth of a second's worth keeps the writes even.
		options.WriteRate = rate.NewLimiter(rate.Limit(s.WriteRate), int(s.WriteRate)/10+1)
	}
	certificates, err := s.TLS.Certificates()
	if certificates != nil {
		options.TLS = &tls.Config{Certificates: certificates, NextProtos: []string{"h2", "http/1.1"}}
	}
	return options, err
}

func statusOptions(s *config.Settings, options proxy.Options) admin.StatusOptions {
	return admin.StatusOptions{Regions: options.Regions, Hosts: append([]string{s.AdminListen}, s.AdminHosts...), SearchesFromAnywhere: s.AdminSearch}
}

func writeOptions(s *config.Settings) update.Options {
	options := update.Options{
		AllRegions: s.Writes == "all", Shadows: map[string]string{}, Timeout: s.Timeout,
		MaxDocument: int(s.Limits.Document), Buffered: int(s.Limits.Buffered),
	}
	for name, own := range s.Collections {
		options.Shadows[name] = own.Shadow
	}
	return options
}

// routerOptions are for the region at that place, where home is 0.
func routerOptions(s *config.Settings, place int) router.Options {
	name := s.Regions()[place].Region
	options := router.Options{
		Region:              name,
		SessionParam:        s.Session.Param,
		Host:                s.Locality.Host,
		SysProps:            s.Locality.SysProps,
		Policies:            router.Policies{Default: policy(s, config.Collection{}), Named: map[string]router.Policy{}},
		WarmUp:              s.Replicas.WarmUp,
		MaxLag:              s.Replicas.MaxLag,
		DrainedNodes:        s.Drain.Nodes,
		IsDrained:           slices.Contains(s.Drain.Regions, name),
		MaxDelegatedPerNode: s.Limits.DelegatedPerNode,
		FailureShare:        s.Failover.FailureShare,
		MaxBorrowed:         s.Failover.MaxRequests,
		Logins:              map[string]string{},
	}
	for collection, own := range s.Collections {
		options.Policies.Named[collection] = policy(s, own)
	}
	if place > 0 {
		for _, login := range s.Fallback[place-1].Logins {
			options.Logins[login.Home.Authorization()] = login.There.Authorization()
		}
	}
	return options
}

func policy(s *config.Settings, own config.Collection) router.Policy {
	return router.Policy{
		DelegatedShare: 1 - *cmp.Or(own.NativeShare, &s.NativeShare),
		NoStatistics:   !*cmp.Or(own.Stats, &s.Stats.Enabled),
		NoDedup:        !*cmp.Or(own.Dedup, &s.Dedup.Enabled),
		NoCaches:       !*cmp.Or(own.Cache, &s.Cache.Enabled),
		NoHedging:      !*cmp.Or(own.Hedge, &s.Hedge.Enabled),
		PartialFirst:   *cmp.Or(own.PartialFirst, &s.Failover.PartialFirst),
		RoutedTogether: own.RoutedTogether,
	}
}
