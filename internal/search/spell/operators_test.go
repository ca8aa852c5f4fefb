package spell

import (
	"slices"
	"strings"
	"testing"
)

func TestRolesInAQuery(t *testing.T) {
	const query = "😀 title:one +two -three four^2 NOT five OR six"
	o := operatorsOf(query)
	for text, want := range map[string]role{"one": optional, "two": required, "three": prohibited, "four": beforeNewOperator, "five": beforeNewOperator, "six": optional} {
		before, _, _ := strings.Cut(query, text)
		if got := o.roleAt(len(units(before))); got != want {
			t.Errorf("%s has role %d, want %d", text, got, want)
		}
	}
	if !o.isBoolean || operatorsOf("sand or ORE").isBoolean {
		t.Error("only whole words in capitals are operators")
	}
}

func FuzzQueryWords(f *testing.F) {
	f.Add("title:a𐐨b AND NOT (+c-d^2.5)")
	f.Fuzz(func(t *testing.T, query string) {
		text, done := units(query), 0
		for _, w := range queryWords([]rune(query)) {
			start := w.end - len(units(w.text))
			if start < done || !slices.Equal(text[start:w.end], units(w.text)) {
				t.Fatalf("%q is not at %d", w.text, start)
			}
			done = w.end
		}
		operatorsOf(query)
	})
}
