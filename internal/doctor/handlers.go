package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/search"
	"github.com/solrgate/solrgate/router"
)

const (
	reasonStatistics        search.Reason = "global-statistics"
	reasonCollectionsDiffer search.Reason = "collections-differ"
)

type explanation struct{ cause, advice string }

// explanations covers the reasons that are more than a parameter's name.
var explanations = map[search.Reason]explanation{
	"custom-component":  {"it has a search component that the gateway does not know", "Send searches that do not need the component to a handler without it."},
	"invariants":        {"it pins a parameter that the gateway must set for the shards, such as rows, fl or wt", "Move that parameter to the handler's defaults."},
	"no-unique-key":     {"the schema has no uniqueKey to merge by", "Add one, and index again."},
	"config-unreadable": {"a config cannot be read", "See the findings of each collection."},
	"unparsed":          {"its parameters make no sense to the gateway without more from the caller", "Look at X-Solrgate-Plan on a real search."},
	reasonCollectionsDiffer: {
		"the collections differ in that handler, their uniqueKey, their statsCache or a sort field", "Give them one configset, or make those parts equal.",
	},
}

func explain(reason search.Reason) explanation {
	if known, found := explanations[reason]; found {
		return known
	}
	return explanation{
		fmt.Sprintf("its config sets %s to something that the gateway does not merge", string(reason)),
		fmt.Sprintf("If only some searches need that, take %s out of the handler and let them send it.", string(reason)),
	}
}

func (d *Doctor) handlerFindings(ctx context.Context, s subject, config *cluster.Config) (findings []Finding) {
	view := d.routes.View(ctx, s.name, nil, router.Caller{})
	// An alias can hide a collection of the same name.
	view.Collections = s.collections
	var native []string
	for _, path := range slices.Sorted(maps.Keys(config.Handlers)) {
		components := config.Handlers[path].Components
		if !slices.Contains(components, "QueryComponent") {
			continue // Such as /terms: there is no search to merge.
		}
		switch reason := search.Check(ctx, view, path); {
		case reason == "":
			native = append(native, path)
			if !s.isAlias && d.needsStatistics(s.collections[0]) && !slices.Contains(components, "DebugComponent") {
				findings = append(findings, withoutDebugComponent(path))
			}
		case reason == reasonStatistics, s.isAlias && reason != reasonCollectionsDiffer:
			// Another finding has said so.
		default:
			findings = append(findings, delegated(path, reason))
		}
	}
	if native != nil {
		findings = append(findings, checkHandlers.finding(OK, "The gateway merges searches of %s itself.", strings.Join(native, ", ")))
	}
	return findings
}

func delegated(path string, reason search.Reason) Finding {
	// Other handlers are often there for the very feature that is delegated.
	severity := Note
	if path == "/select" {
		severity = Warning
	}
	why := explain(reason)
	finding := checkHandlers.finding(severity, "%s is delegated (%s): %s. Solr's own aggregator answers it.", path, string(reason), why.cause)
	finding.Handler, finding.Reason = path, string(reason)
	return finding.advise("%s", why.advice)
}

func withoutDebugComponent(path string) Finding {
	finding := checkHandlers.finding(Warning, "%s has no debug component, through which the gateway reads a query's structure. "+
		"Its scores are marked inexact, even with ExactStatsCache.", path)
	finding.Handler = path
	return finding.advise("Add debug to the handler's components. It does nothing unless a request asks for it.")
}
