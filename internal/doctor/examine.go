package doctor

import (
	"context"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

// Examine checks the named collections and aliases, or all. It only reads.
func (d *Doctor) Examine(ctx context.Context, names []string, dedup Dedup) (*Report, error) {
	subjects, err := d.subjects(names)
	if err != nil {
		return nil, err
	}
	report := &Report{Cluster: append(d.nodeFindings(), d.optionalFindings(ctx)...)}
	report.Collections = inParallel(subjects, func(s subject) Section {
		if s.isAlias {
			return d.examineAlias(ctx, s, dedup)
		}
		return d.examineCollection(ctx, s, dedup)
	})
	report.Warnings = countWarnings(report.Cluster)
	for _, section := range report.Collections {
		report.Warnings += countWarnings(section.Findings)
	}
	return report, ctx.Err()
}

func (d *Doctor) examineCollection(ctx context.Context, s subject, dedup Dedup) Section {
	collection := s.collections[0]
	section := Section{Name: s.name, Configset: collection.Configset, Shards: len(collection.ActiveShards())}
	config, err := d.view.Config(ctx, collection)
	section.Findings = slices.Concat(
		replicaFindings(collection),
		d.permissionFindings(ctx, collection),
		d.duplicateFindings(ctx, collection, config, dedup))
	if err != nil {
		section.Findings = append(section.Findings, unreadableConfig(err))
		return section
	}
	section.Findings = append(section.Findings, d.statisticsFinding(ctx, collection, config))
	if section.Shards > 1 && config.StatsCache != cluster.ExactStatsCache {
		section.Findings = append(section.Findings, d.skewFinding(ctx, s, config))
	}
	section.Findings = append(section.Findings, d.handlerFindings(ctx, s, config)...)
	return section
}

// examineAlias finds only what comes of searching the collections together.
func (d *Doctor) examineAlias(ctx context.Context, s subject, dedup Dedup) Section {
	section := Section{Name: s.name, AliasOf: d.view.Map.Aliases[s.name], Shards: len(activeShards(s.collections...))}
	if s.collections == nil {
		section.Findings = []Finding{checkAlias.finding(Warning, "It names a collection that does not exist, so its searches are delegated.").
			advise("Point it at existing collections with CREATEALIAS, or delete it.")}
		return section
	}
	section.Findings = []Finding{aliasDuplicateFinding(s.name, dedup)}
	configs := make([]*cluster.Config, len(s.collections))
	var inexact []string
	for i, collection := range s.collections {
		var err error
		if configs[i], err = d.view.Config(ctx, collection); err != nil {
			section.Findings = append(section.Findings, unreadableConfig(err))
			return section
		}
		if configs[i].StatsCache != cluster.ExactStatsCache {
			inexact = append(inexact, collection.Name)
		}
	}
	section.Findings = append(section.Findings, aliasStatisticsFinding(s.name, inexact))
	if inexact != nil {
		section.Findings = append(section.Findings, d.skewFinding(ctx, s, configs[0]))
	}
	section.Findings = append(section.Findings, d.handlerFindings(ctx, s, configs[0])...)
	return section
}

func unreadableConfig(err error) Finding {
	return checkConfig.finding(Warning, "The config cannot be read, so every search is delegated, and statistics and handlers were not checked: %v", err)
}

func (d *Doctor) nodeFindings() (findings []Finding) {
	answering := 0
	for i, node := range d.view.Map.Nodes {
		if node.Reachable() {
			answering++
		} else {
			findings = append(findings, checkNodes.finding(Warning, "%s does not answer, so its replicas are of no use to the gateway: %v", node.URL, d.nodeErrors[i]).
				advise("If the node has another address from here, give it in the setting rewrite."))
		}
	}
	if findings == nil {
		findings = append(findings, checkNodes.finding(OK, "%s, all answering.", count(answering, "live node")))
	}
	if slices.ContainsFunc(d.nodeErrors, solr.IsDenied) {
		findings = append(findings, lacking(Warning, "core-admin-read", "/admin/cores",
			"The gateway cannot see that a core was reloaded, so it reads configs again every 5 seconds, "+
				"fetches statistics anew for each search, and removes duplicates only within a page."))
	}
	return findings
}
