package cluster

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Schema is what merging needs to know of a collection's fields.
type Schema struct {
	// UniqueKey is "" for a schema without one.
	UniqueKey string
	// ScoresByDocFreq means that every similarity reads only a term's document
	// frequency, as BM25 does, and not its total frequency.
	ScoresByDocFreq bool
	// Unsteady has the names and patterns of the fields whose values come from
	// outside the index: from a file, chance, exchange rates or a plugin.
	Unsteady []string

	fields map[string]Field
	// dynamic is sorted with the longest pattern first, which is the one that
	// Solr picks.
	dynamic []dynamicField
	// wide is the only part that changes.
	wide sync.Map
}

// Field is a field with its type's properties folded in.
type Field struct {
	// Class is the Class of the field's type.
	Class                                   string
	Indexed, Stored, DocValues, MultiValued bool
	SortMissingFirst, SortMissingLast       bool
	// MatchesGlobs is false when fl must name the field to get it.
	MatchesGlobs bool
	// HasWords means text that a query's analysis cuts into terms without spaces.
	HasWords bool
	// Enum is set for an enum type whose labels could be read.
	Enum *Enum
}

type dynamicField struct {
	pattern string
	Field
}

// Field looks a field up by name, among the dynamic ones too.
func (s *Schema) Field(name string) (Field, bool) {
	if field, found := s.fields[name]; found {
		return field, true
	}
	for _, dynamic := range s.dynamic {
		prefix, suffix, _ := strings.Cut(dynamic.pattern, "*")
		if strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			return dynamic.Field, true
		}
	}
	return Field{}, false
}

type schemaReply struct {
	UniqueKey                         string
	Version                           float64
	FieldTypes, Fields, DynamicFields []plugin
	Similarity                        any
	// enums are by the names of their types.
	enums map[string]*Enum
}

func readsOnlyDocFreq(similarity any) bool {
	declared, _ := similarity.(map[string]any)
	class := plugin(declared).text("class")
	switch strings.TrimSuffix(class[strings.LastIndexByte(class, '.')+1:], "Factory") {
	case "", "SchemaSimilarity", "BM25Similarity", "BooleanSimilarity", "ClassicSimilarity", "RawTFSimilarity", "SweetSpotSimilarity":
		return true
	}
	return false
}

func (r *schemaReply) build() *Schema {
	types := make(map[string]plugin, len(r.FieldTypes))
	schema := &Schema{UniqueKey: r.UniqueKey, ScoresByDocFreq: readsOnlyDocFreq(r.Similarity), fields: make(map[string]Field, len(r.Fields))}
	for _, fieldType := range r.FieldTypes {
		types[fieldType.text("name")] = fieldType
		schema.ScoresByDocFreq = schema.ScoresByDocFreq && readsOnlyDocFreq(fieldType["similarity"])
	}
	for _, field := range r.Fields {
		schema.fields[field.text("name")] = r.field(field, types[field.text("type")])
	}
	for _, field := range slices.Concat(r.Fields, r.DynamicFields) {
		if unsteadyClass.MatchString(Class(types[field.text("type")].text("class"))) {
			schema.Unsteady = append(schema.Unsteady, field.text("name"))
		}
	}
	for _, field := range r.DynamicFields {
		schema.dynamic = append(schema.dynamic, dynamicField{field.text("name"), r.field(field, types[field.text("type")])})
	}
	slices.SortStableFunc(schema.dynamic, func(a, b dynamicField) int { return len(b.pattern) - len(a.pattern) })
	return schema
}

func (r *schemaReply) field(field, fieldType plugin) Field {
	property := func(name string, absent bool) bool {
		for _, from := range []plugin{field, fieldType} {
			if value, found := from[name]; found {
				return isTrue(value)
			}
		}
		return absent
	}
	class := Class(fieldType.text("class"))
	return Field{
		Class:       class,
		Indexed:     property("indexed", true),
		Stored:      property("stored", true),
		DocValues:   property("docValues", class == "SortableTextField" || r.Version >= 1.7 && IsPrimitive(class)),
		MultiValued: property("multiValued", r.Version < 1.1),
		// A field that asks for one end overrules a type that asks for the other.
		SortMissingFirst: property("sortMissingFirst", false) && !isTrue(field["sortMissingLast"]),
		SortMissingLast:  property("sortMissingLast", false) && !isTrue(field["sortMissingFirst"]),
		MatchesGlobs:     property("stored", true) || property("useDocValuesAsStored", r.Version >= 1.6),
		HasWords:         strings.HasSuffix(class, "TextField") && cutsIntoWords(fieldType),
		Enum:             r.enums[fieldType.text("name")],
	}
}

var (
	unsteadyClass = regexp.MustCompile(`^(?:ExternalFile|RandomSort|Currency)|\.`)
	wordTokenizer = regexp.MustCompile(`(?i)^(?:standard|classic|whitespace|letter|uax29urlemail|icu|japanese|korean|hmmchinese|thai)(?:TokenizerFactory)?$`)
	// joiningFilter may put a space into a term. A name with a dot is a plugin's.
	joiningFilter = regexp.MustCompile(`(?i)shingle|concatenate|fingerprint|pattern|transform|override|typeAsSynonym|\.`)
)

func cutsIntoWords(fieldType plugin) bool {
	analyzer, found := fieldType["queryAnalyzer"].(map[string]any)
	if !found {
		analyzer, _ = fieldType["analyzer"].(map[string]any)
	}
	name := func(step plugin) string { return step.text("name") + Class(step.text("class")) }
	filters, _ := analyzer["filters"].([]any)
	tokenizer, _ := analyzer["tokenizer"].(map[string]any)
	return wordTokenizer.MatchString(name(tokenizer)) && !slices.ContainsFunc(filters, func(item any) bool {
		filter, _ := item.(map[string]any)
		return joiningFilter.MatchString(name(filter)) || filter["tokenizerFactory"] != nil || filter["analyzer"] != nil
	})
}

// IsPrimitive picks the types that have docValues by default from schema
// version 1.7 on.
func IsPrimitive(class string) bool {
	return strings.HasSuffix(class, "PointField") || strings.HasPrefix(class, "Trie") ||
		slices.Contains([]string{"StrField", "BoolField", "UUIDField", "EnumFieldType"}, class)
}

// IsWide reports whether a field has been seen to have many values. That may
// change how shards are asked, but never the answer.
func (s *Schema) IsWide(field string) bool {
	_, isWide := s.wide.Load(field)
	return isWide
}

// NoteWide holds until the schema is read again.
func (s *Schema) NoteWide(field string) { s.wide.Store(field, true) }
