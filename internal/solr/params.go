package solr

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// FormType is the Content-Type of a body that holds encoded Params.
const FormType = "application/x-www-form-urlencoded; charset=UTF-8"

// Params are a request's parameters. Value slices are shared between copies,
// so they are replaced and never changed in place.
type Params map[string][]string

// ParseQuery adds the parameters of a query string or form body. Unlike
// net/url it takes ";" as text and rejects invalid UTF-8, as Solr does.
func (p Params) ParseQuery(query string) error {
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(rawName)
		value, valueErr := url.QueryUnescape(rawValue)
		if err := errors.Join(nameErr, valueErr); err != nil {
			return err
		}
		if name == "" {
			return errors.New("a parameter has no name")
		}
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			return fmt.Errorf("parameter %q is not UTF-8", name)
		}
		// Nothing shares these slices yet, and Add would copy them each time.
		p[name] = append(p[name], value)
	}
	return nil
}

// Encode returns the parameters as a query string, sorted by name.
func (p Params) Encode() string { return url.Values(p).Encode() }

// Clone returns a copy that can be changed.
func (p Params) Clone() Params {
	clone := make(Params, len(p)+8)
	maps.Copy(clone, p)
	return clone
}

// Has reports whether the parameter is present, even if empty.
func (p Params) Has(name string) bool { return len(p[name]) > 0 }

// Get returns the first value, or "".
func (p Params) Get(name string) string { return url.Values(p).Get(name) }

// Set replaces a parameter's values.
func (p Params) Set(name string, values ...string) { p[name] = values }

// Add appends to a parameter's values.
func (p Params) Add(name string, values ...string) { p[name] = slices.Concat(p[name], values) }

// Bool reads a boolean in any of the spellings that Solr takes.
func (p Params) Bool(name string, absent bool) (bool, error) {
	if !p.Has(name) {
		return absent, nil
	}
	value := strings.ToLower(p.Get(name))
	switch {
	case strings.HasPrefix(value, "true"), strings.HasPrefix(value, "on"), strings.HasPrefix(value, "yes"):
		return true, nil
	case strings.HasPrefix(value, "false"), strings.HasPrefix(value, "off"), value == "no":
		return false, nil
	}
	return false, fmt.Errorf("%s is not a boolean", name)
}

// Int reads a Java int.
func (p Params) Int(name string, absent int) (int, error) {
	if !p.Has(name) {
		return absent, nil
	}
	n, err := strconv.ParseInt(p.Get(name), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s is not an integer", name)
	}
	return int(n), nil
}

// Object returns the parameters as responseHeader echoes them.
func (p Params) Object() Object {
	echo := make(Object, 0, len(p))
	for name, values := range p {
		if len(values) == 1 {
			echo = append(echo, Entry{name, values[0]})
			continue
		}
		list := make([]any, len(values))
		for i, value := range values {
			list[i] = value
		}
		echo = append(echo, Entry{name, list})
	}
	slices.SortFunc(echo, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return echo
}

// SplitList splits a list such as shards or _route_. A backslash makes the
// next character text, and empty items are dropped.
func SplitList(list string, separator byte) []string {
	var items []string
	var item []byte
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list) || list[i] == separator:
			if len(item) > 0 {
				items = append(items, string(item))
			}
			item = item[:0]
		case list[i] != '\\':
			item = append(item, list[i])
		case i+1 < len(list):
			i++
			item = append(item, unescaped(list[i]))
		}
	}
	return items
}

var listEscaper = strings.NewReplacer(`\`, `\\`, `,`, `\,`)

// JoinList is the reverse of SplitList for a comma-separated list.
func JoinList(items []string) string {
	escaped := make([]string, len(items))
	for i, item := range items {
		escaped[i] = listEscaper.Replace(item)
	}
	return strings.Join(escaped, ",")
}

// unescaped returns what a backslash before c stands for.
func unescaped(c byte) byte {
	if i := strings.IndexByte("ntrbf", c); i >= 0 {
		return "\n\t\r\b\f"[i]
	}
	return c
}
