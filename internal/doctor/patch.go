package doctor

import (
	"cmp"
	"errors"
	"strings"
)

const (
	exactElement = `<statsCache class="org.apache.solr.search.stats.ExactStatsCache"/>`

	// A marker stands before the element, and holds all that an undo needs.
	addedMarker    = "<!-- solrgate doctor added the next element. -->"
	replacedPrefix = "<!-- solrgate doctor put the next element in place of: "
	replacedSuffix = " -->"
)

// A comment cannot hold two hyphens in a row.
var (
	intoComment  = strings.NewReplacer("%", "%25", "-", "%2D")
	outOfComment = strings.NewReplacer("%25", "%", "%2D", "-")
)

var (
	errSeveralStatsCaches = errors.New("it has several statsCache elements")
	errNoRoot             = errors.New("it has no </config>")
	errEditedSinceFix     = errors.New(`the statsCache after its "solrgate doctor" comment has been changed or moved since`)
)

func isMarker(comment string) bool {
	return comment == addedMarker || strings.HasPrefix(comment, replacedPrefix)
}

// fixed returns the text with ExactStatsCache as its one statsCache.
func (o *outline) fixed() (string, error) {
	switch {
	case len(o.statsCaches) > 1:
		return "", errSeveralStatsCaches
	case len(o.statsCaches) == 1 && o.statsCaches[0].isExact:
		return o.text, nil
	case len(o.statsCaches) == 1:
		old := o.statsCaches[0].span
		lineBreak, indent := o.lineBefore(old.start)
		return o.with(old, replacedPrefix+intoComment.Replace(o.at(old))+replacedSuffix+lineBreak+indent+exactElement), nil
	case o.rootEnd == 0:
		return "", errNoRoot
	}
	lineBreak, rootIndent := o.lineBefore(o.rootEnd)
	var indent string
	if lineBreak != "" {
		_, indent = o.lineBefore(o.lastPlugin)
		indent = cmp.Or(indent, "  ")
	}
	place := o.rootEnd - len(rootIndent)
	return o.with(span{place, place}, indent+addedMarker+lineBreak+indent+exactElement+lineBreak), nil
}

// undone returns the text without what fixed did to it.
func (o *outline) undone() (string, error) {
	if len(o.markers) == 0 {
		return o.text, nil
	}
	marker, element, found := o.markedElement()
	if !found {
		return "", errEditedSinceFix
	}
	patch := span{marker.start, element.end}
	if replaced, found := strings.CutPrefix(o.at(marker), replacedPrefix); found {
		return o.with(patch, outOfComment.Replace(strings.TrimSuffix(replaced, replacedSuffix))), nil
	}
	if lineBreak, indent := o.lineBefore(patch.start); strings.HasPrefix(o.text[patch.end:], lineBreak) {
		patch = span{patch.start - len(indent), patch.end + len(lineBreak)}
	}
	return o.with(patch, ""), nil
}

// markedElement finds a marker that still stands right before ExactStatsCache.
func (o *outline) markedElement() (marker, element span, found bool) {
	for _, marker := range o.markers {
		for _, next := range o.statsCaches {
			if next.isExact && next.start >= marker.end && strings.TrimSpace(o.text[marker.end:next.start]) == "" {
				return marker, next.span, true
			}
		}
	}
	return span{}, span{}, false
}

func (o *outline) with(old span, replacement string) string {
	return o.text[:old.start] + replacement + o.text[old.end:]
}
