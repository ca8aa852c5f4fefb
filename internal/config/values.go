package config

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"
)

// List is a YAML sequence, or items separated by commas as on the command line.
type List []string

// UnmarshalText reads the form with commas.
func (l *List) UnmarshalText(text []byte) error {
	*l = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

// UnmarshalYAML reads either form.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return l.UnmarshalText([]byte(node.Value))
	}
	return node.Decode((*[]string)(l))
}

// Size is a number of bytes, which may be written with a unit such as MiB.
type Size int

// UnmarshalText reads a size.
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes > math.MaxInt {
		return fmt.Errorf("%q is not a size like 32MiB", text)
	}
	*s = Size(bytes)
	return nil
}
