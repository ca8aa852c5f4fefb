package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// copyField is a rule of the schema. Source and dest may have a wildcard.
type copyField struct {
	source, dest string
	// maxChars is 0 for no limit.
	maxChars int64
}

func (a *auditor) readCopyFields(ctx context.Context) (rules []copyField, err error) {
	leader := a.shards[a.collection.ActiveShards()[0].Name].leader
	reply, err := a.call(ctx, leader, router.Message{Path: "/schema/copyfields", Query: "wt=json"})
	if err != nil {
		return nil, fmt.Errorf("reading the schema's copyFields: %w", err)
	}
	for _, item := range listOf(reply.Get("copyFields")) {
		rule := solr.Entries(item)
		maxChars, _ := rule.Get("maxChars").(int64)
		rules = append(rules, copyField{solr.Text(rule.Get("source")), solr.Text(rule.Get("dest")), maxChars})
	}
	return rules, nil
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

// withoutCopiedValues drops the values that Solr will copy again when the
// document is posted, and would then hold twice or refuse. What else a
// copyField's destination holds is kept.
func withoutCopiedValues(doc solr.Object, rules []copyField) solr.Object {
	original := slices.Clone(doc)
	for _, rule := range rules {
		for _, source := range original {
			dest := rule.destOf(source.Name)
			if dest == "" || dest == source.Name || doc.Get(dest) == nil {
				continue
			}
			left := slices.Clone(listOf(doc.Get(dest)))
			for _, value := range listOf(source.Value) {
				copied := rule.copied(value)
				if i := slices.IndexFunc(left, func(v any) bool { return solr.Text(v) == copied }); i >= 0 {
					left = slices.Delete(left, i, i+1)
				}
			}
			if len(left) == 0 {
				doc.Delete(dest)
			} else if len(left) < len(listOf(doc.Get(dest))) {
				doc.Set(dest, left)
			}
		}
	}
	return doc
}

func (c copyField) copied(value any) string {
	if text, isText := value.(string); isText && c.maxChars > 0 {
		return fmt.Sprintf("%.*s", int(c.maxChars), text)
	}
	return solr.Text(value)
}
