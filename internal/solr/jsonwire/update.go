package jsonwire

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
)

// Commands is the JSON of /update, and Documents that of /update/json/docs.
var (
	Commands = &command.Format{
		ContentType: "application/json", Body: command.Frame{Open: "{", Between: ",", Close: "}"}, Zero: "0",
		AddField: addField, BareDelete: bareDelete,
		NewReader: func(fields *command.Fields) command.Reader { return &updateReader{fields: fields} },
	}
	Documents = &command.Format{
		ContentType: "application/json", Zero: "0", AddField: addField,
		NewReader: func(fields *command.Fields) command.Reader { return &updateReader{fields: fields, isFlattened: true} },
	}
)

var (
	bareFrame    = &command.Frame{Between: "\n"}
	docsFrame    = &command.Frame{Open: `"add":[`, Between: ",", Close: "]"}
	deletesFrame = &command.Frame{Open: `"delete":[`, Between: ",", Close: "]"}
	// memberFrame is for a command that has its name in its text.
	memberFrame = &command.Frame{Between: ","}
)

func addField(c *command.Command, name, value string) {
	field, _ := json.Marshal(map[string]string{name: value})
	field[len(field)-1] = ',' // Solr allows a spare one.
	c.Splice(command.Span{Start: c.FieldsAt, End: c.FieldsAt}, field[1:])
}

func bareDelete(id string) []byte {
	text, _ := json.Marshal(id)
	return text
}

// place is where in a body the reader stands.
type place struct {
	isInObject bool
	// list is the frame of the items of the list that it is in, or nil.
	list *command.Frame
	// hasItems is about the innermost of the two.
	hasItems, hasBegun bool
}

type updateReader struct {
	skimmer
	place
	fields *command.Fields
	// isFlattened means that all is documents, whose inner objects become fields
	// with dotted names.
	isFlattened bool

	// current starts at that position.
	current *command.Command
	start   int
}

const byteOrderMark = "\xef\xbb\xbf"

func (r *updateReader) Next(data []byte, c *command.Command) (int, error) {
	if !r.hasBegun && len(data) > 0 && data[0] == byteOrderMark[0] {
		if len(data) < len(byteOrderMark) {
			return 0, command.ErrShort
		}
		r.hasBegun = true
		return len(data) - len(bytes.TrimPrefix(data, []byte(byteOrderMark))), nil
	}
	// However long, blanks between commands must not count as a part of one.
	if n := len(data) - len(bytes.TrimLeft(data, " \n\r\t")); n > 0 {
		return n, nil
	}
	before := r.place
	r.skimmer, r.current, r.hasBegun = skimmer{data: data}, c, true
	r.step()
	if r.err != nil {
		r.place = before
		return 0, r.err
	}
	if c.Kind != command.None {
		c.Text = data[r.start:r.pos]
	}
	return r.pos, nil
}

func (r *updateReader) IsWhole(rest []byte) bool {
	s := skimmer{data: slices.Concat(rest, []byte("\n;"))}
	return !r.isInObject && r.list == nil && s.peek() == ';' && s.pos == len(s.data)-1
}

func (r *updateReader) step() {
	first := r.peek()
	r.start = r.pos
	isInside := r.isInObject || r.list != nil
	switch {
	case isInside && r.accept(','):
		r.hasItems = false
	case r.list != nil && r.accept(']'):
		r.list, r.hasItems = nil, true
	case r.list == nil && r.isInObject && r.accept('}'):
		r.isInObject = false
	case isInside && r.hasItems:
		r.fail(errors.New("expected a comma"))
	case r.list == deletesFrame:
		r.delete()
	case r.list != nil, r.isFlattened && first == '{':
		r.document(r.frameOfDocuments())
	case r.isInObject:
		r.member()
	case r.accept('['):
		r.list, r.hasItems = r.frameOfDocuments(), false
	default:
		r.expect('{')
		r.isInObject, r.hasItems = true, false
	}
	if r.current.Kind != command.None {
		r.hasItems = true
	}
}

func (r *updateReader) frameOfDocuments() *command.Frame {
	if r.isFlattened {
		return bareFrame
	}
	return docsFrame
}

func (r *updateReader) member() {
	switch name := string(r.name()); {
	case name == "add" && r.accept('['):
		r.list = docsFrame
	case name == "delete" && r.accept('['):
		r.list = deletesFrame
	case name == "add":
		r.expect('{')
		for isFirst := true; r.hasItem('}', isFirst); isFirst = false {
			if string(r.name()) == "doc" {
				r.document(memberFrame)
			} else {
				r.token()
			}
		}
		if r.current.Kind == command.None {
			r.fail(errors.New("an add has no doc"))
		}
	case name == "delete":
		r.start = r.pos
		r.delete()
	case name == "commit", name == "optimize", name == "rollback":
		r.current.Kind, r.current.Frame = command.Other, memberFrame
		r.skip(0, r.option)
	default:
		r.fail(errors.New("an unknown command"))
	}
}

func (r *updateReader) option(_ []byte, depth int) { r.skip(depth, r.option) }

func (r *updateReader) delete() {
	c := r.current
	c.Kind, c.Frame = command.Delete, deletesFrame
	if !r.accept('{') {
		c.Note(command.IDRole, string(r.unquoted(r.token())), command.Span{})
		return
	}
	for isFirst := true; r.hasItem('}', isFirst); isFirst = false {
		var role command.Role
		switch string(r.name()) {
		case "id":
			role = command.IDRole
		case solr.VersionField:
			role = command.VersionRole
		case solr.RouteField:
			role = command.RouteRole
		}
		start := r.pos
		value := r.unquoted(r.token())
		c.Note(role, string(value), command.Span{Start: start - r.start, End: r.pos - r.start})
	}
	if !c.HasID {
		c.Kind, c.IsQuery = command.Other, true
	}
}

func (r *updateReader) document(frame *command.Frame) {
	r.expect('{')
	r.current.Kind, r.current.Frame, r.current.FieldsAt = command.Add, frame, r.pos-r.start
	for isFirst := true; r.hasItem('}', isFirst); isFirst = false {
		r.field(r.name(), 0)
	}
}

// field reads the value of one of the top document's fields.
func (r *updateReader) field(name []byte, depth int) {
	isObject := r.peek() == '{'
	start := r.pos
	if r.isFlattened && depth > 0 && len(name) > command.MaxName {
		r.fail(errors.New("a dotted name is too long")) // Each of its siblings would cost a copy.
	}
	if r.isFlattened {
		r.skip(depth, func(inner []byte, depth int) { r.field(slices.Concat(name, []byte("."), inner), depth) })
	} else {
		r.skip(depth, r.innerField)
	}
	if r.err != nil || isObject && r.isFlattened {
		return
	}
	if role := r.fields.Role(name); role != (command.Role{}) {
		// A bare token ends only at the byte after it.
		value := r.data[start:min(r.pos+1, len(r.data))]
		r.current.Note(role, keyIn(value), command.Span{Start: start - r.start, End: r.pos - r.start})
	}
}

// innerField belongs to a child document or to an atomic update.
func (r *updateReader) innerField(name []byte, depth int) {
	if r.err != nil {
		return // A name that was cut short must not pass for a new one.
	}
	if command.IsAtomicOperation(name) {
		r.current.IsAtomic = true
	} else {
		r.fields.Role(name)
	}
	r.skip(depth, r.innerField)
}
