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

// remedies covers the reasons that are more than a parameter's name.
var remedies = map[search.Reason]string{
	"custom-component":             "Send searches that do not need the component to a handler without it.",
	"invariants":                   "Move that parameter to the handler's defaults.",
	"no-unique-key":                "Add one, and index again.",
	"config-unreadable":            "See the findings of each collection.",
	"unparsed":                     "It may need more from the caller. Look at X-Solrgate-Plan on a real search.",
	search.ReasonCollectionsDiffer: "Give them one configset, or make those parts equal.",
}

func explain(reason search.Reason) (cause, advice string) {
	if advice, found := remedies[reason]; found {
		return reason.Cause(), advice
	}
	return fmt.Sprintf("its config sets %s to something that the gateway does not merge", string(reason)),
		fmt.Sprintf("If only some searches need that, take %s out of the handler and let them send it.", string(reason))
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
		case reason == search.ReasonStatistics, s.isAlias && reason != search.ReasonCollectionsDiffer:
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
	cause, advice := explain(reason)
	finding := checkHandlers.finding(severity, "%s is delegated (%s): %s. Solr's own aggregator answers it.", path, string(reason), cause)
	finding.Handler, finding.Reason = path, string(reason)
	return finding.advise("%s", advice)
}

func withoutDebugComponent(path string) Finding {
	finding := checkHandlers.finding(Warning, "%s has no debug component, through which the gateway reads a query's structure. "+
		"Its scores are marked inexact, even with ExactStatsCache.", path)
	finding.Handler = path
	return finding.advise("Add debug to the handler's components. It does nothing unless a request asks for it.")
}
