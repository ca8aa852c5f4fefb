package feed

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/pipeline/snapshot"
	"github.com/solrgate/solrgate/internal/solr"
)

// The members of a record that are not fields.
const (
	opMember     = "_op_"
	parentMember = "_parent_"
)

var ops = map[string]snapshot.Op{"put": snapshot.Put, "merge": snapshot.Merge, "delete": snapshot.Delete}

// maxNesting bounds the objects and arrays in a field.
const maxNesting = 32

// format reads the records of one topic. docs/feed.md describes them.
type format struct {
	idField string
	// under is the field that the topic's records are nested in, or "".
	under string
	// children has the fields that other topics fill.
	children map[string]string
}

func (o *Options) formats() map[string]format {
	formats := map[string]format{}
	for _, topic := range o.Topics {
		formats[topic] = format{idField: o.IDField, children: o.Children}
	}
	for field, topic := range o.Children {
		formats[topic] = format{idField: o.IDField, under: field}
	}
	return formats
}

func (f format) parse(key, value []byte) (c snapshot.Change, err error) {
	c = snapshot.Change{ID: string(key), Under: f.under}
	var fields snapshot.Fields
	if value == nil {
		c.Op = snapshot.Delete
	} else if fields, err = snapshot.ParseFields(bytes.TrimPrefix(value, []byte("\ufeff"))); err != nil {
		return c, fmt.Errorf("the value cannot be read: %w", err)
	}
	body := snapshot.Fields{{Name: f.idField}}
	for _, field := range fields {
		isKept, err := f.read(field, &c)
		if err != nil {
			return c, fmt.Errorf("%.100s: %w", field.Name, err)
		}
		if isKept {
			body = append(body, field)
		}
	}
	if c.ID == "" || !utf8.ValidString(c.ID) {
		return c, fmt.Errorf("it has neither the field %s nor a key in UTF-8", f.idField)
	}
	if c.Op != snapshot.Delete {
		body[0].Value, err = jsontext.AppendQuote(nil, c.ID)
		c.Body = body.JSON()
	}
	return c, err
}

// read puts into the change what a member says of it, or has the member kept as a field.
func (f format) read(member snapshot.Field, c *snapshot.Change) (isKept bool, err error) {
	switch member.Name {
	case f.idField:
		c.ID, err = idIn(member.Value)
	case parentMember:
		if f.under == "" {
			return false, errors.New("only a record in a topic of children has a parent")
		}
		c.Parent, err = idIn(member.Value)
	case opMember:
		name, _ := jsontext.AppendUnquote(nil, member.Value)
		var isKnown bool
		if c.Op, isKnown = ops[string(name)]; !isKnown {
			err = errors.New(`it must be "put", "merge" or "delete"`)
		}
	case solr.VersionField, solr.RootField:
		// They come with a document that was read from Solr, and would make the write conditional.
	case "":
		err = errors.New("a field must have a name")
	default:
		if topic, isFilled := f.children[member.Name]; isFilled {
			return false, fmt.Errorf("this field is filled from the topic %s", topic)
		}
		return true, f.checkNested(member.Value)
	}
	return false, err
}

var integer = regexp.MustCompile(`^-?\d+$`)

func idIn(value jsontext.Value) (string, error) {
	if integer.Match(value) {
		return string(value), nil
	}
	id, err := jsontext.AppendUnquote(nil, value)
	if err != nil || len(id) == 0 {
		return "", errors.New("it must be a whole number, or a string that is not empty")
	}
	return string(id), nil
}

// checkNested wants an id in every object. Solr takes any other for an atomic
// update, which would not be harmless to send twice.
func (f format) checkNested(value jsontext.Value) error {
	if kind := value.Kind(); kind != '{' && kind != '[' {
		return nil
	}
	var hasID []bool
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(value)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		depth := decoder.StackDepth()
		within, tokens := decoder.StackIndex(depth)
		switch kind := token.Kind(); {
		case depth > maxNesting:
			return fmt.Errorf("it is nested more than %d deep", maxNesting)
		case kind == '{':
			hasID = append(hasID, false)
		case kind == '}' && !hasID[len(hasID)-1]:
			return fmt.Errorf(`an object must be a nested document, with the field %s; for a partial change, send plain values and "%s":"merge"`, f.idField, opMember)
		case kind == '}':
			hasID = hasID[:len(hasID)-1]
		case within == '{' && tokens%2 == 1 && token.String() == f.idField:
			hasID[len(hasID)-1] = true
		}
		if depth == 0 {
			return nil
		}
	}
}
