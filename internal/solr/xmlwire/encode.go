// Package xmlwire writes replies in Solr's XML.
package xmlwire

import (
	"strconv"

	"github.com/solrgate/solrgate/internal/solr"
)

// ContentType is what Solr sends with XML.
const ContentType = "application/xml; charset=UTF-8"

// Append appends a reply.
func Append(dst []byte, reply solr.Object, indent bool) []byte {
	e := encoder{out: dst, indent: indent}
	e.out = append(e.out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<response>\n"...)
	e.entries(reply)
	return append(e.out, "\n</response>\n"...)
}

type encoder struct {
	out    []byte
	indent bool
	depth  int
}

func (e *encoder) entries(entries solr.Object) {
	for i := range entries {
		e.element(&entries[i].Name, entries[i].Value)
	}
}

// element writes one value. Items of a list have no name.
func (e *encoder) element(name *string, value any) {
	tag := solr.TypeName(value)
	e.newline()
	e.out = append(append(e.out, '<'), tag...)
	if name != nil && *name != solr.NoName {
		e.attribute("name", *name)
	}
	if list, ok := value.(*solr.DocumentList); ok {
		for _, count := range list.Counts() {
			e.attribute(count.Name, solr.Text(count.Value))
		}
	}
	if value == nil {
		e.out = append(e.out, "/>"...)
		return
	}
	e.out = append(e.out, '>')
	e.depth++
	nested := e.content(value)
	e.depth--
	if nested {
		e.newline()
	}
	e.out = append(append(append(e.out, "</"...), tag...), '>')
}

// content writes what stands between a value's tags, and reports whether that
// was further elements.
func (e *encoder) content(value any) (nested bool) {
	switch v := value.(type) {
	case []any:
		e.elements(v)
	case solr.Object, solr.NamedList, solr.Map:
		e.entries(solr.Entries(v))
	case *solr.Document:
		e.entries(v.Fields)
		e.elements(v.Children)
	case *solr.DocumentList:
		e.elements(v.Docs)
	case solr.Raw:
		e.out = append(e.out, v...)
		return false
	default:
		e.escaped(solr.Text(v), false)
		return false
	}
	return true
}

func (e *encoder) elements[T any](items []T) {
	for _, item := range items {
		e.element(nil, item)
	}
}

func (e *encoder) attribute(name, value string) {
	e.out = append(append(append(e.out, ' '), name...), `="`...)
	e.escaped(value, true)
	e.out = append(e.out, '"')
}

// escaped differs from encoding/xml on the control characters that XML 1.0
// cannot hold: Solr writes them as #N; where the library would lose them.
func (e *encoder) escaped(text string, inAttribute bool) {
	for i := range len(text) {
		switch c := text[i]; {
		case c == '&':
			e.out = append(e.out, "&amp;"...)
		case c == '<':
			e.out = append(e.out, "&lt;"...)
		case c == '>':
			e.out = append(e.out, "&gt;"...)
		case c == '"' && inAttribute:
			e.out = append(e.out, "&quot;"...)
		case c < ' ' && c != '\t' && c != '\n' && c != '\r':
			e.out = append(strconv.AppendInt(append(e.out, '#'), int64(c), 10), ';')
		default:
			e.out = append(e.out, c)
		}
	}
}

func (e *encoder) newline() {
	if !e.indent {
		return
	}
	e.out = append(e.out, '\n')
	for range e.depth {
		e.out = append(e.out, ' ', ' ')
	}
}
