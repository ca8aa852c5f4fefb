package stored

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/solrgate/solrgate/internal/solr"
)

// copyField is a rule of the schema. Source and dest may have a wildcard.
type copyField struct {
	source, dest string
	// maxChars is 0 for no limit.
	maxChars int64
}

// CopyFields are all of a schema's rules.
type CopyFields []copyField

// ParseCopyFields reads the reply of /schema/copyfields.
func ParseCopyFields(reply solr.Object) (rules CopyFields) {
	for _, item := range solr.ListOf(reply.Get("copyFields")) {
		rule := solr.Entries(item)
		maxChars, _ := rule.Get("maxChars").(int64)
		rules = append(rules, copyField{solr.Text(rule.Get("source")), solr.Text(rule.Get("dest")), maxChars})
	}
	return rules
}

// Dests returns the fields that a field is copied to.
func (rules CopyFields) Dests(name string) (dests []string) {
	for _, rule := range rules {
		if dest := rule.destOf(name); dest != "" && dest != name {
			dests = append(dests, dest)
		}
	}
	return dests
}

// destOf returns the field that the rule copies a field to, or "".
func (c copyField) destOf(name string) string {
	prefix, suffix, isGlob := strings.Cut(c.source, "*")
	rest, hasPrefix := strings.CutPrefix(name, prefix)
	stem, hasSuffix := strings.CutSuffix(rest, suffix)
	if !hasPrefix || !hasSuffix || !isGlob && stem != "" {
		return ""
	}
	return strings.Replace(c.dest, "*", stem, 1)
}

// Undo drops the values that Solr will copy again when the
// document is posted, and would then hold twice or refuse. What else a
// copyField's destination holds is kept.
func (rules CopyFields) Undo(doc solr.Object) solr.Object {
	original := slices.Clone(doc)
	for _, rule := range rules {
		for _, source := range original {
			dest := rule.destOf(source.Name)
			if dest == "" || dest == source.Name || doc.Get(dest) == nil {
				continue
			}
			left := slices.Clone(solr.ListOf(doc.Get(dest)))
			for _, value := range solr.ListOf(source.Value) {
				copied := rule.copied(value)
				if i := slices.IndexFunc(left, func(v any) bool { return isSame(v, copied) }); i >= 0 {
					left = slices.Delete(left, i, i+1)
				}
			}
			if len(left) == 0 {
				doc.Delete(dest)
			} else if len(left) < len(solr.ListOf(doc.Get(dest))) {
				doc.Set(dest, left)
			}
		}
	}
	return doc
}

func (c copyField) copied(value any) string {
	if text, isText := value.(string); isText && c.maxChars > 0 {
		// Java counts UTF-16 units, and Lucene replaces half a pair as Go does.
		units := utf16.Encode([]rune(text))
		return string(utf16.Decode(units[:min(int64(len(units)), c.maxChars)]))
	}
	return solr.Text(value)
}

// isSame allows for a destination of another type, where 5 has become 5.0.
func isSame(value any, copied string) bool {
	if number, isFloat := value.(float64); isFloat {
		parsed, err := strconv.ParseFloat(copied, 64)
		return err == nil && float32(parsed) == float32(number)
	}
	return solr.Text(value) == copied
}
