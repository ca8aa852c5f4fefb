package reindex

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/direct"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	// maxLatePasses ends the wait for a writer that keeps to the old collection.
	maxLatePasses = 6
	// As a write's _version_, mustBeNew asks that the id be free, and no document
	// has noSuchVersion.
	mustBeNew     = -1
	noSuchVersion = 2
	// simultaneous is half a second in versions, which are the leaders' clocks.
	// The halves of a dual write are that close, and the live one's must stand.
	simultaneous = 500 << 20
)

// errRefused means that the new schema does not take a document.
var errRefused = errors.New("refused")

// deletedAt finds, in the text of a version conflict, when the id was deleted.
var deletedAt = regexp.MustCompile(`actual=-(\d+)$`)

// late carries the source's last writes into a collection that is live already.
// Each write is conditional, so it never overwrites what it has not seen.
type late struct {
	*pass
	// own has the versions of these writes, which are above the site's marks.
	own map[string]int64
	// carried are the ids of the writes that only the source had.
	carried            []string
	contested, refused []string
}

func (r *run) carryLate(ctx context.Context, s *site) (err error) {
	l := &late{own: map[string]int64{}}
	how := recent
	for n := 1; ; n, how = n+1, everything {
		before := len(l.carried)
		if l.pass, err = s.startPass(ctx, how); err != nil {
			return err
		}
		if l.isSourceEmpty && len(l.ids) > 0 {
			r.warn(s, "%s has been emptied, which is not passed on to %s", s.progress.Source, s.progress.Next)
			break
		}
		if _, err := l.reconcile(ctx, func(pairs []pair) error { return l.settleAll(ctx, pairs) }); err != nil {
			return err
		}
		// Another collection than the one that was live may be written for ever.
		if how == everything && (len(l.carried) == before || s.progress.Source != s.progress.Previous) {
			break
		}
		if n == maxLatePasses {
			r.warn(s, "something is still writing to %s alone; what it writes from now on will not reach %s", s.progress.Source, s.progress.Next)
			break
		}
	}
	if slices.Sort(l.carried); len(l.carried) > 0 {
		r.tell(s, "carried over these writes made during the swap, which a delete by query since then may have missed: %s", some(slices.Compact(l.carried)))
	}
	if slices.Sort(l.contested); len(l.contested) > 0 {
		r.tell(s, "both collections took a write during the swap, and the later one stands, for: %s", some(slices.Compact(l.contested)))
	}
	if len(l.refused) > 0 {
		r.warn(s, "these late writes are only in %s: %s", s.progress.Source, some(l.refused))
	}
	if err := l.from.checkReadable(); err != nil {
		r.warn(s, "late writes are incomplete: %v", err)
	}
	return s.commit(ctx, s.progress.Next)
}

func (l *late) settleAll(ctx context.Context, pairs []pair) error {
	for _, differing := range pairs {
		if err := l.settle(ctx, differing); err != nil && !errors.Is(err, errRefused) {
			return err
		}
	}
	return nil
}

// settle lets the source win unless someone else has written the id later.
func (l *late) settle(ctx context.Context, p pair) (err error) {
	var last version
	if p.to != nil {
		last = version{p.to.shard, p.to.newest}
	} else if last, err = l.lastWrite(ctx, p.id); err != nil {
		return err
	}
	isOurs := last.number <= l.progress.Own.of(last.shard) || last.number == l.own[p.id]
	isWritten := isOurs || p.from != nil && p.from.newest > last.number+simultaneous
	if isWritten {
		if isWritten, err = l.overwrite(ctx, p); err != nil {
			return err
		}
	}
	if isWritten {
		last, err = l.lastWrite(ctx, p.id)
		l.own[p.id] = last.number
	}
	if isOurs && isWritten {
		l.carried = append(l.carried, p.id)
	} else if p.from != nil && p.to != nil {
		l.contested = append(l.contested, p.id)
	}
	return err
}

// overwrite reports false if the document has changed since it was read.
func (l *late) overwrite(ctx context.Context, p pair) (isWritten bool, err error) {
	expected := int64(mustBeNew)
	if p.to != nil {
		expected = p.to.version
	}
	if p.from != nil {
		if isWritten, err = l.addIf(ctx, p, expected); isWritten || err != nil || p.to == nil || !l.to.AllowsDuplicates() {
			return isWritten, err
		}
		// It may be moving to another shard.
	}
	switch err := l.deleteIf(ctx, l.to.Shard(p.to.shard), p.id, expected); {
	case solr.StatusOf(err) == http.StatusConflict:
		return false, nil
	case err != nil || p.from == nil:
		return err == nil, err
	}
	return l.addIf(ctx, p, mustBeNew)
}

func (l *late) addIf(ctx context.Context, p pair, expected int64) (bool, error) {
	conditional := *p.from
	conditional.doc = append(slices.Clip(conditional.doc), solr.Entry{Name: solr.VersionField, Value: expected})
	rejected, err := l.offer(ctx, []change{changeTo(p.id, &conditional)})
	for _, rejection := range rejected {
		if rejection.Cause.Status != http.StatusConflict {
			l.refused = append(l.refused, fmt.Sprintf("%q (%s)", p.id, rejection.Cause.Message))
			return false, errRefused
		}
	}
	return err == nil && len(rejected) == 0, err
}

func (l *late) deleteIf(ctx context.Context, shard *cluster.Shard, id string, expected int64) error {
	route, err := shard.UpdateRoute()
	if err != nil {
		return err
	}
	return l.calls.Post(ctx, shard.Leader(), "/update", solr.Entry{Name: "delete", Value: direct.GuardedDelete(id, expected, route)})
}

// lastWrite returns the id's latest add or delete in the new collection, if any.
// A shard remembers its last thousand deletes, even of ids that it never had,
// and tells of them only in a version conflict.
func (l *late) lastWrite(ctx context.Context, id string) (last version, err error) {
	shards := l.to.ActiveShards()
	if l.to.IsHashed() && !l.to.AllowsDuplicates() {
		shards = []*cluster.Shard{l.to.Home(id)}
	}
	for _, shard := range shards {
		docs, err := l.calls.Get(ctx, shard.Leader(), []string{id}, l.to.fl...)
		if err != nil {
			return last, err
		}
		if len(docs) > 0 {
			number, _ := docs[0].Get(solr.VersionField).(int64)
			return version{shard.Name, number}, nil
		}
	}
	for _, shard := range shards {
		err := l.deleteIf(ctx, shard, id, noSuchVersion)
		said, isReply := errors.AsType[*solr.Error](err)
		if err != nil && (!isReply || said.Status >= http.StatusInternalServerError) {
			return last, err
		}
		if isReply {
			if match := deletedAt.FindStringSubmatch(said.Message); match != nil {
				if number, _ := strconv.ParseInt(match[1], 10, 64); number > max(last.number, noSuchVersion) {
					last = version{shard.Name, number}
				}
			}
		}
	}
	return last, nil
}
