package e2e

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
)

// notCompared is all that a comparison of two replies leaves out, beside white
// space and the order of the names within an object outside the facets.
var notCompared = []string{
	"responseHeader|QTime",
	"responseHeader|params|rid", // Solr's serial number for the request
	"shards.info|*|time",
	"responseHeader|warnings*", // One core's advice on facet.mincount, which an aggregator drops too
}

// leaves is a reply as typed values by path, with "|" between names.
type leaves map[string]string

func (r response) leaves() leaves {
	r.t.Helper()
	found := leaves{"HTTP status": strconv.Itoa(r.status), "Content-Type": r.header.Get("Content-Type")}
	var err error
	switch body := r.body; {
	case r.header.Get("Content-Type") == javabin.ContentType:
		var value any
		value, err = javabin.Decode(body)
		found.add("", value)
	case strings.HasPrefix(body, "<?xml"):
		var root xmlElement
		err = xml.Unmarshal([]byte(body), &root)
		found.addXML("", root)
	case strings.HasPrefix(body, "{"), strings.HasPrefix(body, "callback("):
		found["wrapper"], _, _ = strings.Cut(strings.ReplaceAll(body, " ", ""), "{")
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(body, "callback(")))
		decoder.UseNumber() // 1.0E10 must not pass for 10000000000.
		var value any
		err = decoder.Decode(&value)
		found.add("", value)
	default:
		found["body"] = body
	}
	if err != nil {
		r.t.Fatalf("%s: %v\n%.2000s", r.url, err, r.body)
	}
	maps.DeleteFunc(found, func(at, _ string) bool {
		return slices.ContainsFunc(notCompared, func(pattern string) bool {
			matches, _ := path.Match(pattern, strings.ReplaceAll(at, "/", "_"))
			return matches
		})
	})
	return found
}

func below(at string, name any) string { return strings.TrimPrefix(fmt.Sprint(at, "|", name), "|") }

// placed adds its place to a name within the facets, where order is meaning.
func placed(at string, i int, name string) string {
	if strings.HasPrefix(at, "facet_counts|") {
		return fmt.Sprintf("%d %q", i, name)
	}
	return name
}

func (l leaves) add(at string, value any) {
	l[at] = fmt.Sprintf("%T", value)
	var entries solr.Object
	switch v := value.(type) {
	case map[string]any:
		for name, item := range v {
			l.add(below(at, name), item)
		}
	case []any:
		for i, item := range v {
			l.add(below(at, i), item)
		}
	case solr.Object, solr.NamedList, solr.Map:
		entries = solr.Entries(v)
	case *solr.Document:
		entries = v.Fields
		for i, child := range v.Children {
			l.add(below(at, i), child)
		}
	case *solr.DocumentList:
		entries = v.Counts()
		for i, d := range v.Docs {
			l.add(below(at, "docs|"+strconv.Itoa(i)), d)
		}
	default:
		l[at] += fmt.Sprintf(" %v", v)
	}
	for i, entry := range entries {
		l.add(below(at, placed(at, i, entry.Name)), entry.Value)
	}
}

type xmlElement struct {
	XMLName    xml.Name
	Attributes []xml.Attr   `xml:",any,attr"`
	Text       string       `xml:",chardata"`
	Children   []xmlElement `xml:",any"`
}

func (l leaves) addXML(at string, element xmlElement) {
	l[at] = element.XMLName.Local
	if element.XMLName.Local == "str" || strings.TrimSpace(element.Text) != "" {
		l[at] += " " + element.Text
	}
	for _, attribute := range element.Attributes {
		if attribute.Name.Local != "name" {
			l[below(at, attribute.Name.Local)] = attribute.Value
		}
	}
	for i, child := range element.Children {
		name := strconv.Itoa(i)
		if child.XMLName.Local == "doc" {
			name = "docs|" + name
		}
		if len(child.Attributes) > 0 && child.Attributes[0].Name.Local == "name" {
			name = placed(at, i, child.Attributes[0].Value)
		}
		l.addXML(below(at, name), child)
	}
}

// equals compares two whole replies, and reports the first few differences.
func (r response) equals(oracle response) {
	r.t.Helper()
	got, want := r.leaves(), oracle.leaves()
	all := maps.Clone(got)
	maps.Copy(all, want)
	var differences []string
	for _, at := range slices.Sorted(maps.Keys(all)) {
		if got[at] != want[at] {
			differences = append(differences, fmt.Sprintf("  %s: %.200q, want %.200q", at, got[at], want[at]))
		}
	}
	if len(differences) > 0 {
		r.t.Errorf("%.400s differs in %d places:\n%s", r.url, len(differences), strings.Join(differences[:min(4, len(differences))], "\n"))
	}
}
