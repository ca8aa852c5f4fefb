package fieldstats

import (
	"cmp"
	"slices"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/cluster"
	"github.com/solrgate/solrgate/internal/solr"
)

type allDates struct{}

func (allDates) Field(string) (cluster.Field, bool) {
	return cluster.Field{Class: "DatePointField"}, true
}

func FuzzParse(f *testing.F) {
	f.Add("{!func key=k mean=true calcdistinct=$d}field('x')")
	f.Add("{!ex=a,b v=x stddev=on}")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse(solr.Params{fieldParam: {text, text}, "d": {"true"}}, allDates{})
		if err != nil {
			return
		}
		if fields := solr.Entries(r.Merge(nil).Get(fieldsSection)); len(fields) != 1 {
			t.Errorf("got %v, want one field", fields)
		}
	})
}

func FuzzStringsCompareAsInJava(f *testing.F) {
	f.Add("a😀", "a\uff5e")
	f.Add("\ud7ff", "😀")
	f.Add("ab", "a")
	f.Fuzz(func(t *testing.T, a, b string) {
		want := slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
		if got := cmp.Compare(compare(a, b), 0); got != want && utf8.ValidString(a) && utf8.ValidString(b) {
			t.Errorf("%q against %q is %d, want %d", a, b, got, want)
		}
	})
}
