package doctor

import (
	"context"

	"github.com/solrgate/solrgate/internal/cluster"
)

const fixAdvice = "solrgate doctor --fix %s shows the change that makes scores exact, and asks before making it."

func (d *Doctor) statisticsFinding(ctx context.Context, collection *cluster.Collection, config *cluster.Config) Finding {
	aliases := d.joinedBy[collection]
	switch {
	case !d.needsStatistics(collection):
		return checkStatistics.finding(OK, "One shard needs no global statistics.")
	case config.StatsCache == cluster.ExactStatsCache:
		return d.exactStatisticsFinding(ctx, collection)
	case len(collection.ActiveShards()) <= 1:
		return checkStatistics.finding(Note, "One shard needs no global statistics, except when searched with others through %s.", list(aliases)).
			advise(fixAdvice, aliases[0])
	case config.StatsCache == "":
		return checkStatistics.finding(Warning, "Global statistics are off. Each shard scores by its own term statistics, so a document's rank "+
			"depends on the shard that holds it. Replies say X-Solrgate-Inexact: scores.").advise(fixAdvice, collection.Name)
	}
	return checkStatistics.finding(Warning, "The statsCache is %s, and the gateway can share statistics only through ExactStatsCache, which keeps "+
		"nothing between requests. Searches that score are delegated (global-statistics) and marked inexact.", config.StatsCache).
		advise(fixAdvice, collection.Name)
}

// exactStatisticsFinding asks every core, since the config came from only one.
func (d *Doctor) exactStatisticsFinding(ctx context.Context, collection *cluster.Collection) Finding {
	caches, err := d.statsCaches(ctx, collection)
	if err != nil {
		return checkStatistics.failed(err)
	}
	if cores := inexactCores(caches); cores != nil {
		return checkStatistics.finding(Warning, "Some cores have loaded ExactStatsCache, but not %s. Scores are not exact until all have.", list(cores)).
			advise(fixAdvice, collection.Name)
	}
	return checkStatistics.finding(OK, "ExactStatsCache is on, so scores are those of one index.")
}

func aliasStatisticsFinding(alias string, inexact []string) Finding {
	if inexact == nil {
		return checkStatistics.finding(OK, "ExactStatsCache is on in each collection, so scores are those of one index.")
	}
	return checkStatistics.finding(Warning, "ExactStatsCache is not on in %s, so a document's rank depends on the collection and shard that hold it.",
		list(inexact)).advise(fixAdvice, alias)
}
