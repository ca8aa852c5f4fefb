package export

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"iter"
	"slices"
)

// Tuple is a JSON object, kept as the text that a core sent, with the places of
// its members. One that is built starts with Reset.
type Tuple struct {
	text  []byte
	spans []span
	// typed has the Typed of the members, up to the last that has one.
	typed []any
}

type span struct{ name, nameEnd, value, end int32 }

// Member is one field of a tuple, whose bytes it shares.
type Member struct {
	// Name is JSON without its quotes. Value is JSON, and nil if there is none.
	Name, Value []byte
	// Typed is the value as package solr has it, where JSON would lose its type.
	Typed any
}

// Tuples are read by one goroutine.
type Tuples interface {
	// Next returns a tuple that is valid until the next call, or io.EOF itself
	// once every tuple has come. After any error it is not called again.
	Next() (*Tuple, error)
}

// JSON returns the tuple's text.
func (t *Tuple) JSON() []byte { return t.text }

// Len returns the number of members.
func (t *Tuple) Len() int { return len(t.spans) }

// At returns a member by its place.
func (t *Tuple) At(i int) Member {
	s := t.spans[i]
	m := Member{Name: t.text[s.name:s.nameEnd], Value: t.text[s.value:s.end]}
	if i < len(t.typed) {
		m.Typed = t.typed[i]
	}
	return m
}

// Index returns the place of the member with a name that needs no escapes, or -1.
func (t *Tuple) Index(name string) int {
	for i, s := range t.spans {
		if string(t.text[s.name:s.nameEnd]) == name {
			return i
		}
	}
	return -1
}

// Get returns a member by its name, or the zero Member if it is missing or null.
func (t *Tuple) Get(name string) Member {
	if i := t.Index(name); i >= 0 && t.text[t.spans[i].value] != 'n' {
		return t.At(i)
	}
	return Member{}
}

// Reset empties a tuple that owns its text.
func (t *Tuple) Reset() {
	t.text, t.spans, t.typed = append(t.text[:0], "{}"...), t.spans[:0], t.typed[:0]
}

// Add copies in a member, whose name must be new to the tuple.
func (t *Tuple) Add(m Member) {
	text := t.text[:len(t.text)-1]
	if len(t.spans) > 0 {
		text = append(text, ',')
	}
	name := len(text) + len(`"`)
	text = append(append(append(text, '"'), m.Name...), '"', ':')
	if m.Typed != nil {
		t.typed = append(append(t.typed, make([]any, len(t.spans)-len(t.typed))...), m.Typed)
	}
	t.spans = append(t.spans, span{int32(name), int32(name + len(m.Name)), int32(len(text)), int32(len(text) + len(m.Value))})
	t.text = append(append(text, m.Value...), '}')
}

// Clone returns a copy that owns its text.
func (t *Tuple) Clone() Tuple {
	return Tuple{bytes.Clone(t.text), slices.Clone(t.spans), slices.Clone(t.typed)}
}

// Size is about the bytes that a clone points to.
func (t *Tuple) Size() int { return len(t.text) + 16*len(t.spans) + 32*len(t.typed) }

// AppendText appends the value without its quotes and escapes.
func (m Member) AppendText(dst []byte) []byte {
	switch {
	case len(m.Value) == 0 || m.Value[0] != '"':
		return append(dst, m.Value...)
	case bytes.IndexByte(m.Value, '\\') < 0:
		return append(dst, m.Value[1:len(m.Value)-1]...)
	}
	dst, _ = jsontext.AppendUnquote(dst, m.Value) // Half a surrogate pair has been replaced.
	return dst
}

// Items yields the values in a list.
func (m Member) Items() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		list := scanner{buffer: m.Value, at: len("["), err: io.EOF}
		for {
			if item, err := list.value(nil); err != nil || !yield(Member{Value: item}) {
				return
			}
		}
	}
}

// IsScalar is false for a list or an object.
func (m Member) IsScalar() bool { return len(m.Value) == 0 || m.Value[0] != '[' && m.Value[0] != '{' }
