// Package config reads the settings: a flag, else a SOLRGATE_* variable, else
// the YAML file, else the default. Only cmd imports it.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
)

// Settings are all that can be set. docs/settings.md describes each.
type Settings struct {
	Source `yaml:",inline"`

	Listen      string `yaml:"listen"`
	AdminListen string `yaml:"admin_listen"`
	Region      string `yaml:"region"`

	Rewrite         map[string]string `yaml:"rewrite"`
	RefreshInterval time.Duration     `yaml:"refresh_interval"`
	Timeout         time.Duration     `yaml:"timeout"`
	DrainDelay      time.Duration     `yaml:"drain_delay"`
	LogLevel        slog.Level        `yaml:"log_level"`

	Account struct {
		Username     string `yaml:"username"`
		Password     string `yaml:"password"`
		PasswordFile string `yaml:"password_file"`
	} `yaml:"account"`

	Session struct {
		Param  string `yaml:"param"`
		Header string `yaml:"header"`
		Cookie string `yaml:"cookie"`
	} `yaml:"session"`

	Locality struct {
		Host     string            `yaml:"host"`
		SysProps map[string]string `yaml:"sysprops"`
	} `yaml:"locality"`

	Stats struct {
		MaxStaleness time.Duration `yaml:"max_staleness"`
	} `yaml:"stats"`

	Cache struct {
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
	} `yaml:"health"`
}

// Source says where the topology comes from. Exactly one field is set.
type Source struct {
	Solr List   `yaml:"solr"`
	ZK   string `yaml:"zk"`
	// Static lists core URLs by collection and shard.
	Static map[string]map[string][]string `yaml:"static"`
}

func (s Source) count() (n int) {
	for _, set := range []bool{len(s.Solr) > 0, s.ZK != "", len(s.Static) > 0} {
		if set {
			n++
		}
	}
	return n
}

// List is a YAML sequence, or items separated by commas as on the command line.
type List []string

// UnmarshalText reads the form with commas.
func (l *List) UnmarshalText(text []byte) error {
	*l = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// UnmarshalYAML reads either form.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return l.UnmarshalText([]byte(node.Value))
	}
	return node.Decode((*[]string)(l))
}

// Defaults returns the settings that apply when nothing is said.
func Defaults() Settings {
	s := Settings{
		Listen:          "127.0.0.1:8980",
		AdminListen:     "127.0.0.1:8981",
		Region:          "local",
		RefreshInterval: 500 * time.Millisecond,
		Timeout:         2 * time.Minute,
	}
	s.Dedup.Enabled, s.Dedup.MaxDocuments, s.Dedup.ScanRate = true, 5_000_000, 200_000
	s.Locality.Host, _ = os.Hostname() // Without one, no replica is local.
	return s
}

// Validate checks that the settings are enough to serve with.
func (s *Settings) Validate() error {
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
	for from, to := range s.Rewrite {
		if to == "" || strings.Contains(from+to, "/") {
			problems = append(problems, fmt.Errorf("rewrite: %q to %q: both must be HOST:PORT, or both HOST", from, to))
		}
	}
	if s.RefreshInterval <= 0 || s.Timeout <= 0 {
		problems = append(problems, errors.New("refresh_interval and timeout must be above zero"))
	}
	if s.Stats.MaxStaleness < 0 || s.Cache.MaxStaleness < 0 {
		problems = append(problems, errors.New("stats.max_staleness and cache.max_staleness cannot be negative"))
	}
	if s.Dedup.MaxDocuments < 0 || s.Dedup.ScanRate <= 0 {
		problems = append(problems, errors.New("dedup.scan_rate must be above zero, and dedup.max_documents cannot be negative"))
	}
	if s.Account.Username == "" && s.Account.Password != "" {
		problems = append(problems, errors.New("account has a password but no username"))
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
