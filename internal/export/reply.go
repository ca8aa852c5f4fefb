package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

var errCutShort = errors.New("the reply was cut short")

// reply reads the JSON of /export or of a search, a document at a time.
type reply struct {
	numFound int64
	// nextCursor is known once next has returned io.EOF.
	nextCursor string
	close      func()

	json   *jsontext.Decoder
	fields []field
	row    Row
	// unquoted is reused for the strings that have escapes.
	unquoted []byte
	failed   bool
}

func newReply(body io.Reader, fields []field) *reply {
	// Allowing repeated names spares the decoder the search for them.
	return &reply{json: jsontext.NewDecoder(body, jsontext.AllowDuplicateNames(true)), fields: fields, row: make(Row, len(fields)), numFound: -1}
}

// start reads up to the first document.
func (r *reply) start() error {
	for _, name := range []string{"response", "docs"} {
		if err := r.expect('{'); err != nil {
			return err
		}
		if found, err := r.members(name); err != nil {
			return err
		} else if !found {
			return errors.New("the reply has no documents section")
		}
	}
	if err := r.expect('['); err != nil {
		return err
	}
	if r.failed {
		// /export fails with HTTP 200, and gives the reason as a document.
		if _, err := r.next(); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		return errors.New("the reply's status is a failure")
	}
	if r.numFound < 0 {
		return errors.New("the reply has no numFound")
	}
	return nil
}

// next returns a row that the next call overwrites, or io.EOF once the whole
// reply has been read.
func (r *reply) next() (Row, error) {
	if r.json.PeekKind() == ']' {
		return nil, r.finish()
	}
	if err := r.expect('{'); err != nil {
		return nil, err
	}
	clear(r.row)
	for r.json.PeekKind() != '}' {
		if err := r.readField(); err != nil {
			return nil, err
		}
	}
	if r.row[0].IsMissing() {
		return nil, fmt.Errorf("a document has no %s", r.fields[0].name)
	}
	return r.row, r.expect('}')
}

func (r *reply) readField() error {
	name, err := r.scalar()
	if err != nil {
		return err
	}
	for i, f := range r.fields {
		if f.name != string(name) {
			continue
		}
		text, err := r.scalar()
		if err != nil {
			return err
		}
		if r.row[i], err = f.kind.parse(text); err != nil {
			return fmt.Errorf("field %s: %w", f.name, err)
		}
		// A field may have been asked for twice.
		for j := i + 1; j < len(r.fields); j++ {
			if r.fields[j].name == f.name {
				r.row[j] = r.row[i]
			}
		}
		return nil
	}
	if string(name) == "EXCEPTION" {
		return r.solrError()
	}
	return broken(r.json.SkipValue())
}

func (r *reply) solrError() error {
	message, err := r.json.ReadValue()
	if err != nil {
		return broken(err)
	}
	return fmt.Errorf("the core answered with an error: %.500s", []byte(message))
}

func (r *reply) finish() error {
	if err := r.expect(']'); err != nil {
		return err
	}
	for r.json.StackDepth() > 0 {
		if _, err := r.members(""); err != nil {
			return err
		}
	}
	// Reading to the end lets the connection be used again.
	if _, err := r.json.ReadToken(); err == nil {
		return errors.New("the reply has text after its end")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return io.EOF
}

// members reads what surrounds the documents, up to the value of the member
// named until, or else past the end of the object.
func (r *reply) members(until string) (found bool, err error) {
	for r.json.PeekKind() != '}' {
		name, err := r.scalar()
		if err != nil {
			return false, err
		}
		if until != "" && string(name) == until {
			return true, nil
		}
		if err := r.member(string(name)); err != nil {
			return false, err
		}
	}
	return false, r.expect('}')
}

func (r *reply) member(name string) error {
	switch name {
	case "responseHeader":
		if err := r.expect('{'); err != nil {
			return err
		}
		_, err := r.members("")
		return err
	case "error":
		return r.solrError()
	case "status", "partialResults", "numFound", "nextCursorMark":
	default:
		return broken(r.json.SkipValue())
	}
	text, err := r.scalar()
	switch {
	case err != nil:
	case name == "status":
		r.failed = string(text) != "0"
	case name == "nextCursorMark":
		r.nextCursor = string(text)
	case name == "numFound":
		var count Value
		count, err = kindInteger.parse(text)
		r.numFound = count.Int()
	case string(text) != "false":
		err = errors.New("the core gave partial results")
	}
	return err
}

// scalar reads a name or a plain value, valid until the next read.
func (r *reply) scalar() ([]byte, error) {
	raw, err := r.json.ReadValue()
	switch {
	case err != nil:
		return nil, broken(err)
	case raw[0] == '{' || raw[0] == '[':
		return nil, errors.New("the reply has several values in place of one")
	case raw[0] != '"':
		return raw, nil
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1], nil
	}
	r.unquoted, err = jsontext.AppendUnquote(r.unquoted[:0], raw)
	return r.unquoted, err
}

func (r *reply) expect(kind jsontext.Kind) error {
	token, err := r.json.ReadToken()
	if err == nil && token.Kind() != kind {
		return fmt.Errorf("the reply has %v in place of %v", token.Kind(), kind)
	}
	return broken(err)
}

// broken keeps an early end of the text from passing for the end of the rows.
func broken(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
