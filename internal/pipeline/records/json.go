package records

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/command"
)

const maxNesting = 100

type jsonReader struct {
	decoder *jsontext.Decoder
	lines   *lineCounter
}

func newJSONReader(text io.Reader) *jsonReader {
	lines := &lineCounter{Reader: text}
	return &jsonReader{decoder: jsontext.NewDecoder(lines), lines: lines}
}

func (j *jsonReader) next() (record Record, err error) {
	for {
		token, err := j.decoder.ReadToken()
		if err != nil {
			return j.failure(record, err)
		}
		record.Line = j.lines.at(j.decoder.InputOffset())
		switch kind := token.Kind(); {
		case kind == '{':
			if record.Fields, err = j.object(); err != nil {
				return j.failure(record, err)
			}
			return record, nil
		case kind != ']' && (kind != '[' || j.decoder.StackDepth() > 1):
			return record, errors.New("the record is no JSON object")
		}
	}
}

func (j *jsonReader) failure(record Record, err error) (Record, error) {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.EOF) && j.decoder.InputOffset() == 0:
		err = errEmpty
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the file is cut short")
	case isSyntax && strings.Contains(syntax.Err.Error(), "UTF-8"):
		record.Line, err = j.lines.at(syntax.ByteOffset), errNotText
	case isSyntax:
		record.Line, err = j.lines.at(syntax.ByteOffset), fmt.Errorf("bad JSON: %w", syntax.Err)
	}
	record.Line = max(record.Line, j.lines.at(0))
	return record, err
}

// object reads what follows an opening brace.
func (j *jsonReader) object() (solr.Object, error) {
	object := solr.Object{}
	for {
		token, err := j.decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		entry := solr.Entry{Name: token.String()}
		if entry.Value, err = j.value(); err != nil {
			return nil, err
		}
		if inner, _ := entry.Value.(solr.Object); len(inner) == 1 && command.IsAtomicOperation([]byte(inner[0].Name)) {
			return nil, fmt.Errorf("%s holds the command %q, and the file must hold whole documents", entry.Name, inner[0].Name)
		}
		object = append(object, entry)
	}
}

func (j *jsonReader) value() (any, error) {
	if j.decoder.StackDepth() > maxNesting {
		return nil, fmt.Errorf("the record is nested more than %d deep", maxNesting)
	}
	token, err := j.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	kind := token.Kind()
	if kind == '{' {
		return j.object()
	}
	if kind != '[' {
		return scalar(token), nil
	}
	list := []any{}
	for j.decoder.PeekKind() != ']' {
		item, err := j.value()
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err = j.decoder.ReadToken()
	return list, err
}

func scalar(token jsontext.Token) any {
	switch token.Kind() { //nolint:exhaustive // Only null is left.
	case '"':
		return token.String()
	case '0':
		return solr.Raw(token.String())
	case 't', 'f':
		return token.Bool()
	default:
		return nil
	}
}

// lineCounter turns offsets, which must not go back, into lines.
type lineCounter struct {
	io.Reader
	// ahead is what has been read beyond offset, which has feeds line feeds before it.
	ahead  []byte
	offset int64
	feeds  int
}

func (c *lineCounter) Read(into []byte) (int, error) {
	n, err := c.Reader.Read(into)
	c.ahead = append(c.ahead, into[:n]...)
	return n, err
}

func (c *lineCounter) at(offset int64) int {
	n := min(max(offset-c.offset, 0), int64(len(c.ahead)))
	c.feeds += bytes.Count(c.ahead[:n], []byte{'\n'})
	c.ahead, c.offset = c.ahead[n:], c.offset+n
	return c.feeds + 1
}
