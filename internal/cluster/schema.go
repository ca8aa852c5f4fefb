package cluster

import (
	"slices"
	"strings"
)

// Schema is what merging needs to know of a collection's fields.
type Schema struct {
	// UniqueKey is "" for a schema without one.
	UniqueKey string

	fields map[string]Field
	// dynamic is sorted with the longest pattern first, which is the one that
	// Solr picks.
	dynamic []dynamicField
}

// Field is a field with its type's properties folded in.
type Field struct {
	// Class is the Class of the field's type.
	Class                             string
	SortMissingFirst, SortMissingLast bool
	// MatchesGlobs is false when fl must name the field to get it.
	MatchesGlobs bool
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
}

func (r *schemaReply) build() *Schema {
	types := make(map[string]plugin, len(r.FieldTypes))
	for _, fieldType := range r.FieldTypes {
		types[fieldType.text("name")] = fieldType
	}
	schema := &Schema{UniqueKey: r.UniqueKey, fields: make(map[string]Field, len(r.Fields))}
	for _, field := range r.Fields {
		schema.fields[field.text("name")] = r.field(field, types[field.text("type")])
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
	return Field{
		Class: Class(fieldType.text("class")),
		// A field that asks for one end overrules a type that asks for the other.
		SortMissingFirst: property("sortMissingFirst", false) && !isTrue(field["sortMissingLast"]),
		SortMissingLast:  property("sortMissingLast", false) && !isTrue(field["sortMissingFirst"]),
		MatchesGlobs:     property("stored", true) || property("useDocValuesAsStored", r.Version >= 1.6),
	}
}
