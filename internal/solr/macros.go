package solr

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

const (
	// maxMacroDepth is Solr's own limit.
	maxMacroDepth = 25
	// A request's macros may substitute macroAllowance bytes, and macroGrowth
	// times its own size besides. Within the depth limit, macros that each name
	// the next twice reach gigabytes.
	macroAllowance = 1 << 20
	macroGrowth    = 4
)

// HasMacro reports whether any name or value holds a ${...}.
func (p Params) HasMacro() bool { return p.Mention("${") }

// Mention reports whether any name or value contains the text.
func (p Params) Mention(text string) bool {
	for name, values := range p {
		if strings.Contains(name, text) {
			return true
		}
		for _, value := range values {
			if strings.Contains(value, text) {
				return true
			}
		}
	}
	return false
}

// ExpandMacros replaces ${name} and ${name:default} in p's names and values
// with the parameters of scope. The error is an *Error, and quotes no value.
func (p Params) ExpandMacros(scope Params) (Params, error) {
	if !p.HasMacro() {
		return p, nil
	}
	e := expander{scope: scope, budget: macroAllowance}
	for _, values := range scope {
		for _, value := range values {
			e.budget += macroGrowth * len(value)
		}
	}
	expanded := make(Params, len(p))
	// In order, so that the same name wins each time when two expand alike.
	for _, name := range slices.Sorted(maps.Keys(p)) {
		values := p[name]
		if name == "expr" { // Solr leaves streaming expressions alone.
			expanded[name] = values
			continue
		}
		newValues := make([]string, len(values))
		for i, value := range values {
			newValues[i] = e.expand(value, 1)
		}
		expanded[e.expand(name, 1)] = newValues
	}
	if e.err != nil {
		return nil, e.err
	}
	return expanded, nil
}

type expander struct {
	scope  Params
	budget int
	err    *Error
}

func (e *expander) expand(text string, depth int) string {
	switch {
	case e.err != nil:
		return ""
	case depth >= maxMacroDepth:
		e.err = Errorf(http.StatusBadRequest, "Request template exceeded max nesting of %d", maxMacroDepth)
		return ""
	case e.budget < 0:
		e.err = Errorf(http.StatusBadRequest, "macros expand to more than %d MiB plus %d times the request", macroAllowance>>20, macroGrowth)
		return ""
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if found && strings.HasSuffix(before, `\`) {
			out.WriteString(text[:len(before)+len("${")])
			text = after
			continue
		}
		macro, rest, closed := strings.Cut(after, "}")
		if !closed {
			if out.Len() == 0 {
				return text
			}
			return out.String() + text
		}
		out.WriteString(before)
		out.WriteString(e.replacement(macro, depth))
		text = rest
	}
}

func (e *expander) replacement(macro string, depth int) string {
	s := Scanner{Text: macro}
	name := s.Identifier(".")
	var value string
	switch {
	case name == "":
		return "${" + macro + "}"
	case e.scope.Has(name):
		value = e.scope.Get(name)
	case s.Accept(":"):
		value = s.Rest()
	}
	e.budget -= len(value)
	return e.expand(value, depth+1)
}
