package cluster

import (
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

const distributing = "DistributedUpdateProcessorFactory"

// Updates is what routing a write needs to know of a config. A processor is only
// its Class, since /config leaves out the arguments that it has read.
type Updates struct {
	// Handlers are the plain UpdateRequestHandlers, by path.
	Handlers map[string]*Handler
	// chains are by name, and the default is also under "".
	chains map[string][]string
	named  map[string]string
}

// Before returns the processors that see an update before Solr picks its shard,
// with "" for one that the config does not describe. It is false if the
// parameters name a chain that does not exist.
func (u *Updates) Before(params solr.Params) (classes []string, found bool) {
	name := params.Get("update.chain")
	classes, found = u.chains[name]
	return slices.Concat(classes, u.listed(params.Get("processor"))), found || name == ""
}

func (u *Updates) listed(names string) (classes []string) {
	for _, name := range solr.SplitList(names, ',') {
		classes = append(classes, u.named[strings.TrimSpace(name)])
	}
	return classes
}

func (r *configReply) updates(sets ParamSets) Updates {
	u := Updates{Handlers: map[string]*Handler{}, chains: map[string][]string{}, named: map[string]string{}}
	for path, declared := range r.Config.RequestHandler {
		if Class(declared.text("class")) == "UpdateRequestHandler" {
			u.Handlers[path] = r.handler(path, declared, sets)
		}
	}
	for name, declared := range r.Config.UpdateProcessor {
		u.named[name] = Class(declared.text("class"))
	}
	for _, chain := range r.Config.UpdateRequestProcessorChain {
		before := append(ownProcessorsBefore(chain), u.listed(chain.text("processor"))...)
		if name := chain.text("name"); name != "" {
			u.chains[name] = before
		}
		// Solr also takes a chain without a name for the default.
		if _, hasDefault := u.chains[""]; isTrue(chain["default"]) || chain.text("name") == "" && !hasDefault {
			u.chains[""] = before
		}
	}
	return u
}

// ownProcessorsBefore reads those declared within a chain. /config lists them in
// order under "". One with a name is apart, and so may be anywhere.
func ownProcessorsBefore(chain plugin) (classes []string) {
	for name, value := range chain {
		for _, item := range solr.ListOf(value) {
			declared, _ := item.(map[string]any)
			class := Class(plugin(declared).text("class"))
			if class == distributing && name == "" {
				break
			}
			if declared != nil && class != distributing {
				classes = append(classes, class)
			}
		}
	}
	return classes
}
