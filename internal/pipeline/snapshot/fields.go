package snapshot

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"
)

// Field is a member of a JSON object. Its value stays as it was written, so no
// number is ever rounded.
type Field struct {
	Name  string
	Value jsontext.Value
}

// Fields are a JSON object's members, in order.
type Fields []Field

// ParseFields reads one JSON object, whose names must all differ. The values
// point into the text.
func ParseFields(text []byte) (Fields, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	if token, err := decoder.ReadToken(); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if token.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	var fields Fields
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		end := int(decoder.InputOffset())
		fields = append(fields, Field{name, text[end-len(value) : end : end]})
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("something follows the JSON object")
	}
	return fields, nil
}

// Get returns the named value, or nil.
func (f Fields) Get(name string) jsontext.Value {
	if i := slices.IndexFunc(f, func(field Field) bool { return field.Name == name }); i >= 0 {
		return f[i].Value
	}
	return nil
}

// JSON returns the object's text.
func (f Fields) JSON() []byte {
	text := []byte{'{'}
	for _, field := range f {
		text = append(appendName(text, field.Name), field.Value...)
	}
	return append(text, '}')
}

// appendName starts a member of an object that is still open.
func appendName(text []byte, name string) []byte {
	if len(text) > 1 {
		text = append(text, ',')
	}
	text, _ = jsontext.AppendQuote(text, name) // It mends bad UTF-8.
	return append(text, ':')
}

// merge lays the changes over the fields. A null removes its field.
func (f Fields) merge(changes Fields) Fields {
	places := make(map[string]int, len(f))
	for i, field := range f {
		places[field.Name] = i
	}
	merged := slices.Clone(f)
	for _, change := range changes {
		if i, found := places[change.Name]; found {
			merged[i] = change
		} else {
			merged = append(merged, change)
		}
	}
	return slices.DeleteFunc(merged, func(field Field) bool { return field.Value.Kind() == 'n' })
}
