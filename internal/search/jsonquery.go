package search

import (
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// queryTranslator rewrites Solr's JSON query language as local parameters.
// Every string goes into a parameter of its own and is referred to by name, so
// nothing needs escaping and a user's text stays text.
type queryTranslator struct {
	params solr.Params
	count  int
}

// translate takes a string, {PARSER: {...}}, {"#TAG": QUERY} or {param: NAME}.
func (t *queryTranslator) translate(query any) (string, error) {
	if text, isText := query.(string); isText {
		return text, nil
	}
	if name, isReference := reference(query); isReference {
		return "{!v=$" + name + "}", nil
	}
	parser, err := soleEntry(query)
	if err != nil {
		return "", err
	}
	tags := ""
	if tag, isTagged := strings.CutPrefix(parser.Name, "#"); isTagged {
		if text, isText := parser.Value.(string); isText {
			return "{!tag=" + tag + "}" + text, nil
		}
		if parser, err = soleEntry(parser.Value); err != nil {
			return "", err
		}
		tags = "tag=" + tag + " "
	}
	arguments, err := t.arguments(parser.Value)
	return "{!" + parser.Name + " " + tags + arguments + "}", err
}

func (t *queryTranslator) arguments(value any) (string, error) {
	if name, isReference := reference(value); isReference {
		return "v=$" + name + " ", nil
	}
	arguments, isObject := value.(solr.Object)
	if !isObject {
		return "", errJSONShape
	}
	var out strings.Builder
	for _, argument := range arguments {
		_, isList := argument.Value.([]any)
		if argument.Value == nil || argument.Name == "query" && isList {
			return "", errJSONShape
		}
		if argument.Name == "query" {
			argument.Name = "v"
		}
		values, err := texts(argument.Value, t.argument)
		if err != nil {
			return "", err
		}
		for _, value := range values {
			out.WriteString(argument.Name + "=" + value + " ")
		}
	}
	return out.String(), nil
}

func (t *queryTranslator) argument(value any) (string, error) {
	switch value.(type) {
	case int64, float64:
		return solr.Text(value), nil
	}
	if name, isReference := reference(value); isReference {
		return "$" + name, nil
	}
	text, err := t.translate(value)
	// Solr's own names, so that echoParams=all shows the same.
	name := "_tt" + strconv.Itoa(t.count)
	t.count++
	t.params.Set(name, text)
	return "$" + name, err
}

// reference reads {param: NAME}.
func reference(value any) (name string, ok bool) {
	entry, err := soleEntry(value)
	name, ok = entry.Value.(string)
	return name, ok && err == nil && entry.Name == "param"
}

func soleEntry(value any) (solr.Entry, error) {
	if object, _ := value.(solr.Object); len(object) == 1 {
		return object[0], nil
	}
	return solr.Entry{}, errJSONShape
}
