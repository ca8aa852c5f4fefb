package update

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
)

// results merges the replies of one target into what one core would have said.
type results struct {
	header solr.Object
	// others are sections that are the same in every reply.
	others solr.Object
	// versions are what versions=true lists, and tolerated the errors that a
	// tolerant chain went past.
	versions, tolerated []listed
	// hasObjects means that this Solr lists versions as a map.
	hasObjects bool
}

// listed is an entry about the command with that index.
type listed struct {
	index   int
	section string
	solr.Entry
}

// versionSections are named by the kind of command that they list.
var versionSections = map[string]command.Kind{"adds": command.Add, "deletes": command.Delete, "deleteByQuery": command.Other}

func countVersions(reply solr.Object) (n int) {
	for name := range versionSections {
		n += len(solr.Entries(reply.Get(name)))
	}
	return n
}

func toleratedIn(reply solr.Object) []any {
	list, _ := solr.Entries(reply.Get("responseHeader")).Get("errors").([]any)
	return list
}

// follower finds the commands that a reply's entries are about. Both are in
// order, but a command may have no entry.
type follower struct {
	items []*item
	next  int
}

func (f *follower) indexOf(kind command.Kind, id string) int {
	for ; f.next < len(f.items); f.next++ {
		if it := f.items[f.next]; (kind == command.None || it.Kind == kind) && (it.ID == id || it.ID == "") {
			f.next++
			return it.index
		}
	}
	return f.items[len(f.items)-1].index
}

func (r *results) add(reply solr.Object, items []*item, wantsVersions bool) {
	for _, section := range reply {
		kind, listsVersions := versionSections[section.Name]
		switch {
		case section.Name == "responseHeader":
			r.addHeader(solr.Entries(section.Value))
		case listsVersions && wantsVersions && len(items) > 0:
			_, r.hasObjects = section.Value.(solr.Object)
			f := follower{items: items}
			for _, entry := range solr.Entries(section.Value) {
				r.versions = append(r.versions, listed{f.indexOf(kind, entry.Name), section.Name, entry})
			}
		case !listsVersions && section.Name != "error":
			r.others.Set(section.Name, section.Value)
		}
	}
	f := follower{items: items}
	for _, failure := range toleratedIn(reply) {
		index := 0
		if len(items) > 0 {
			index = f.indexOf(command.None, solr.Text(solr.Entries(failure).Get("id")))
		}
		r.tolerated = append(r.tolerated, listed{index: index, Value: failure})
	}
}

func (r *results) addHeader(header solr.Object) {
	for _, entry := range header {
		// The replication factor is the least that any shard reached.
		if least, known := r.header.Get("rf").(int32); known && entry.Name == "rf" {
			if rf, _ := entry.Value.(int32); rf > least {
				continue
			}
		}
		r.header.Set(entry.Name, entry.Value)
	}
}

// excess is the error of a tolerant chain whose limit the shards have passed
// only between them.
func (r *results) excess() *solr.Error {
	limit, isTolerant := r.header.Get("maxErrors").(int32)
	if !isTolerant || limit < 0 || len(r.tolerated) <= int(limit) {
		return nil
	}
	return solr.Errorf(http.StatusBadRequest, "%s", r.firstTolerated())
}

func (r *results) firstTolerated() string {
	return solr.Text(solr.Entries(slices.MinFunc(r.tolerated, byIndex).Value).Get("message"))
}

func byIndex(a, b listed) int { return cmp.Compare(a.index, b.index) }

// sections returns the reply, but for the status, time and parameters in its header.
func (r *results) sections() (header, rest solr.Object) {
	header, rest = r.header, r.others
	if len(r.tolerated) > 0 {
		slices.SortStableFunc(r.tolerated, byIndex)
		failures := make([]any, len(r.tolerated))
		for i, failure := range r.tolerated {
			failures[i] = failure.Value
		}
		header.Set("errors", failures)
	}
	slices.SortStableFunc(r.versions, byIndex)
	// A delete that went to every shard is listed once.
	versions := slices.CompactFunc(r.versions, func(a, b listed) bool { return a.index == b.index && a.Name == b.Name })
	lists := map[string]solr.Object{}
	for _, version := range versions {
		if lists[version.section] == nil {
			rest.Set(version.section, nil)
		}
		lists[version.section] = append(lists[version.section], version.Entry)
	}
	for name, list := range lists {
		if rest.Set(name, solr.NamedList(list)); r.hasObjects {
			rest.Set(name, list)
		}
	}
	return header, rest
}
