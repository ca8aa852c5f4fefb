// Package config reads the settings: a flag, else a SOLRGATE_* variable, else
// the YAML file, else the default. Only cmd imports it.
package config

import (
	"log/slog"
	"os"
	"time"
)

// Settings are all that can be set. docs/settings.md describes each.
type Settings struct {
	// Cluster is the home region.
	Cluster  `yaml:",inline"`
	Fallback Fallbacks `yaml:"fallback"`
	Writes   string    `yaml:"writes"`
	ReadOnly bool      `yaml:"read_only"`
	// WriteRate is in bytes a second, and 0 for no limit.
	WriteRate Size `yaml:"write_rate"`

	Listen      string  `yaml:"listen"`
	AdminListen string  `yaml:"admin_listen"`
	AdminHosts  List    `yaml:"admin_hosts"`
	AdminSearch bool    `yaml:"admin_search"`
	TLS         KeyPair `yaml:"tls"`

	BatchScheduling bool          `yaml:"batch_scheduling"`
	RefreshInterval time.Duration `yaml:"refresh_interval"`
	Timeout         time.Duration `yaml:"timeout"`
	DrainDelay      time.Duration `yaml:"drain_delay"`
	LogLevel        slog.Level    `yaml:"log_level"`
	LogFormat       string        `yaml:"log_format"`
	SlowSearch      time.Duration `yaml:"slow_search"`

	Session struct {
		Param  string `yaml:"param"`
		Header string `yaml:"header"`
		Cookie string `yaml:"cookie"`
	} `yaml:"session"`

	Locality struct {
		Host     string            `yaml:"host"`
		SysProps map[string]string `yaml:"sysprops"`
	} `yaml:"locality"`

	Replicas struct {
		WarmUp time.Duration `yaml:"warm_up"`
		MaxLag time.Duration `yaml:"max_lag"`
	} `yaml:"replicas"`

	Hedge struct {
		Enabled bool `yaml:"enabled"`
	} `yaml:"hedge"`

	Failover struct {
		FailureShare float64 `yaml:"failure_share"`
		MaxRequests  int     `yaml:"max_requests"`
		PartialFirst bool    `yaml:"partial_first"`
	} `yaml:"failover"`

	Drain struct {
		Nodes   List `yaml:"nodes"`
		Regions List `yaml:"regions"`
	} `yaml:"drain"`

	NativeShare float64               `yaml:"native_share"`
	Collections map[string]Collection `yaml:"collections"`

	Stats struct {
		Enabled      bool          `yaml:"enabled"`
		MaxStaleness time.Duration `yaml:"max_staleness"`
	} `yaml:"stats"`

	Cache struct {
		Enabled      bool          `yaml:"enabled"`
		Size         Size          `yaml:"size"`
		MaxStaleness time.Duration `yaml:"max_staleness"`
	} `yaml:"cache"`

	Dedup struct {
		Enabled      bool   `yaml:"enabled"`
		NewestBy     string `yaml:"newest_by"`
		Collections  List   `yaml:"collections"`
		MaxDocuments int64  `yaml:"max_documents"`
		ScanRate     int    `yaml:"scan_rate"`
	} `yaml:"dedup"`

	Health struct {
		Collections List `yaml:"collections"`
		AnyRegion   bool `yaml:"any_region"`
	} `yaml:"health"`

	Limits Limits `yaml:"limits"`

	// Snapshot is a file's path or a postgres:// URL.
	Snapshot string `yaml:"snapshot"`
	Feed     Feed   `yaml:"feed"`
	Kafka    Kafka  `yaml:"kafka"`

	files []string
}

// Collection overrules, for one collection or alias, the settings that it has.
type Collection struct {
	NativeShare    *float64 `yaml:"native_share"`
	Stats          *bool    `yaml:"stats"`
	Dedup          *bool    `yaml:"dedup"`
	Cache          *bool    `yaml:"cache"`
	Hedge          *bool    `yaml:"hedge"`
	PartialFirst   *bool    `yaml:"partial_first"`
	RoutedTogether List     `yaml:"routed_together"`
	Shadow         string   `yaml:"shadow"`
}

// Limits must all be above zero.
type Limits struct {
	URL          Size `yaml:"url"`
	Body         Size `yaml:"body"`
	Document     Size `yaml:"document"`
	Params       int  `yaml:"params"`
	Nesting      int  `yaml:"nesting"`
	ResultWindow int  `yaml:"result_window"`
	ShardReply   Size `yaml:"shard_reply"`

	Searches         int  `yaml:"searches"`
	Delegated        int  `yaml:"delegated"`
	DelegatedPerNode int  `yaml:"delegated_per_node"`
	Streams          int  `yaml:"streams"`
	Others           int  `yaml:"others"`
	Connections      int  `yaml:"connections"`
	Buffered         Size `yaml:"buffered"`
	StreamMemory     Size `yaml:"stream_memory"`
}

// Defaults returns the settings that apply when nothing is said.
func Defaults() Settings {
	s := Settings{
		Listen:          "127.0.0.1:8980",
		AdminListen:     "127.0.0.1:8981",
		BatchScheduling: true,
		RefreshInterval: 500 * time.Millisecond,
		Timeout:         2 * time.Minute,
		LogFormat:       "text",
		SlowSearch:      time.Second,
		NativeShare:     1,
		Limits: Limits{
			URL: 64 << 10, Body: 32 << 20, Document: 64 << 20, Params: 50_000, Nesting: 1000, ResultWindow: 1_000_000, ShardReply: 1 << 30,
			Searches: 256, Delegated: 512, DelegatedPerNode: 256, Streams: 64, Others: 256, Connections: 10_000, Buffered: 512 << 20,
			StreamMemory: 512 << 20,
		},
		Region: "local",
	}
	s.Snapshot, s.Feed = "solrgate-snapshot.db", feedDefaults
	s.Replicas.WarmUp, s.Replicas.MaxLag = 30*time.Second, 5*time.Minute
	s.Failover.FailureShare, s.Failover.MaxRequests = 0.25, 128
	s.Hedge.Enabled, s.Stats.Enabled, s.Cache.Enabled = true, true, true
	s.Cache.Size = 128 << 20
	s.Dedup.Enabled, s.Dedup.MaxDocuments, s.Dedup.ScanRate = true, 5_000_000, 200_000
	s.Locality.Host, _ = os.Hostname() // Without one, no replica is local.
	return s
}

// Regions returns the home region, and then the others in order of preference.
func (s *Settings) Regions() []*Cluster {
	regions := []*Cluster{&s.Cluster}
	for i := range s.Fallback {
		regions = append(regions, &s.Fallback[i].Cluster)
	}
	return regions
}
