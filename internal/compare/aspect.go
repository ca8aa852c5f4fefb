package compare

import (
	"slices"
	"strconv"
	"strings"
)

// aspect is a part of a reply, in the words of someone who reads it.
type aspect string

const (
	aspectStatus aspect = "status"
	aspectCounts aspect = "counts"
	aspectIDs    aspect = "ids"
	aspectOrder  aspect = "order"
	aspectScores aspect = "scores"
	aspectFacets aspect = "facets"
	aspectFields aspect = "fields"
	aspectOther  aspect = "other"
)

var aspects = []aspect{aspectStatus, aspectCounts, aspectIDs, aspectOrder, aspectScores, aspectFacets, aspectFields, aspectOther}

// followsTies reports whether another order among equal hits can change it.
func (a aspect) followsTies() bool {
	return a != aspectStatus && a != aspectCounts && a != aspectFacets
}

// contrast is how two replies differ.
type contrast map[aspect][]Difference

const hitsPath = "response|docs|"

// contrastOf takes the name of the field that identifies a document.
func contrastOf(got, want Leaves, key string) contrast {
	if got[statusLeaf] != want[statusLeaf] {
		return contrast{aspectStatus: {{statusLeaf, got[statusLeaf], want[statusLeaf]}}}
	}
	found := contrast{}
	gotIDs, wantIDs := got.ids(key), want.ids(key)
	sameHits := slices.Equal(gotIDs, wantIDs)
	if !sameHits {
		first := 0
		for first < min(len(gotIDs), len(wantIDs)) && gotIDs[first] == wantIDs[first] {
			first++
		}
		kind := aspectIDs
		if slices.Equal(slices.Sorted(slices.Values(gotIDs)), slices.Sorted(slices.Values(wantIDs))) {
			kind = aspectOrder
		}
		found[kind] = []Difference{{"hits from number " + strconv.Itoa(first+1), strings.Join(gotIDs[first:], " "), strings.Join(wantIDs[first:], " ")}}
	}
	for _, d := range Differences(got, want) {
		// Other hits have other fields, which is no news.
		if sameHits || !strings.HasPrefix(d.Path, hitsPath) {
			kind := aspectOf(d.Path)
			found[kind] = append(found[kind], d)
		}
	}
	return found
}

func aspectOf(path string) aspect {
	section, _, _ := strings.Cut(path, "|")
	switch name := path[strings.LastIndex(path, "|")+1:]; {
	case section == "facet_counts", section == "facets", section == "stats":
		return aspectFacets
	case name == "score", name == "maxScore":
		return aspectScores
	case strings.HasPrefix(path, hitsPath):
		return aspectFields
	case path == "response|numFound", path == "response|numFoundExact", section == "grouped" && (name == "matches" || name == "ngroups"):
		return aspectCounts
	}
	return aspectOther
}

// ids returns those of the hits in order, or none if fl leaves them out.
func (l Leaves) ids(key string) (ids []string) {
	for {
		leaf, found := l[hitsPath+strconv.Itoa(len(ids))+"|"+key]
		if !found {
			return ids
		}
		_, id, _ := strings.Cut(leaf, " ")
		ids = append(ids, id)
	}
}

// aspects lists those that differ, the gravest first.
func (c contrast) aspects() []aspect {
	return slices.DeleteFunc(slices.Clone(aspects), func(a aspect) bool { return c[a] == nil })
}

// beyond returns the differences that Solr's own, between two answers to the same
// request, do not put in doubt.
func (c contrast) beyond(control contrast) contrast {
	if control[aspectStatus] != nil || control[aspectCounts] != nil {
		return nil
	}
	hitsMove := slices.ContainsFunc([]aspect{aspectIDs, aspectOrder, aspectScores, aspectFields}, func(a aspect) bool { return control[a] != nil })
	firm := contrast{}
	for kind, differences := range c {
		if control[kind] == nil && (!hitsMove || !kind.followsTies()) {
			firm[kind] = differences
		}
	}
	return firm
}
