package config

import (
	"bytes"
	"cmp"

	"go.yaml.in/yaml/v4"
)

// Cluster is one region's Solr, and how to reach it.
type Cluster struct {
	Source  `yaml:",inline"`
	Region  string            `yaml:"region"`
	Rewrite map[string]string `yaml:"rewrite"`
	Account Account           `yaml:"account"`
	SolrTLS SolrTLS           `yaml:"solr_tls"`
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

// Account is who the gateway is to Solr, in its own background work.
type Account struct {
	Login   `yaml:",inline"`
	KeyPair `yaml:",inline"`
}

// SolrTLS is for nodes that are reached by https.
type SolrTLS struct {
	CAFile string `yaml:"ca_file"`
	// Callers is who every caller is to a Solr that wants a certificate.
	Callers KeyPair `yaml:"callers"`

	ca string
}

// Fallback is a region other than home.
type Fallback struct {
	Cluster `yaml:",inline"`
	// Logins are for callers whose credentials differ there.
	Logins []struct {
		Home  Login `yaml:"home"`
		There Login `yaml:"there"`
	} `yaml:"logins"`
}

// Fallbacks are in order of preference.
type Fallbacks []Fallback

// UnmarshalText reads a list in YAML, or the URLs of a single region.
func (f *Fallbacks) UnmarshalText(text []byte) error {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		return yaml.Load(text, (*[]Fallback)(f), yaml.WithKnownFields())
	}
	*f = Fallbacks{{}}
	return (*f)[0].Solr.UnmarshalText(text)
}

// UnmarshalYAML reads either form.
func (f *Fallbacks) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return f.UnmarshalText([]byte(node.Value))
	}
	return node.Load((*[]Fallback)(f), yaml.WithKnownFields())
}

// inherit gives each region what it leaves unsaid from home.
func (f Fallbacks) inherit(home *Cluster) {
	for i := range f {
		region := &f[i]
		if region.Region == "" && len(f) == 1 {
			region.Region = "fallback"
		}
		if region.Rewrite == nil {
			region.Rewrite = home.Rewrite
		}
		region.Account, region.SolrTLS = cmp.Or(region.Account, home.Account), cmp.Or(region.SolrTLS, home.SolrTLS)
	}
}
