package xmlwire

import (
	"bytes"
	"errors"
	"html"
	"regexp"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
)

// Commands is the XML of /update, in UTF-8 and without a document type or
// namespace prefixes.
var Commands = &command.Format{
	ContentType: "application/xml; charset=UTF-8",
	Body:        command.Frame{Open: "<update>", Close: "</update>"},
	Zero:        "0",
	NewReader:   func(fields *command.Fields) command.Reader { return &updateReader{fields: fields} },
	BareDelete:  func(id string) []byte { return []byte("<id>" + html.EscapeString(id) + "</id>") },
	AddField: func(c *command.Command, name, value string) {
		field := `<field name="` + html.EscapeString(name) + `">` + html.EscapeString(value) + "</field>"
		c.Splice(command.Span{Start: c.FieldsAt, End: c.FieldsAt}, []byte(field))
	},
}

var (
	bareFrame = &command.Frame{}
	// usualDeclaration leaves other versions and encodings to Solr.
	usualDeclaration = regexp.MustCompile(`^<\?xml\s+version\s*=\s*.1\.0.(\s+encoding\s*=\s*.(?i:utf-8).)?(\s+standalone\s*=\s*.\w+.)?\s*\?>$`)
)

const byteOrderMark = "\xef\xbb\xbf"

type updateReader struct {
	skimmer
	fields *command.Fields
	// open are the elements that it is in. Solr ignores those that it does not know.
	open []string
	// adds and deletes are the latest such tags, whose attributes hold for what follows.
	adds, deletes     *command.Frame
	hasBegun, hasRoot bool

	// current starts at that position.
	current *command.Command
	start   int
}

func (r *updateReader) Next(data []byte, c *command.Command) (int, error) {
	r.skimmer, r.current = skimmer{data: data}, c
	switch blank := len(data) - len(bytes.TrimLeft(data, blanks)); {
	case blank > 0:
		r.pos = blank
	case len(data) < len(byteOrderMark):
		return 0, command.ErrShort
	case !r.hasBegun && bytes.HasPrefix(data, []byte(byteOrderMark)):
		return len(byteOrderMark), nil
	case r.skipMarkup():
		if bytes.HasPrefix(data, []byte("<?xml ")) && (r.hasBegun || !usualDeclaration.Match(data[:r.pos])) {
			r.fail(errors.New("an unusual XML declaration"))
		}
	case len(r.open) == 0 && (r.hasRoot || data[0] != '<'):
		r.fail(errors.New("something outside the root element"))
	default:
		r.element(r.tag())
	}
	if r.err != nil {
		return 0, r.err
	}
	if r.hasBegun = true; c.Kind != command.None {
		c.Text = data[r.start:r.pos]
	}
	return r.pos, nil
}

func (r *updateReader) IsWhole(rest []byte) bool {
	return r.hasRoot && len(r.open) == 0 && len(rest) == 0
}

// element changes the reader's state only if all that it needs is there.
func (r *updateReader) element(t tag) {
	c, name := r.current, string(t.name)
	r.start = t.start
	switch {
	case r.err != nil:
	case t.isClosing && len(r.open) > 0:
		r.close(t, r.open[len(r.open)-1])
		r.open = r.open[:len(r.open)-1]
	case t.isClosing, bytes.ContainsRune(t.name, ':'), bytes.Contains(t.attributes, []byte("xmlns:")):
		r.fail(errors.New("an unexpected tag or namespace"))
	case slices.Contains(r.open, "delete"):
		r.delete(t)
	case name == "doc" && r.adds != nil && !t.isEmpty:
		c.Kind, c.Frame, c.FieldsAt = command.Add, r.adds, r.pos-r.start
		r.document(0)
	case name == "doc", len(r.open) == command.MaxDepth:
		r.fail(errors.New("a doc that is empty or in no add, or nesting that is too deep"))
	case name == "commit", name == "optimize", name == "rollback":
		c.Kind, c.Frame = command.Other, bareFrame
		r.text(t)
	default:
		r.enter(t, name)
	}
	r.hasRoot = r.hasRoot || r.err == nil
}

func (r *updateReader) enter(t tag, name string) {
	frame := &command.Frame{Open: "<" + name + string(bytes.TrimSuffix(t.attributes, []byte("/"))) + ">", Close: "</" + name + ">"}
	switch name {
	case "add":
		r.adds = frame
	case "delete":
		r.deletes = frame
	}
	if !t.isEmpty {
		r.open = append(r.open, name)
	}
}

// text steps over the rest of an element that holds no other.
func (r *updateReader) text(t tag) []byte {
	if t.isEmpty {
		return nil
	}
	start := r.pos
	end := r.tag()
	if r.close(end, string(t.name)); r.err != nil {
		return nil
	}
	return r.data[start:end.start]
}

func (r *updateReader) note(role command.Role, raw []byte, start int) {
	r.current.Note(role, string(unescaped(raw)), command.Span{Start: start - r.start, End: start - r.start + len(raw)})
}

func (r *updateReader) delete(t tag) {
	c, text := r.current, r.text(t)
	c.Kind, c.Frame = command.Other, r.deletes
	if c.IsQuery = string(t.name) != "id"; c.IsQuery {
		return
	}
	c.Kind = command.Delete
	r.note(command.IDRole, text, 0)
	if version, start := t.attribute("version"); version != nil {
		r.note(command.VersionRole, version, start)
	}
	if route, _ := t.attribute(solr.RouteField); route != nil {
		r.note(command.RouteRole, route, 0)
	}
}

// document steps over what follows a <doc>.
func (r *updateReader) document(depth int) {
	for r.err == nil {
		switch t := r.tag(); {
		case t.isClosing:
			r.close(t, "doc")
			return
		case string(t.name) == "field":
			r.field(t, depth)
		default:
			r.child(t, depth)
		}
	}
}

func (r *updateReader) child(t tag, depth int) {
	switch {
	case string(t.name) != "doc":
		r.fail(errors.New("expected a field or a doc"))
	case depth == command.MaxDepth:
		r.fail(errors.New("nested too deeply"))
	case !t.isEmpty:
		r.document(depth + 1)
	}
}

func (r *updateReader) field(t tag, depth int) {
	name, _ := t.attribute("name")
	role := r.fields.Role(unescaped(name))
	start, end := r.pos, r.pos
	for !t.isEmpty && r.err == nil {
		inner := r.tag()
		if inner.isClosing {
			r.close(inner, "field")
			end = inner.start
			break
		}
		r.child(inner, depth)
	}
	if depth > 0 || r.err != nil {
		return
	}
	// Most fields have room for no attribute but their name.
	if len(t.attributes) > len(` name=""`)+len(name) {
		if operation, _ := t.attribute("update"); operation != nil {
			r.current.IsAtomic = true
		}
	}
	if role != (command.Role{}) && end > start {
		r.note(role, r.data[start:end], start)
	}
}
