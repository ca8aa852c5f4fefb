package solr

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestParseQuery(t *testing.T) {
	got := Params{}
	if err := got.ParseQuery("q=a+b%26c&&fq=1;2&fq=%C3%A9=&flag"); err != nil {
		t.Fatal(err)
	}
	if want := (Params{"q": {"a b&c"}, "fq": {"1;2", "é="}, "flag": {""}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, bad := range []string{"=x", "q=%ff", "q=%2", "%zz=1"} {
		if (Params{}).ParseQuery(bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestAddLeavesCopiesAlone(t *testing.T) {
	original := Params{"fq": append(make([]string, 0, 4), "a")}
	one, other := original.Clone(), original.Clone()
	one.Add("fq", "b")
	other.Add("fq", "c")
	if !slices.Equal(one["fq"], []string{"a", "b"}) || len(original["fq"]) != 1 {
		t.Errorf("got %v from %v", one, original)
	}
}

func TestBool(t *testing.T) {
	for text, want := range map[string]bool{"true": true, "ON": true, "yes": true, "false": false, "off": false, "No": false} {
		if got, err := (Params{"x": {text}}).Bool("x", !want); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, bad := range []string{"", "1", "nope"} {
		if _, err := (Params{"x": {bad}}).Bool("x", false); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestLocalParams(t *testing.T) {
	request := Params{"text": {"a b", "ignored"}}
	got, rest, err := LocalParams(`{!dismax qf='a "b\' }' tag=facet:type  v = $text no=$absent e="\u00e9\ud83d\ude00\n"}rest`, request)
	want := Params{"type": {"dismax"}, "qf": {`a "b' }`}, "tag": {"facet:type"}, "v": {"a b"}, "e": {"é😀\n"}}
	if err != nil || rest != "rest" || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %q, %v", got, rest, err)
	}
	if got, rest, err := LocalParams(" {!x}", request); got != nil || rest != " {!x}" || err != nil {
		t.Errorf("text without local parameters gave %v, %q, %v", got, rest, err)
	}
	for _, bad := range []string{"{!", "{!a=b", "{!a='b}", "{!1=2}", `{!a="\ud83d"}`, `{!a="\u12"}`} {
		if _, _, err := LocalParams(bad, request); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestExpandMacros(t *testing.T) {
	scope := Params{"a": {"1${b}", "ignored"}, "b": {"2"}}
	for text, want := range map[string]string{
		"x${a}y${b}": "x12y2", "${none}": "", "${none:a:b}": "a:b", "${b:no}": "2",
		`\${a}${b}`: `\${a}2`, "${a": "${a", "${b}${": "2${", "${1}": "${1}",
	} {
		got, err := Params{"q": {text}, "expr": {text}}.ExpandMacros(scope)
		if err != nil || got.Get("q") != want || got.Get("expr") != text {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

// These expand to nothing, so a limit on the output alone would let them run for days.
func TestMacrosThatFanOutAreStopped(t *testing.T) {
	params := Params{}
	for depth := range 20 {
		params.Set("m"+strings.Repeat("x", depth), strings.Repeat("${m"+strings.Repeat("x", depth+1)+"}", 10))
	}
	if _, err := params.ExpandMacros(params); err == nil || !strings.Contains(err.Error(), "macros expand to more than") {
		t.Errorf("got %v", err)
	}
}

func TestTextIsJavas(t *testing.T) {
	for want, value := range map[string]any{
		"1.0": float32(1), "0.1": float32(0.1), "-0.0": math.Copysign(0, -1), "9999999.0": 9999999.0, "1.0E7": 1e7, "0.001": float32(0.001),
		"1.2345E-4": 0.00012345, "1.0E100": 1e100, "1.4E-45": float32(math.SmallestNonzeroFloat32), "-Infinity": math.Inf(-1), "NaN": math.NaN(),
		"1970-01-01T00:00:00Z": time.Unix(0, 0), "1969-12-31T23:59:59.990Z": time.UnixMilli(-10),
		"+12345-01-01T00:00:00Z": time.Date(12345, 1, 1, 0, 0, 0, 0, time.UTC), "-0044-03-15T00:00:00Z": time.Date(-44, 3, 15, 0, 0, 0, 0, time.UTC),
	} {
		if got := Text(value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParseQuery(f *testing.F) {
	f.Add("q=a+b%26c&fq=1;2&fq=%C3%A9&flag&x=${q}${y:${x}}")
	f.Fuzz(func(t *testing.T, query string) {
		params, again := Params{}, Params{}
		if params.ParseQuery(query) != nil {
			return
		}
		if err := again.ParseQuery(params.Encode()); err != nil || !reflect.DeepEqual(params, again) {
			t.Errorf("%v came back as %v, %v", params, again, err)
		}
		if expanded, err := params.ExpandMacros(params); err == nil && !utf8.ValidString(expanded.Get("x")) {
			t.Errorf("macros broke a character: %q", expanded.Get("x"))
		}
	})
}

func FuzzLocalParams(f *testing.F) {
	f.Add(`{!dismax qf='a \'b' v=$q e="\ud83d\ude00"}rest`)
	f.Fuzz(func(t *testing.T, text string) {
		local, rest, err := LocalParams(text, Params{"q": {"x"}})
		if err != nil || local == nil {
			return
		}
		if head, found := strings.CutSuffix(text, rest); !found || !strings.HasSuffix(head, "}") {
			t.Errorf("%q is not what follows the local parameters of %q", rest, text)
		}
		// Any text survives as a quoted value.
		quoted := "{!v='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'}"
		if local, _, err := LocalParams(quoted, nil); err != nil || local.Get("v") != text {
			t.Errorf("%s gave %v, %v", quoted, local, err)
		}
	})
}

func FuzzLists(f *testing.F) {
	f.Add(`a\,b,,c\\,\n,d\`)
	f.Fuzz(func(t *testing.T, list string) {
		items := SplitList(list, ',')
		if again := SplitList(JoinList(items), ','); !slices.Equal(items, again) {
			t.Errorf("%q came back as %q", items, again)
		}
	})
}
