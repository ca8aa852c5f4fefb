package config

import (
	"bytes"
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Flags are the settings that the command line can give. Empty means not given.
type Flags struct {
	File                string
	Source              Source
	Fallback            List
	Listen, AdminListen string
	Writes              string
}

// Load gathers the settings. getenv is os.Getenv outside tests.
func Load(flags Flags, getenv func(string) string) (Settings, error) {
	s := Defaults()
	if flags.File != "" {
		s.files = []string{flags.File}
		if err := s.readFile(flags.File); err != nil {
			return s, err
		}
	}

	// A source replaces one from further down as a whole, so that --zk can be
	// tried on a file that says solr.
	fromFile := s.Source
	s.Source = Source{}
	for key, field := range fields("", reflect.ValueOf(&s).Elem()) {
		if text := getenv(Variable(key)); text != "" {
			if err := setFromText(field, text); err != nil {
				return s, fmt.Errorf("%s: %w", Variable(key), withoutValues(err))
			}
		}
	}
	if s.count() == 0 {
		s.Source = fromFile
	}

	if flags.Source.count() > 0 {
		s.Source = flags.Source
	}
	if len(flags.Fallback) > 0 {
		s.Fallback = Fallbacks{{}}
		s.Fallback[0].Solr = flags.Fallback
	}
	s.Listen, s.AdminListen, s.Writes = cmp.Or(flags.Listen, s.Listen), cmp.Or(flags.AdminListen, s.AdminListen), cmp.Or(flags.Writes, s.Writes)

	s.Fallback.inherit(&s.Cluster)
	secrets, err := s.readSecrets()
	s.files = append(s.files, secrets...)
	return s, err
}

// Files returns those that the settings were read from, as far as Load got.
func (s *Settings) Files() []string { return s.files }

var quotedValue = regexp.MustCompile(" `[^`]*`|(anchor) '[^']*'|(field \\w+)[:=]\\S+( not found)")

// withoutValues takes out of a YAML error the text that it quotes, which may be
// a password in the wrong place.
func withoutValues(err error) error {
	return errors.New(quotedValue.ReplaceAllString(err.Error(), "$1$2$3"))
}

func (s *Settings) readFile(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithKnownFields())
	if err == nil {
		err = loader.Load(s)
	}
	if err == nil && !errors.Is(loader.Load(new(any)), io.EOF) {
		err = errors.New("the settings must be one YAML document")
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", path, withoutValues(err))
	}
	return nil
}

// Variable returns the environment variable for a key such as health.collections.
func Variable(key string) string {
	return "SOLRGATE_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// fields yields each setting of a section by its dotted key.
func fields(prefix string, section reflect.Value) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		for declared, field := range section.Fields() {
			if !declared.IsExported() {
				continue
			}
			name, _, _ := strings.Cut(declared.Tag.Get("yaml"), ",")
			key := strings.Trim(prefix+"."+name, ".")
			if field.Kind() != reflect.Struct {
				if !yield(key, field) {
					return
				}
				continue
			}
			for key, field := range fields(key, field) {
				if !yield(key, field) {
					return
				}
			}
		}
	}
}

// setFromText takes a string as it stands, a list with commas, and anything
// else as YAML.
func setFromText(field reflect.Value, text string) error {
	switch target := field.Addr().Interface().(type) {
	case *string:
		*target = text
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	default:
		field.SetZero()
		return yaml.Load([]byte(text), target, yaml.WithKnownFields())
	}
	return nil
}
