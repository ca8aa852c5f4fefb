// Package jsonwire writes replies in Solr's JSON, and reads the lenient JSON
// that Solr takes in requests.
package jsonwire

import (
	"encoding/json/jsontext"
	"math"
	"slices"
	"time"

	"github.com/solrgate/solrgate/internal/solr"
)

// ContentType is what Solr sends with JSON.
const ContentType = "application/json;charset=utf-8"

// Style is how a request wants its JSON.
type Style struct {
	Indent bool
	// NamedList is json.nl: map, arrarr, arrmap, arrntv, or else flat.
	NamedList string
	// Wrapper is json.wrf, the function that a JSONP caller names.
	Wrapper string
}

// Append appends a reply.
func Append(dst []byte, reply solr.Object, style Style) []byte {
	e := encoder{out: dst, Style: style}
	if style.Wrapper != "" {
		e.out = append(append(e.out, style.Wrapper...), '(')
	}
	e.object(reply)
	if style.Wrapper != "" {
		e.out = append(e.out, ')')
	}
	return append(e.out, '\n')
}

// AppendValue appends a value that is a part of a reply, without indentation.
func AppendValue(dst []byte, value any) []byte {
	e := encoder{out: dst}
	e.value(value)
	return e.out
}

type encoder struct {
	Style
	out   []byte
	depth int
}

func (e *encoder) value(value any) {
	switch v := value.(type) {
	case nil:
		e.out = append(e.out, "null"...)
	case string:
		e.string(v)
	case time.Time, []byte, solr.Enum:
		e.string(solr.Text(v))
	case float32:
		e.float(value, float64(v))
	case float64:
		e.float(value, v)
	case solr.Raw:
		e.out = append(e.out, v...)
	case []any:
		e.array(v)
	case solr.Object:
		e.object(v)
	case solr.Map:
		e.object(v)
	case solr.NamedList:
		e.namedList(v)
	case *solr.Document:
		e.document(v)
	case []*solr.Document:
		e.array(v)
	case *solr.DocumentList:
		e.documentList(v)
	default:
		e.out = solr.AppendText(e.out, v)
	}
}

func (e *encoder) string(s string) {
	// The only error is invalid UTF-8, which has been replaced by then.
	e.out, _ = jsontext.AppendQuote(e.out, s)
}

// float quotes the values that JSON has no number for, as Solr does.
func (e *encoder) float(value any, f float64) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		e.string(solr.Text(value))
		return
	}
	e.out = solr.AppendText(e.out, value)
}

func (e *encoder) newline() {
	if !e.Indent {
		return
	}
	e.out = append(e.out, '\n')
	for range e.depth {
		e.out = append(e.out, ' ', ' ')
	}
}

func (e *encoder) object(entries []solr.Entry) {
	e.out = append(e.out, '{')
	e.depth++
	for i, entry := range entries {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.newline()
		if entry.Name == solr.NoName {
			entry.Name = ""
		}
		e.string(entry.Name)
		e.out = append(e.out, ':')
		e.value(entry.Value)
	}
	e.depth--
	if len(entries) > 0 {
		e.newline()
	}
	e.out = append(e.out, '}')
}

func (e *encoder) array[T any](items []T) {
	e.out = append(e.out, '[')
	for i, item := range items {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.value(item)
	}
	e.out = append(e.out, ']')
}

func (e *encoder) namedList(list solr.NamedList) {
	if e.NamedList == "map" {
		e.object(list)
		return
	}
	items := make([]any, 0, 2*len(list))
	for _, entry := range list {
		var name any
		if entry.Name != solr.NoName {
			name = entry.Name
		}
		switch e.NamedList {
		case "arrarr":
			items = append(items, []any{name, entry.Value})
		case "arrmap":
			if name == nil {
				items = append(items, entry.Value)
			} else {
				items = append(items, solr.Object{entry})
			}
		case "arrntv":
			items = append(items, solr.Object{
				{Name: "name", Value: name},
				{Name: "type", Value: solr.TypeName(entry.Value)},
				{Name: "value", Value: entry.Value},
			})
		default:
			items = append(items, name, entry.Value)
		}
	}
	e.array(items)
}

func (e *encoder) document(doc *solr.Document) {
	fields := doc.Fields
	if len(doc.Children) > 0 {
		fields = append(slices.Clip(fields), solr.Entry{Name: "_childDocuments_", Value: doc.Children})
	}
	e.object(fields)
}

func (e *encoder) documentList(list *solr.DocumentList) {
	e.object(append(list.Counts(), solr.Entry{Name: "docs", Value: list.Docs}))
}
