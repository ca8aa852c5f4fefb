package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/solrgate/solrgate/internal/solr"
)

// ExactStatsCache is the one statsCache with which a shard scores by the
// statistics that a request brings, and keeps none of them.
const ExactStatsCache = "ExactStatsCache"

// GetComponent is the only component of a real-time get handler.
const GetComponent = "RealTimeGetComponent"

// Config is what a search needs to know of a collection's solrconfig.xml,
// params.json and schema. It never changes once published.
type Config struct {
	// Handlers are the plain SearchHandlers and those for real-time get, by path.
	Handlers map[string]*Handler
	// MoreLikeThis has the paths of the MoreLikeThisHandlers.
	MoreLikeThis []string
	// Export is the ExportHandler at /export, or nil.
	Export    *Handler
	ParamSets ParamSets
	// Writers are the response writers that the config declares, by wt. The
	// one marked as the default is also under "".
	Writers map[string]Writer
	// StatsCache is a StatsCacheClass.
	StatsCache string
	// Plugins are the names of the query parsers, functions and transformers that
	// the config adds to Solr's own.
	Plugins []string
	Schema  *Schema
	Updates Updates
	// Stamp differs between two configs of a collection that may differ.
	Stamp uint64
	// settles is when every core can be trusted to have the same params.json.
	settles time.Time
}

// IsSettled is false for a moment after params.json may have changed, which the
// cores learn one by one and without a reload.
func (c *Config) IsSettled(now time.Time) bool { return !now.Before(c.settles) }

// Handler is a SearchHandler with its initParams and parameter sets applied.
type Handler struct {
	Layers
	// Components holds the Class of each search component, in order.
	Components []string
	// Spellcheckers are the settings of its spellcheck dictionaries, by name.
	Spellcheckers map[string]solr.Params
}

// Writer is a response writer.
type Writer struct{ Class, ContentType string }

// Class shortens the name of one of Solr's own classes to its last part, such
// as "SearchHandler". Other names keep their dots.
func Class(name string) string {
	if strings.HasPrefix(name, "solr.") || strings.HasPrefix(name, "org.apache.solr.") {
		return name[strings.LastIndexByte(name, '.')+1:]
	}
	return name
}

// StatsCacheClass is Class, but "" for Solr's local statistics.
func StatsCacheClass(name string) string {
	if class := Class(name); class != "LocalStatsCache" {
		return class
	}
	return ""
}

// plugin is one element of solrconfig.xml as /config shows it.
type plugin map[string]any

func (p plugin) text(key string) string {
	text, _ := p[key].(string)
	return text
}

type configReply struct {
	Config struct {
		RequestHandler      map[string]plugin
		SearchComponent     map[string]plugin
		QueryResponseWriter map[string]plugin
		QueryConverter      map[string]plugin
		QueryParser         map[string]plugin
		ValueSourceParser   map[string]plugin
		Transformer         map[string]plugin
		InitParams          []plugin
		StatsCache          plugin

		UpdateProcessor             map[string]plugin
		UpdateRequestProcessorChain []plugin
	}
}

type paramSetsReply struct {
	Response struct {
		ZnodeVersion int
		Params       map[string]plugin
	}
}

func loadConfig(ctx context.Context, replica *Replica, stamp string) (*Config, error) {
	var (
		described configReply
		sets      paramSetsReply
		schema    struct{ Schema schemaReply }
	)
	for path, into := range map[string]any{"/config": &described, "/config/params": &sets, "/schema": &schema} {
		if err := replica.Node.read(ctx, "/"+replica.Core+path, "", into); err != nil {
			return nil, err
		}
	}
	var err error
	if schema.Schema.enums, err = loadEnums(ctx, replica, schema.Schema.FieldTypes); err != nil {
		return nil, err
	}
	config := described.build(sets)
	config.Schema, config.Stamp = schema.Schema.build(), xxhash.Sum64String(stamp)
	if sets.Response.ZnodeVersion > 0 || len(config.ParamSets) > 0 {
		config.settles = time.Now().Add(time.Second)
	}
	return config, nil
}

func (r *configReply) build(sets paramSetsReply) *Config {
	config := &Config{
		Handlers:   map[string]*Handler{},
		ParamSets:  ParamSets{},
		Writers:    map[string]Writer{},
		StatsCache: StatsCacheClass(r.Config.StatsCache.text("class")),
	}
	for _, declared := range []map[string]plugin{r.Config.QueryParser, r.Config.ValueSourceParser, r.Config.Transformer} {
		config.Plugins = slices.AppendSeq(config.Plugins, maps.Keys(declared))
	}
	for name, set := range sets.Response.Params {
		defaults := paramsOf(map[string]any(set))
		for _, reserved := range []string{"", "_appends_", "_invariants_"} {
			delete(defaults, reserved)
		}
		config.ParamSets[name] = Layers{defaults, paramsOf(set["_appends_"]), paramsOf(set["_invariants_"])}
	}
	for name, declared := range r.Config.QueryResponseWriter {
		config.Writers[name] = Writer{Class(declared.text("class")), declared.text("content-type")}
		if isTrue(declared["default"]) {
			config.Writers[""] = config.Writers[name]
		}
	}
	for path, declared := range r.Config.RequestHandler {
		if Class(declared.text("class")) == "SearchHandler" && declared["enable"] != "false" {
			config.Handlers[path] = r.handler(path, declared, config.ParamSets)
		}
		if Class(declared.text("class")) == "MoreLikeThisHandler" {
			config.MoreLikeThis = append(config.MoreLikeThis, path)
		}
		if Class(declared.text("class")) == "RealTimeGetHandler" && declared["components"] == nil && declared["first-components"] == nil && declared["last-components"] == nil {
			config.Handlers[path] = r.handler(path, declared, config.ParamSets)
			config.Handlers[path].Components = []string{GetComponent}
		}
		if path == "/export" && Class(declared.text("class")) == "ExportHandler" {
			config.Export = r.handler(path, declared, config.ParamSets)
		}
	}
	config.Updates = r.updates(config.ParamSets)
	return config
}

// handler folds in the initParams, which /config leaves apart.
func (r *configReply) handler(path string, declared plugin, sets ParamSets) *Handler {
	declared = maps.Clone(declared)
	layers := layersOf(declared)
	for _, shared := range r.initParamsFor(path, declared) {
		more := layersOf(shared)
		layers = Layers{
			Defaults:   overlay(layers.Defaults, more.Defaults),
			Appends:    concat(layers.Appends, more.Appends),
			Invariants: overlay(layers.Invariants, more.Invariants),
		}
		for _, key := range []string{"components", "first-components", "last-components"} {
			if declared[key] == nil {
				declared[key] = shared[key]
			}
		}
	}
	return &Handler{Layers: sets.Apply(declared.text("useParams"), layers), Components: r.components(declared), Spellcheckers: r.spellcheckers(declared)}
}

// initParamsFor returns those that the handler names, then those that name it.
func (r *configReply) initParamsFor(path string, declared plugin) []plugin {
	var byName, byPath []plugin
	for _, shared := range r.Config.InitParams {
		if slices.Contains(solr.SplitList(declared.text("initParams"), ','), shared.text("name")) {
			byName = append(byName, shared)
		}
		if slices.ContainsFunc(solr.SplitList(shared.text("path"), ','), func(pattern string) bool { return matchesPath(pattern, path) }) {
			byPath = append(byPath, shared)
		}
	}
	return append(byName, byPath...)
}

// matchesPath takes "*" for at most one last segment, and "**" for any number.
func matchesPath(pattern, path string) bool {
	want, have := solr.SplitList(pattern, '/'), solr.SplitList(path, '/')
	for i, segment := range want {
		switch {
		case segment == "**", segment == "*" && i >= len(have)-1:
			return true
		case i == len(have) || segment != have[i]:
			return false
		}
	}
	return pattern == path
}

var (
	defaultComponents = []string{"query", "facet", "facet_module", "mlt", "highlight", "stats", "expand", "terms", "debug"}
	builtInComponents = map[string]string{
		"query": "QueryComponent", "facet": "FacetComponent", "facet_module": "FacetModule",
		"mlt": "MoreLikeThisComponent", "highlight": "HighlightComponent", "stats": "StatsComponent",
		"expand": "ExpandComponent", "terms": "TermsComponent", "debug": "DebugComponent",
	}
)

func componentNames(handler plugin) []string {
	if names := textsOf(handler["components"]); names != nil {
		return names
	}
	return slices.Concat(textsOf(handler["first-components"]), defaultComponents, textsOf(handler["last-components"]))
}

func (r *configReply) components(handler plugin) []string {
	names := componentNames(handler)
	classes := make([]string, len(names))
	for i, name := range names {
		if declared, found := r.Config.SearchComponent[name]; found {
			classes[i] = Class(declared.text("class"))
		} else if classes[i] = builtInComponents[name]; classes[i] == "" {
			classes[i] = name
		}
	}
	return classes
}

func layersOf(p plugin) Layers {
	return Layers{paramsOf(p["defaults"]), paramsOf(p["appends"]), paramsOf(p["invariants"])}
}

func paramsOf(section any) solr.Params {
	values, _ := section.(map[string]any)
	params := make(solr.Params, len(values))
	for name, value := range values {
		if texts := textsOf(value); texts != nil {
			params[name] = texts
		}
	}
	return params
}

func textsOf(value any) []string {
	switch v := value.(type) {
	case nil:
		return nil
	case []any:
		var texts []string
		for _, item := range v {
			texts = append(texts, textsOf(item)...)
		}
		return texts
	}
	return []string{fmt.Sprint(value)}
}
