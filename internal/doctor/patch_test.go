package doctor

import (
	"encoding/xml"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// spelt writes out the abbreviations of the cases below.
var spelt = strings.NewReplacer("EXACT", exactElement, "ADDED", addedMarker, "WAS(", replacedPrefix, ")WAS", replacedSuffix).Replace

var fixCases = map[string]struct{ before, after string }{
	"indented like the last plugin": {"<config>\n\t<a>\n\t\t<b/>\n\t</a>\n</config>\n", "<config>\n\t<a>\n\t\t<b/>\n\t</a>\n\tADDED\n\tEXACT\n</config>\n"},
	"CRLF":                          {"<config>\r\n </config>\r\n", "<config>\r\n  ADDED\r\n  EXACT\r\n </config>\r\n"},
	"on one line":                   {"<config><a/> </config >", "<config><a/> ADDEDEXACT</config >"},
	"end tags that are none": {
		"<!-- </config> --><config><![CDATA[</config>]]><a><config></config></a></config><!-- </config> -->",
		"<!-- </config> --><config><![CDATA[</config>]]><a><config></config></a>ADDEDEXACT</config><!-- </config> -->",
	},
	"ones that Solr ignores": {
		`<config><!-- <statsCache class="a"/> --><query><statsCache class="b"/></query><statsCache enable="false" class="c"/></config>`,
		`<config><!-- <statsCache class="a"/> --><query><statsCache class="b"/></query><statsCache enable="false" class="c"/>ADDEDEXACT</config>`,
	},
	"another class": {
		"<config>\r\n  <statsCache class='solr.LRUStatsCache'/> <!-- ours -->\r\n</config>",
		"<config>\r\n  WAS(<statsCache class='solr.LRUStatsCache'/>)WAS\r\n  EXACT <!-- ours -->\r\n</config>",
	},
	"one with a comment inside": {
		`<config><statsCache class="a"><!-- 5%2D --><int name="size">1</int></statsCache><b/></config>`,
		`<config>WAS(<statsCache class="a"><!%2D%2D 5%252D %2D%2D><int name="size">1</int></statsCache>)WASEXACT<b/></config>`,
	},
	"a class from a property": {
		`<config><statsCache class="${cache:solr.ExactStatsCache}"/></config>`,
		`<config>WAS(<statsCache class="${cache:solr.ExactStatsCache}"/>)WASEXACT</config>`,
	},
	"enabled by a property": {
		`<config><statsCache enable="${on:false}" class="solr.ExactStatsCache"/></config>`,
		`<config>WAS(<statsCache enable="${on:false}" class="solr.ExactStatsCache"/>)WASEXACT</config>`,
	},
	"a stray marker": {"<config><statsCache/>ADDED</config>", "<config>WAS(<statsCache/>)WASEXACTADDED</config>"},
	"already exact":  {`<config><statsCache class="solr.ExactStatsCache"/></config>`, `<config><statsCache class="solr.ExactStatsCache"/></config>`},
	"Latin-1": {
		"<?xml version='1.0' encoding='ISO-8859-1'?><config><a b='\xe9'>\xe9</a></config>",
		"<?xml version='1.0' encoding='ISO-8859-1'?><config><a b='\xe9'>\xe9</a>ADDEDEXACT</config>",
	},
	"a byte order mark and an entity": {
		"\ufeff<!DOCTYPE config [<!ENTITY e '</config>'>]><config>日本&e;</config>",
		"\ufeff<!DOCTYPE config [<!ENTITY e '</config>'>]><config>日本&e;ADDEDEXACT</config>",
	},
}

func edited(text string, edit func(*outline) (string, error)) (string, error) {
	o, err := outlineOf(text, 1)
	if err != nil {
		return "", err
	}
	return edit(o)
}

func TestFixAndUndo(t *testing.T) {
	for name, test := range fixCases {
		t.Run(name, func(t *testing.T) {
			if got, err := edited(spelt(test.before), (*outline).fixed); got != spelt(test.after) || err != nil {
				t.Errorf("fixed: %q, %v\nwant:  %q", got, err, spelt(test.after))
			}
			if got, err := edited(spelt(test.after), (*outline).undone); got != spelt(test.before) || err != nil {
				t.Errorf("undone: %q, %v\nwant:   %q", got, err, test.before)
			}
		})
	}
}

func TestWhatCannotBeFixed(t *testing.T) {
	for _, text := range []string{
		"", "<config/>", "<config><a></config>", "<config></config></config>", "<config><!-- </config>",
		`<config><statsCache enable="${a}" class="a"/><statsCache enable="${b}" class="b"/></config>`,
	} {
		if got, err := edited(text, (*outline).fixed); err == nil {
			t.Errorf("%q was patched to %q", text, got)
		}
	}
}

func TestUndoAfterLaterEdits(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"<config>\n  <new/>\n  ADDED\n  EXACT\n  <newer/>\n</config>", "<config>\n  <new/>\n  <newer/>\n</config>"},
		{"<config>\n  ADDED\n  EXACT<new/>\n</config>", "<config>\n  <new/>\n</config>"},
		{"<config>\r\n    ADDED\r\n\r\n    <statsCache class='solr.ExactStatsCache'></statsCache>\r\n</config>", "<config>\r\n</config>"},
		{"<config>EXACT</config>", "<config>EXACT</config>"},
	} {
		if got, err := edited(spelt(test.text), (*outline).undone); got != spelt(test.want) || err != nil {
			t.Errorf("%q became %q, %v", test.text, got, err)
		}
	}
	for _, text := range []string{`<config>ADDED<statsCache class="theirs"/></config>`, "<config>ADDED<new/>EXACT</config>", "<config>ADDED</config>"} {
		if got, err := edited(spelt(text), (*outline).undone); !errors.Is(err, errEditedSinceFix) {
			t.Errorf("%q became %q, %v", text, got, err)
		}
	}
}

func TestIncludesAreFound(t *testing.T) {
	o, err := outlineOf(`<!DOCTYPE config [<!ENTITY extra SYSTEM "extra.xml"><!-- <!ENTITY no SYSTEM "no.xml"> -->]>
		<config xmlns:xi="http://www.w3.org/2001/XInclude">&extra;
		<xi:include href="whole.xml"/><xi:include href="part.xml" xpointer="element(/1/1)"/><query><xi:include href="caches.xml"/></query></config>`, 1)
	if want := []include{{"extra.xml", 0}, {"whole.xml", 0}, {"part.xml", 1}}; err != nil || !reflect.DeepEqual(o.includes, want) {
		t.Errorf("%+v, %v", o, err)
	}
}

func TestUTF16StaysUTF16(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		encode := func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(spelt(text))
			return encoded
		}
		file, err := parseConfigFile(solrconfig, encode("<config>😀</config>"), 1)
		if err != nil {
			t.Fatal(err)
		}
		change := &Change{}
		if err := change.patch(file, (*outline).fixed); err != nil {
			t.Fatal(err)
		}
		if got, err := change.content(); got != encode("<config>😀ADDEDEXACT</config>") || err != nil {
			t.Errorf("%q, %v", got, err)
		}
	}
}

func isWellFormed(text string) bool {
	decoder := xml.NewDecoder(strings.NewReader(text))
	for {
		if _, err := decoder.Token(); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

func FuzzPatch(f *testing.F) {
	for _, test := range fixCases {
		f.Add(spelt(test.before))
		f.Add(spelt(test.after))
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = edited(text, (*outline).undone) // It may refuse, but not panic.
		fixed, err := edited(text, (*outline).fixed)
		if err != nil || fixed == text {
			return
		}
		if isWellFormed(text) && !isWellFormed(fixed) {
			t.Errorf("the fix is not XML: %q", fixed)
		}
		if again, err := edited(fixed, (*outline).fixed); again != fixed || err != nil {
			t.Errorf("a second fix turns %q into %q, %v", fixed, again, err)
		}
		if undone, err := edited(fixed, (*outline).undone); undone != text || err != nil {
			t.Errorf("undoing %q gives %q, %v", fixed, undone, err)
		}
	})
}
