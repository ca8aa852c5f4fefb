package audit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/dedup"
	"github.com/solrgate/solrgate/internal/export"
	"github.com/solrgate/solrgate/internal/spool"
)

// scan reports duplicates and misplaced documents, and spools the ids on which
// replicas differ and, for a repair, the duplicates.
func (a *auditor) scan(ctx context.Context, suspects *spool.Spool[suspect], duplicates *spool.Spool[duplicate]) error {
	replicas := slices.Collect(maps.Keys(a.replicas))
	total, err := a.countDocuments(ctx, replicas)
	if err != nil {
		return err
	}
	a.report.startPhase("Scanning "+a.collection.Name, total)
	defer a.report.endPhase()
	var held []dedup.Copy
	return a.reader.Scan(ctx, replicas, func(copies []dedup.Copy) error {
		a.report.advance(len(copies))
		held = held[:0]
		for i, c := range copies {
			r := a.replicas[c.Replica]
			r.highest = max(r.highest, c.Version)
			if r == r.shard.leader {
				held = append(held, c)
			}
			isFirstOfShard := !slices.ContainsFunc(copies[:i], func(earlier dedup.Copy) bool { return earlier.Replica.Shard == c.Replica.Shard })
			if isFirstOfShard && r.shard.differsOn(copies) {
				if err := suspects.Add(suspect{ID: c.ID, Shard: r.shard.Name}); err != nil {
					return err
				}
			}
		}
		return a.inspect(held, duplicates)
	})
}

// countDocuments counts children too, so the bar may jump at its end.
func (a *auditor) countDocuments(ctx context.Context, replicas []*cluster.Replica) (total int64, err error) {
	source, err := export.NewSource(a.view, a.config)
	if err != nil {
		return 0, err
	}
	for _, replica := range replicas {
		count, err := source.Count(ctx, replica)
		if err != nil {
			return 0, err
		}
		total += count
	}
	return total, nil
}

// differsOn reports whether a follower needs a second look, and counts the
// differences of those that are merely behind.
func (s *shard) differsOn(copies []dedup.Copy) (differs bool) {
	versionOn := func(r *replica) int64 {
		for i := range copies {
			if copies[i].Replica == r.Replica {
				return copies[i].Version
			}
		}
		return absent
	}
	for _, follower := range s.followers {
		switch {
		case versionOn(follower) == versionOn(s.leader):
		case follower.copiesIndex():
			follower.behind++
		default:
			differs = true
		}
	}
	return differs
}

// inspect looks at the leaders' copies of one id.
func (a *auditor) inspect(held []dedup.Copy, duplicates *spool.Spool[duplicate]) error {
	if len(held) == 0 {
		return nil
	}
	a.summary.IDs++
	slices.SortFunc(held, func(x, y dedup.Copy) int { return dedup.Compare(y, x) })
	a.sawRank = a.sawRank || !held[0].Rank.IsMissing()
	for _, c := range held {
		if home, isMisplaced := a.homeOf(c); isMisplaced {
			if err := a.found(&a.summary.Misplaced, finding{Kind: kindMisplaced, ID: c.ID, Copies: []place{a.placeOf(c)}, BelongsOn: home}); err != nil {
				return err
			}
		}
	}
	if len(held) == 1 && !held[0].Repeated {
		return nil
	}
	d := duplicate{ID: held[0].ID}
	for _, c := range held {
		d.Copies = append(d.Copies, a.placeOf(c))
	}
	if a.Repair {
		if err := duplicates.Add(d); err != nil {
			return err
		}
	}
	return a.found(&a.summary.Duplicates, finding{Kind: kindDuplicate, ID: d.ID, Copies: d.Copies})
}

// homeOf returns the shard that a misplaced copy belongs on, or "" if none has
// its hash.
func (a *auditor) homeOf(c dedup.Copy) (name string, isMisplaced bool) {
	key := c.ID
	switch {
	case !a.checksPlacement:
		return "", false
	case a.collection.HashedField() == "":
	case c.Route.IsMissing():
		return "", true // Solr refuses to route such a document.
	default:
		key = c.Route.String()
	}
	home := a.collection.Home(key)
	if home == nil {
		return "", true
	}
	return home.Name, home != c.Replica.Shard
}

func (a *auditor) placeOf(c dedup.Copy) place {
	_, isMisplaced := a.homeOf(c)
	return place{Shard: c.Replica.Shard.Name, Version: c.Version, NewestBy: c.Rank.String(), Misplaced: isMisplaced, Repeated: c.Repeated}
}

// found counts and reports something that is wrong.
func (a *auditor) found(count *int64, f finding) error {
	*count++
	a.summary.Remaining++
	return a.tell(f)
}

func (a *auditor) tell(f finding) error {
	f.Collection = a.collection.Name
	return a.report.add(f)
}

func byURL(a, b *replica) int { return cmp.Compare(a.URL, b.URL) }
