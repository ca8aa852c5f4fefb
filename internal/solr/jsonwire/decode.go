package jsonwire

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// maxDepth is far above any real request, and keeps garbage off the stack.
const maxDepth = 200

// Decode reads JSON as leniently as Solr does: with comments, single quotes,
// bare names and strings, and spare commas. It gives nil, bool, int64,
// float64, string, []any and solr.Object. Blank text gives nil.
func Decode(text string) (any, error) {
	d := decoder{Text: text}
	if d.skipComments(); d.Done() {
		return nil, nil //nolint:nilnil // nil is the JSON value.
	}
	value, err := d.value(0)
	if d.skipComments(); err == nil && !d.Done() {
		err = errors.New("text after the end")
	}
	if err != nil {
		return nil, fmt.Errorf("JSON at byte %d: %w", d.Pos, err)
	}
	return value, nil
}

type decoder struct{ solr.Scanner }

func (d *decoder) skipComments() {
	for {
		var end string
		switch {
		case d.Accept("//"), d.Accept("#"):
			end = "\n"
		case d.Accept("/*"):
			end = "*/"
		default:
			return
		}
		_, after, _ := strings.Cut(d.Rest(), end)
		d.Pos = len(d.Text) - len(after)
	}
}

func (d *decoder) accept(token string) bool {
	d.skipComments()
	return d.Accept(token)
}

func (d *decoder) value(depth int) (any, error) {
	switch {
	case depth > maxDepth:
		return nil, errors.New("nested too deeply")
	case d.accept("{"):
		object, names := solr.Object{}, map[string]bool{}
		err := d.items("}", func() error {
			entry, err := d.member(depth + 1)
			if err == nil && names[entry.Name] {
				err = errors.New("a name is repeated")
			}
			object, names[entry.Name] = append(object, entry), true
			return err
		})
		return object, err
	case d.accept("["):
		list := []any{}
		err := d.items("]", func() error {
			item, err := d.value(depth + 1)
			list = append(list, item)
			return err
		})
		return list, err
	case d.AtQuote():
		return d.Quoted()
	}
	switch word := d.bareWord(); word {
	case "":
		return d.number()
	case "true", "false":
		return word == "true", nil
	case "null":
		return nil, nil //nolint:nilnil // nil is the JSON value.
	default:
		return word, nil
	}
}

func (d *decoder) bareWord() string { return d.Identifier(".-/") }

func (d *decoder) items(closing string, item func() error) error {
	for separated := true; !d.accept(closing); {
		switch {
		case d.accept(","):
			separated = true
		case !separated:
			return errors.New("expected , or " + closing)
		default:
			if err := item(); err != nil {
				return err
			}
			separated = false
		}
	}
	return nil
}

func (d *decoder) member(depth int) (entry solr.Entry, err error) {
	if d.AtQuote() {
		entry.Name, err = d.Quoted()
	} else if entry.Name = d.bareWord(); entry.Name == "" {
		err = errors.New("expected a name")
	}
	if err != nil {
		return entry, err
	}
	// Solr lets the colon go before an object.
	if !d.accept(":") && d.Peek() != '{' {
		return entry, errors.New("expected a colon")
	}
	entry.Value, err = d.value(depth)
	return entry, err
}

var numberSyntax = regexp.MustCompile(`^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?`)

func (d *decoder) number() (any, error) {
	text := numberSyntax.FindString(d.Rest())
	d.Pos += len(text)
	switch {
	case text == "":
		return nil, errors.New("expected a value")
	case strings.ContainsAny(text, ".eE"):
		return strconv.ParseFloat(text, 64)
	}
	return strconv.ParseInt(text, 10, 64)
}
