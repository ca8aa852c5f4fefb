package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/solr"
)

const unfiltered = "so stale copies can match, and are counted in numFound and facets."

// duplicateFindings takes a nil config for one that cannot be read.
func (d *Doctor) duplicateFindings(ctx context.Context, collection *cluster.Collection, config *cluster.Config, dedup Dedup) []Finding {
	if !collection.AllowsDuplicates() {
		return nil
	}
	cause := "Whoever writes a document chooses its shard, so one id can end up on two."
	if collection.RouterField != "" {
		cause = fmt.Sprintf("Documents are routed by %s, so one whose value changes can end up on two shards.", collection.RouterField)
	}
	audit := fmt.Sprintf("solrgate audit %s lists any duplicates.", collection.Name)
	if !dedup.Enabled {
		return []Finding{checkDuplicates.finding(Warning, "%s dedup.enabled is false, %s", cause, unfiltered).advise("Set it to true. %s", audit)}
	}
	if !slices.Contains(dedup.Collections, collection.Name) {
		documents, err := d.countDocuments(ctx, collection)
		if err != nil {
			return []Finding{checkDuplicates.finding(Warning, "%s Its size could not be checked against dedup.max_documents: %v", cause, err).advise("%s", audit)}
		}
		if documents > dedup.MaxDocuments {
			return []Finding{checkDuplicates.finding(Warning, "%s Its %d documents are more than dedup.max_documents (%d), %s", cause, documents, dedup.MaxDocuments, unfiltered).
				advise("Add %s to dedup.collections; each gateway then scans its ids. %s", collection.Name, audit)}
		}
	}
	findings := []Finding{checkDuplicates.finding(Note, "%s The gateway filters out the stale copies.", cause).advise("%s", audit)}
	if config == nil {
		return findings
	}
	if _, err := export.NewSource(d.view, config, solr.VersionField); err != nil {
		return []Finding{checkDuplicates.finding(Warning, "%s The gateway cannot scan its ids, %s", cause, unfiltered).advise("The cause: %v.", err)}
	}
	for _, path := range slices.Sorted(maps.Keys(config.Handlers)) {
		if config.Handlers[path].Invariants.Has("fq") {
			finding := checkDuplicates.finding(Warning, "%s has an invariant fq, which overrides the gateway's filter, %s", path, unfiltered)
			finding.Handler = path
			findings = append(findings, finding.advise("Move the fq to appends, where callers cannot remove it either, but can add their own."))
		}
	}
	return findings
}

func (d *Doctor) countDocuments(ctx context.Context, collection *cluster.Collection) (total int64, err error) {
	for _, shard := range collection.ActiveShards() {
		replica, err := anyReplica(shard)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", shard.Name, err)
		}
		var reply struct{ Index struct{ NumDocs int64 } }
		if err := d.readCore(ctx, replica, lukeHandler, indexSummary, &reply); err != nil {
			return 0, err
		}
		total += reply.Index.NumDocs
	}
	return total, nil
}

func aliasDuplicateFinding(alias string, dedup Dedup) Finding {
	if dedup.Enabled && slices.Contains(dedup.Collections, alias) {
		return checkDuplicates.finding(OK, "An id that is in two of its collections counts once.")
	}
	return checkDuplicates.finding(Note, "An id that is in two of its collections is not filtered out of either.").
		advise("If such an id is one document, add %s to dedup.collections.", alias)
}
