// Package command is an update's body as a list of commands, each still in the
// bytes of its format, so that they can be regrouped into other bodies without
// being decoded. The packages of the wire formats read them.
package command

import (
	"errors"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// MaxDepth bounds the nesting within a command.
const MaxDepth = 200

// ErrShort means that the data ends within a command.
var ErrShort = errors.New("unexpected end")

// Reader takes one body apart.
type Reader interface {
	// Next reads from the start of data into a blank c, and returns how many
	// bytes it is done with. c stays of kind None if those were only punctuation,
	// and may share their memory. After ErrShort, call it again with more.
	Next(data []byte, c *Command) (n int, err error)
	// IsWhole reports whether the body may end with rest, of which Next has said
	// that it is short.
	IsWhole(rest []byte) bool
}

// Kind says what a command does.
type Kind uint8

// Other is for the whole collection: a commit, a rollback or a delete by query.
const (
	None Kind = iota
	Add
	Delete
	Other
)

// Command is one command, and what is needed to route it.
type Command struct {
	Kind  Kind
	Text  []byte
	Frame *Frame
	// ID is "" if it is missing or is no plain text or integer. HasID tells which.
	ID    string
	HasID bool
	// IsAtomic means that an add changes a stored document.
	IsAtomic bool
	// IsQuery marks a delete by query.
	IsQuery bool
	// Version is where the value of _version_ is in Text, and empty if there is
	// none or it is 0.
	Version Span
	// FieldsAt is where the list of a document's fields begins in Text.
	FieldsAt int

	keys []key
}

// Span is a part of a text.
type Span struct{ Start, End int }

type key struct{ name, value string }

// Key returns the first value of one of Fields.Keys. That of a delete is its
// _route_. As with ID, a value that cannot be read is "".
func (c *Command) Key(name string) (value string, found bool) {
	for _, k := range c.keys {
		if k.name == name {
			return k.value, true
		}
	}
	return "", false
}

// Note takes the value of a field that has a role, and where it is in Text.
func (c *Command) Note(role Role, value string, at Span) {
	if role.isID && !c.HasID {
		c.ID, c.HasID = value, true
	}
	if role.isVersion && value != "0" {
		c.Version = at
	}
	if _, found := c.Key(role.key); role.key != "" && !found {
		c.keys = append(c.keys, key{role.key, value})
	}
}

// Splice replaces a part of a copy of Text.
func (c *Command) Splice(old Span, text []byte) {
	c.Text = slices.Concat(c.Text[:old.Start], text, c.Text[old.End:])
	if shift := len(text) - (old.End - old.Start); c.Version.End > old.End {
		c.Version = Span{c.Version.Start + shift, c.Version.End + shift}
	}
}

// Frame is what goes around and between neighbours. Commands share one only if
// they have the same pointer.
type Frame struct{ Open, Between, Close string }

// Format is a syntax of updates.
type Format struct {
	ContentType string
	// Body goes around the commands' own frames.
	Body Frame
	// Zero is the number 0 as a value.
	Zero      string
	NewReader func(*Fields) Reader
	// AddField gives an add's document one more field.
	AddField func(c *Command, name, value string)
	// BareDelete is the Text of a delete that says nothing but its id.
	BareDelete func(id string) []byte
}

// Join returns a body of the commands, of which there must be one at least.
func (f *Format) Join(commands []*Command) []byte {
	size := len(f.Body.Open) + len(f.Body.Close)
	f.eachPiece(commands, func(piece string, text []byte) { size += len(piece) + len(text) })
	body := append(make([]byte, 0, size), f.Body.Open...)
	f.eachPiece(commands, func(piece string, text []byte) { body = append(append(body, piece...), text...) })
	return append(body, f.Body.Close...)
}

func (f *Format) eachPiece(commands []*Command, write func(piece string, text []byte)) {
	frame := commands[0].Frame
	write(frame.Open, commands[0].Text)
	for _, c := range commands[1:] {
		if c.Frame == frame {
			write(frame.Between, c.Text)
			continue
		}
		write(frame.Close, nil)
		write(f.Body.Between, nil)
		frame = c.Frame
		write(frame.Open, c.Text)
	}
	write(frame.Close, nil)
}

// DropRoute leaves a delete with only its id, if it names a route.
func (f *Format) DropRoute(c *Command) {
	if _, found := c.Key(solr.RouteField); found && c.Kind == Delete {
		c.Text, c.Version, c.keys = f.BareDelete(c.ID), Span{}, nil
	}
}

// DropVersion makes a command unconditional.
func (f *Format) DropVersion(c *Command) {
	if c.Version != (Span{}) {
		c.Splice(c.Version, []byte(f.Zero))
		c.Version = Span{}
	}
}
