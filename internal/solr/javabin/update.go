package javabin

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
)

// Commands is what SolrJ sends to /update: one message after another, each with
// parameters, deletes and documents.
var Commands = &command.Format{
	ContentType: "application/javabin",
	Zero:        string([]byte{tagSmallLong}),
	NewReader:   func(fields *command.Fields) command.Reader { return &updateReader{fields: fields} },
	AddField:    addField,
	BareDelete:  func(id string) []byte { return append(Append(nil, id)[1:], tagNull) },
}

// addField counts one more, and puts it first, after the document's boost.
func addField(c *command.Command, name, value string) {
	count, size := binary.Uvarint(c.Text[c.FieldsAt:])
	end := c.FieldsAt + size + 1 + widths[tagFloat]
	e := encoder{out: append(binary.AppendUvarint(nil, count+1), c.Text[c.FieldsAt+size:end]...)}
	e.string(name)
	e.string(value)
	c.Splice(command.Span{Start: c.FieldsAt, End: end}, e.out)
}

type updateReader struct {
	skimmer
	message
	fields  *command.Fields
	current *command.Command
}

// message is how far one has been read.
type message struct {
	// sections is how many have yet to begin.
	sections int
	params   []byte
	// documents is set within their list.
	documents *command.Frame
	// Deletes come first in a message, but Solr carries them out last.
	byID, byQuery held
}

// held is the rest of a list of deletes.
type held struct {
	items []byte
	frame *command.Frame
}

func (r *updateReader) Next(data []byte, c *command.Command) (int, error) {
	r.current = c
	if r.sections == 0 && r.documents == nil && r.hasDeletes() {
		return 0, r.delete()
	}
	r.data, r.pos, r.err = data, 0, nil
	before, shared, sharedBytes := r.message, len(r.shared), r.sharedBytes
	switch r.begin(); {
	case r.documents != nil:
		r.item()
	case r.sections > 0:
		r.section()
	default:
		r.shared, r.sharedBytes, shared, sharedBytes = r.shared[:0], 0, 0, 0
		r.header()
	}
	if r.err != nil {
		r.message, r.shared, r.sharedBytes = before, r.shared[:shared], sharedBytes
		return 0, r.err
	}
	return r.pos, nil
}

func (r *updateReader) hasDeletes() bool { return len(r.byID.items)+len(r.byQuery.items) > 0 }

func (r *updateReader) IsWhole(rest []byte) bool {
	return len(rest) == 0 && r.sections == 0 && r.documents == nil
}

func (r *updateReader) header() {
	if r.byte() != version || r.peek()&kindMask != tagNamedList {
		r.fail(errors.New("not an update in version 2 of the format"))
	}
	r.message = message{sections: r.size(r.byte())}
}

// frame makes a message of its own, since Solr lets one document's options hold
// for the rest of their message.
func (r *updateReader) frame(section string, tag byte) *command.Frame {
	if r.params == nil {
		r.fail(errors.New("the parameters do not come first"))
	}
	e := encoder{out: []byte{version, tagNamedList | 2}}
	e.string("params")
	e.out = append(e.out, r.params...)
	e.string(section)
	return &command.Frame{Open: string(append(e.out, tag)), Close: string([]byte{tagEnd})}
}

func (r *updateReader) section() {
	r.sections--
	name := string(r.string())
	switch tag := r.peek(); {
	case r.accept(tagNull):
	case name == "params":
		r.begin()
		r.skip(0, r.document)
		r.params = r.copy()
	case (name == "docs" || name == "docsMap") && r.accept(tagIterator):
		r.documents = r.frame(name, tagIterator)
	case name == "delByIdMap" && r.accept(tagMap):
		r.byID = held{r.items(2 * r.length()), r.frame(name, tagMapIterator)}
	case name == "delByQ" && tag&kindMask == tagArray:
		// Solr would take an iterator for the documents, so each has a list of one.
		frame := r.frame(name, tagArray|1)
		frame.Between, frame.Close = frame.Open, ""
		r.byQuery = held{r.items(r.size(r.byte())), frame}
	default:
		r.fail(errors.New("an unknown part of an update"))
	}
}

func (r *updateReader) items(n int) []byte {
	for r.begin(); n > 0 && r.err == nil; n-- {
		r.skip(0, r.document)
	}
	return r.copy()
}

func (r *updateReader) delete() error {
	c, from := r.current, &r.byID
	if c.Kind = command.Delete; len(from.items) == 0 {
		c.Kind, c.IsQuery, from = command.Other, true, &r.byQuery
	}
	r.data, r.pos, r.err = from.items, 0, nil
	r.begin()
	if text := r.string(); c.Kind == command.Delete {
		c.Note(command.IDRole, string(text), command.Span{})
		r.deleteOptions()
	}
	c.Text, c.Frame, from.items = from.items[:r.pos], from.frame, from.items[r.pos:]
	return r.err
}

func (r *updateReader) deleteOptions() {
	if r.accept(tagNull) {
		return
	}
	if !r.accept(tagMap) {
		r.fail(errors.New("a delete's options are no map"))
	}
	for n := r.length(); n > 0 && r.err == nil; n-- {
		var role command.Role
		switch string(r.string()) {
		case "ver":
			role = command.VersionRole
		case solr.RouteField:
			role = command.RouteRole
		}
		r.value(role, 0)
	}
}

// item is a document, perhaps paired with its options.
func (r *updateReader) item() {
	if r.accept(tagEnd) {
		r.documents = nil
		return
	}
	c, hasOptions := r.current, r.accept(tagMapEntry)
	if !r.accept(tagInputDocument) {
		r.fail(errors.New("expected a document"))
	}
	c.Kind, c.Frame, c.FieldsAt = command.Add, r.documents, r.offset()
	if r.document(0); hasOptions {
		r.skip(0, r.document)
	}
	c.Text = r.copy()
}

func (r *updateReader) document(depth int) {
	fields := r.length()
	if !r.accept(tagFloat) {
		r.fail(errors.New("a document has no boost"))
	}
	for r.take(widths[tagFloat]); fields > 0 && r.err == nil; fields-- {
		if r.peek() == tagInputDocument {
			r.skip(depth, r.document)
			continue
		}
		name := r.string()
		if r.err != nil {
			return
		}
		role := r.fields.Role(name)
		if depth > 0 {
			role = command.Role{}
		} else if tag := r.peek(); tag == tagMap || tag == tagMapIterator || tag&kindMask == tagObject {
			r.current.IsAtomic = true
		}
		r.value(role, depth)
	}
}

func (r *updateReader) value(role command.Role, depth int) {
	start, isNull := r.offset(), r.peek() == tagNull
	r.skip(depth, r.document)
	if role != (command.Role{}) && !isNull && r.err == nil {
		text := r.copy()
		r.current.Note(role, keyIn(text[start:]), command.Span{Start: start, End: len(text)})
	}
}

// keyIn returns a value, or a list's first item, as Java prints it, or "".
func keyIn(encoded []byte) string {
	d := decoder{data: string(encoded), unclaimed: len(encoded)}
	value := d.value()
	if list, _ := value.([]any); len(list) > 0 {
		value = list[0]
	}
	switch v := value.(type) {
	case string:
		return v
	case int32:
		return strconv.Itoa(int(v))
	case int64:
		return strconv.FormatInt(v, 10)
	}
	return ""
}
