package search

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// A component is an optional part of a search of several shards. It does no I/O:
// its questions ride in the requests that the search makes anyway, or in
// follow-up rounds that all components share.
type component interface {
	// ask adds its questions to a request that has the caller's parameters, and
	// reports whether it has any. If not, it is switched off there.
	ask(params solr.Params, doing purpose) bool
	// merge starts from the replies of the shards that have answered the first
	// phase. It is called anew whenever one of them fails or is asked again.
	merge(merged *page, shards []*shardResult) (section, error)
}

// A section is a component's part of one answer, in the making.
type section interface {
	// refine adds to the next round what it still needs, if anything. The page's
	// documents are there from the second call on.
	refine(next *followUp) error
	write(body *solr.Object, found *inexact)
}

// feature ties a component to the one of Solr's whose work it merges.
type feature struct {
	class string
	// name is the boolean parameter that turns it on, and starts the names of its options.
	name string
	// isOn and mute are for a feature that works in another way.
	isOn func(p *plan) (bool, error)
	mute func(p *plan, params solr.Params) (isOff bool)
	// plan returns the component, or the reason to delegate.
	plan func(p *plan) (component, error)
}

// features are in the order of their sections in a reply.
var features = []feature{
	{class: "QueryComponent", name: cursorParam, isOn: hasCursor, mute: muteCursor, plan: planCursor},
	{class: "FacetComponent", name: "facet", plan: planFacets},
	{class: "FacetModule", name: "json.facet", isOn: hasJSONFacets, mute: muteJSONFacets, plan: planJSONFacets},
	{class: "HighlightComponent", name: "hl", plan: planHighlighting},
	{class: "StatsComponent", name: "stats", plan: planFieldStats},
	{class: "ExpandComponent", name: "expand", plan: planExpansion},
	{class: "SpellCheckComponent", name: "spellcheck", isOn: isSpellchecking, plan: planSpellcheck},
	{class: "DebugComponent", name: "debug", isOn: wantsDebug, mute: muteDebug, plan: planDebug},
}

// part is a feature that a search uses.
type part struct {
	*feature
	// component is nil in a search of one shard.
	component
}

// readFeatures finds those that are on.
func (p *plan) readFeatures() error {
	for i := range features {
		f := &features[i]
		if !slices.Contains(p.handler.Components, f.class) {
			continue
		}
		on, err := p.params.Bool(f.name, false)
		if f.isOn != nil {
			on, err = f.isOn(p)
		}
		if err != nil {
			return err
		}
		if on {
			p.parts = append(p.parts, part{feature: f})
		}
	}
	return nil
}

func (p *plan) uses(name string) bool {
	return slices.ContainsFunc(p.parts, func(used part) bool { return used.name == name })
}

func (p *plan) planComponents() (err error) {
	if !p.merges() {
		return nil
	}
	for i := range p.parts {
		if p.parts[i].component, err = p.parts[i].plan(p); err != nil {
			break
		}
	}
	if p.schemasDiffer {
		return ReasonCollectionsDiffer
	}
	return err
}

// Field looks a field up for a component. The search is delegated if its
// collections disagree about it.
func (p *plan) Field(name string) (cluster.Field, bool) {
	field, exists := p.config.Schema.Field(name)
	for _, schema := range p.schemas {
		other, _ := schema.Field(name)
		p.schemasDiffer = p.schemasDiffer || other.Class != field.Class || other.Indexed != field.Indexed || other.DocValues != field.DocValues ||
			other.MultiValued != field.MultiValued || other.Enum != field.Enum && !reflect.DeepEqual(other.Enum, field.Enum)
	}
	return field, exists
}

// isVerbatim holds for a search of one shard that has components. That shard is
// asked as any client would ask it, and its sections are passed on as they are.
func (p *plan) isVerbatim() bool { return !p.merges() && len(p.parts) > 0 }

// askComponents returns whether the request is free of them all.
func (p *plan) askComponents(params solr.Params, doing purpose) (isBare bool) {
	if p.isVerbatim() && doing&ranking != 0 {
		delete(params, "isShard")
		if !p.shardsExpand {
			params.Set("expandMacros", "false")
		}
		return false
	}
	return p.muteUnless(params, func(c component) bool { return c != nil && c.ask(params, doing) })
}

// muteUnless switches off the components that do not join a request.
func (p *plan) muteUnless(params solr.Params, joins func(component) bool) (isBare bool) {
	isBare = true
	var idle []*feature
	for _, used := range p.parts {
		if joins(used.component) {
			isBare = false
		} else {
			idle = append(idle, used.feature)
		}
	}
	for _, f := range idle {
		if f.mute != nil {
			isBare = f.mute(p, params) && isBare
		} else {
			isBare = p.switchOff(params, f.name) && isBare
		}
	}
	return isBare
}

func never(component) bool { return false }

// switchOff takes a boolean parameter and its options out of a request. It
// reports false if the handler insists on it.
func (p *plan) switchOff(params solr.Params, name string) (isOff bool) {
	p.reset(params, name, "false")
	maps.DeleteFunc(params, func(option string, _ []string) bool {
		if rest, isPerField := strings.CutPrefix(option, "f."); isPerField {
			return strings.Contains(rest, "."+name+".") && p.isUnreferenced(option)
		}
		return strings.HasPrefix(option, name) && strings.HasPrefix(option[len(name):], ".") && p.isUnreferenced(option)
	})
	return !p.handler.Invariants.Has(name)
}

// isUnreferenced reports whether a parameter can go without changing another.
func (p *plan) isUnreferenced(name string) bool { return !p.referenced[name] }

// A name ends at the first odd character in a function, but not in local parameters.
var dollarName = regexp.MustCompile(`\$[{'"]?(([\pL\pN_.]*)[^\s$}:'"]*)`)

// referencedIn returns the names that may follow a "$".
func referencedIn(params solr.Params) map[string]bool {
	if !params.Mention("$") {
		return nil
	}
	names := map[string]bool{}
	for name, values := range params {
		for _, text := range append([]string{name}, values...) {
			for _, match := range dollarName.FindAllStringSubmatch(text, -1) {
				names[match[1]], names[match[2]] = true, true
			}
		}
	}
	return names
}

// whole is the section of a component that needs no follow-up.
type whole func(body *solr.Object, found *inexact)

func (whole) refine(*followUp) error { return nil }

func (w whole) write(body *solr.Object, found *inexact) { w(body, found) }

func (p *plan) mergeSections(merged *page, shards []*shardResult) error {
	answered := answering(shards)
	if p.isVerbatim() && len(answered) > 0 {
		merged.sections = []section{verbatim(answered[0].reply)}
	}
	for _, used := range p.parts {
		if used.component == nil {
			continue
		}
		s, err := used.merge(merged, answered)
		if err != nil {
			return err
		}
		merged.sections = append(merged.sections, s)
	}
	return nil
}

func verbatim(reply solr.Object) whole {
	return func(body *solr.Object, _ *inexact) {
		for _, entry := range reply {
			if entry.Name != "responseHeader" && entry.Name != "response" && entry.Name != "sort_values" {
				*body = append(*body, entry)
			}
		}
	}
}
