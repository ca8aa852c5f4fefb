package config

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// Validate checks that the settings are enough to serve with.
func (s *Settings) Validate() error {
	var problems []error
	check := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	var names []string
	for i, region := range s.Regions() {
		err := region.validate()
		if i > 0 && err != nil {
			err = fmt.Errorf("fallback %d: %w", i, err)
		}
		problems = append(problems, err)
		check(region.Region != "" && !slices.Contains(names, region.Region), "each region needs a name of its own: set region")
		names = append(names, region.Region)
	}
	for _, region := range s.Fallback {
		for _, login := range region.Logins {
			check(login.Home.Username != "" && login.There.Username != "", "each of logins needs a username for both home and there")
		}
	}
	for _, name := range s.Drain.Regions {
		check(slices.Contains(names, name), "drain.regions: there is no region %q", name)
	}
	check(s.Writes == "" || s.Writes == "all" || s.Writes == "local", "writes must be all or local")
	if _, err := s.TLS.Certificates(); err != nil {
		problems = append(problems, fmt.Errorf("tls: %w", err))
	}

	check(s.RefreshInterval > 0 && s.Timeout > 0, "refresh_interval and timeout must be above zero")
	check(s.LogFormat == "text" || s.LogFormat == "json", "log_format must be text or json")
	check(s.SlowSearch >= 0, "slow_search cannot be negative")
	check(s.Stats.MaxStaleness >= 0 && s.Cache.MaxStaleness >= 0, "stats.max_staleness and cache.max_staleness cannot be negative")
	check(s.Cache.Size >= 1<<20, "cache.size must be at least 1MiB; cache.enabled switches the caches off")
	check(s.Replicas.WarmUp >= 0 && s.Replicas.MaxLag >= 0, "replicas.warm_up and replicas.max_lag cannot be negative")
	check(s.Dedup.MaxDocuments >= 0 && s.Dedup.ScanRate > 0, "dedup.scan_rate must be above zero, and dedup.max_documents cannot be negative")
	check(s.Failover.MaxRequests > 0, "failover.max_requests must be above zero")
	check(s.Failover.FailureShare > 0 && isShare(s.Failover.FailureShare), "failover.failure_share must be above 0 and at most 1")
	check(isShare(s.NativeShare), "native_share must be from 0 to 1")
	for name, own := range s.Collections {
		check(own.NativeShare == nil || isShare(*own.NativeShare), "collections.%s.native_share must be from 0 to 1", name)
		check(own.Shadow != name && !strings.ContainsAny(own.Shadow, ",/ "), "collections.%s.shadow must be the name of one other alias or collection", name)
	}
	for key, limit := range fields("limits", reflect.ValueOf(s.Limits)) {
		check(limit.Int() > 0, "%s must be above zero", key)
	}
	check(s.Limits.URL >= 1<<10 && s.Limits.URL <= 16<<20, "limits.url must be from 1KiB to 16MiB")
	check(s.Limits.Buffered >= s.Limits.Body, "limits.buffered must be at least limits.body")
	return errors.Join(problems...)
}

func isShare(x float64) bool { return x >= 0 && x <= 1 }

func (c *Cluster) validate() error {
	problems := []error{c.Source.validate()}
	for from, to := range c.Rewrite {
		if to == "" || strings.Contains(from+to, "/") {
			problems = append(problems, fmt.Errorf("rewrite: %q to %q: both must be HOST:PORT, or both HOST", from, to))
		}
	}
	if c.Account.Username == "" && c.Account.Password != "" {
		problems = append(problems, errors.New("account has a password but no username"))
	}
	if _, err := c.SolrTLS.Config(c.SolrTLS.Callers); err != nil {
		problems = append(problems, fmt.Errorf("solr_tls: %w", err))
	}
	if _, err := c.Account.Certificates(); err != nil {
		problems = append(problems, fmt.Errorf("account: %w", err))
	}
	if c.Account.key != "" && c.Account.key == c.SolrTLS.Callers.key {
		problems = append(problems, errors.New("solr_tls.callers has the account's certificate, whose rights every caller would inherit"))
	}
	return errors.Join(problems...)
}

func (s Source) validate() error {
	var problems []error
	switch s.count() {
	case 0:
		problems = append(problems, errors.New("say where Solr is: --solr URL, --zk HOSTS, or --config FILE"))
	case 1:
	default:
		problems = append(problems, errors.New("set only one of solr, zk and static"))
	}
	for _, address := range s.Solr {
		problems = append(problems, checkURL("solr", address, 1, "http://127.0.0.1:8983/solr"))
	}
	for collection, shards := range s.Static {
		if len(shards) == 0 {
			problems = append(problems, fmt.Errorf("static.%s has no shards", collection))
		}
		for shard, cores := range shards {
			key := "static." + collection + "." + shard
			if len(cores) == 0 {
				problems = append(problems, fmt.Errorf("%s has no cores", key))
			}
			for _, address := range cores {
				problems = append(problems, checkURL(key, address, 2, "http://127.0.0.1:8983/solr/books1"))
			}
		}
	}
	return errors.Join(problems...)
}

// checkURL wants an HTTP URL whose path has at least so many segments. Its
// errors leave out what may be a password.
func checkURL(key, address string, segments int, example string) error {
	if strings.Contains(address, "@") {
		return fmt.Errorf("%s: put credentials in account.username and account.password, not in the URL", key)
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" ||
		strings.ContainsAny(address, "?#") || strings.Count(strings.TrimSuffix(parsed.Path, "/"), "/") < segments {
		return fmt.Errorf("%s: %q is not a URL like %s", key, address, example)
	}
	return nil
}
