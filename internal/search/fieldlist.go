package search

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

const (
	scoreField = "score"
)

// fieldList is what the gateway needs to know of fl. The shards do the rest.
type fieldList struct {
	schema *cluster.Schema
	// all is set when fl is absent or empty.
	all bool
	// named are asked for under their own name, and moved under another. The
	// names in taken are given to something else than the field of that name.
	named, moved, taken map[string]bool
	globs               []string
	// scoreNames are those under which the score is wanted.
	scoreNames []string
	// rawNames hold text that is already in the reply's format.
	rawNames []string
	// functions are the items that are computed, and explains is set by [explain].
	functions []string
	explains  bool
	// plain means stored fields only: no function and no transformer.
	plain bool
	// onlyKeys means nothing but what the first phase fetches anyway.
	onlyKeys bool
	// sharedWithChildren means that [child] applies this list to nested documents.
	sharedWithChildren bool
}

func parseFieldList(params solr.Params, schema *cluster.Schema, format string) (fieldList, error) {
	lists := params["fl"]
	f := fieldList{schema: schema, plain: true}
	if f.all = len(lists) == 0 || len(lists) == 1 && lists[0] == ""; f.all {
		f.globs = []string{"*"}
		return f, nil
	}
	f.named, f.moved, f.taken, f.onlyKeys = map[string]bool{}, map[string]bool{}, map[string]bool{}, true
	for _, list := range lists {
		s := &solr.Scanner{Text: list}
		for s.Accept(","); !s.Done(); s.Accept(",") {
			if err := f.readItem(s, params, format); err != nil {
				return f, err
			}
		}
	}
	return f, nil
}

var numberThenName = regexp.MustCompile(`^[-+.0-9]+[\pL_]`)

// readItem reads [KEY:] followed by a field, glob, function or transformer.
func (f *fieldList) readItem(s *solr.Scanner, params solr.Params, format string) error {
	start := s.Pos
	key := s.Identifier(".-")
	if key == "" || !s.Accept(":") {
		key, s.Pos = "", start
	}
	if s.Accept("[") {
		local, err := s.LocalParams("]", params)
		if err != nil {
			return err
		}
		return f.addTransformer(key, local, format)
	}
	item, err := s.Expression()
	if err != nil {
		return err
	}
	if local, _, _ := solr.LocalParams(item, params); key == "" {
		key = local.Get("key")
	}
	isName := func(r rune) bool { return solr.IsNameChar(r) && r != '$' || strings.ContainsRune(".-*?", r) }
	isPlain := strings.TrimFunc(item, isName) == ""
	if !isPlain {
		f.plain, f.functions = false, append(f.functions, item)
	}
	f.onlyKeys = f.onlyKeys && (item == f.schema.UniqueKey || item == scoreField || item == solr.VersionField)
	switch {
	case strings.Contains(strings.ToLower(item), "score("):
		return Reason("fl") // Only the first phase could evaluate it.
	case numberThenName.MatchString(item):
		return Reason("fl") // Solr may read it as two items.
	case isPlain && strings.ContainsAny(item, "*?"):
		f.globs = append(f.globs, item)
	case key != "" && key != item:
		f.moved[item], f.taken[key] = true, true
	default:
		f.named[item] = true
	}
	if item == scoreField {
		f.scoreNames = append(f.scoreNames, cmp.Or(key, item))
	}
	return nil
}

func (f *fieldList) addTransformer(key string, local solr.Params, format string) error {
	f.plain, f.onlyKeys = false, false
	kind := local.Get("type")
	key = cmp.Or(key, "["+kind+"]")
	f.taken[key] = true
	switch kind {
	case "core", "docid", "shard", "subquery", "value":
	case "explain":
		f.explains = true
	case "child":
		f.sharedWithChildren = f.sharedWithChildren || !local.Has("fl")
	case "json", "xml", "geo":
		// These take the place of their source, and a shard that answers in
		// javabin cannot say that they are raw.
		f.moved[local.Get("f")] = true
		if kind == format || kind == "geo" && format == "json" && cmp.Or(local.Get("w"), "GeoJSON") == "GeoJSON" {
			f.rawNames = append(f.rawNames, key)
		}
	default:
		return Reason("fl")
	}
	return nil
}

// includes reports whether the caller gets that field under its own name.
func (f *fieldList) includes(name string) bool {
	if f.named[name] || f.moved[name] || name == scoreField {
		return f.named[name]
	}
	field, _ := f.schema.Field(name)
	return field.MatchesGlobs && slices.ContainsFunc(f.globs, func(glob string) bool {
		matches, _ := path.Match(glob, name)
		return matches
	})
}

// keyField is a field that merging needs, whether the caller wants it or not.
type keyField struct {
	// name is what it is called in a shard's documents, and "" if not needed.
	name string
	// extra is the item to add to fl, if the caller's own do not bring it.
	extra string
}

type keyFields struct{ id, version, score keyField }

func (k keyFields) all() []keyField { return []keyField{k.id, k.version, k.score} }

func (k keyFields) names() (names []string) {
	for _, key := range k.all() {
		if key.name != "" {
			names = append(names, key.name)
		}
	}
	return names
}

// keys returns what merging needs from the first phase: beside the caller's
// fields, or on its own.
func (p *plan) keys(withFields bool) (keys keyFields) {
	key := func(name string) keyField {
		switch {
		case withFields && p.fields.taken[name]:
			// A function, since a rename would pick up what has taken the name.
			return keyField{name: "_solrgate_" + name, extra: "_solrgate_" + name + ":field(" + strconv.Quote(name) + ")"}
		case withFields && p.fields.includes(name):
			return keyField{name: name}
		}
		return keyField{name: name, extra: name}
	}
	if withFields && p.singlePass && !p.merges() {
		return keys
	}
	keys.id, keys.version = key(p.config.Schema.UniqueKey), key(solr.VersionField)
	if len(p.fields.scoreNames) > 0 || p.merges() && p.usesScores() {
		keys.score = key(scoreField)
	}
	return keys
}

// ask sets fl to the caller's fields and the keys.
func (f *fieldList) ask(params solr.Params, keys keyFields) {
	if f.all {
		params.Set("fl", "*")
	}
	for _, key := range keys.all() {
		if key.extra != "" {
			params.Add("fl", key.extra)
		}
	}
}

// finish leaves a document with exactly what the caller asked for.
func (f *fieldList) finish(doc *solr.Document, keys keyFields) {
	for _, key := range keys.all() {
		if key.extra != "" {
			doc.Fields.Delete(key.name)
		}
	}
	for _, name := range f.rawNames {
		if value := doc.Fields.Get(name); value != nil {
			doc.Fields.Set(name, asRaw(value))
		}
	}
	if !f.sharedWithChildren {
		return
	}
	for _, child := range doc.Children {
		f.finish(child, keys)
	}
	for _, field := range doc.Fields {
		for _, value := range asList(field.Value) {
			if child, isChild := value.(*solr.Document); isChild {
				f.finish(child, keys)
			}
		}
	}
}

func asRaw(value any) any {
	switch v := value.(type) {
	case string:
		return solr.Raw(v)
	case []any:
		for i := range v {
			v[i] = asRaw(v[i])
		}
	}
	return value
}
