// Package compare tells how two of Solr's replies differ, and replays a team's
// own reads against Solr and the gateway to find those that do.
package compare

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
)

// notCompared is all that a comparison of two replies leaves out, beside white
// space and the order of the names within an object that is not ordered.
var notCompared = []string{
	"responseHeader|QTime",
	"responseHeader|params|rid", // Solr's serial number for the request
	"shards.info|*|time",
	"responseHeader|warnings*", // One core's advice on facet.mincount, which an aggregator drops too
	"debug|timing|*",
	"debug|track*",
}

// Leaves is a reply as typed values by path, with "|" between names.
type Leaves map[string]string

const statusLeaf = "HTTP status"

// jsonOpening takes in the function that json.wrf wraps around a reply.
var jsonOpening = regexp.MustCompile(`^([\w.$]+\(\s*)?\{`)

// Parse reads a reply in JSON, XML or javabin. Any other body is one leaf.
func Parse(status int, contentType, body string) (Leaves, error) {
	found := Leaves{statusLeaf: strconv.Itoa(status), "Content-Type": contentType}
	var err error
	switch opening := jsonOpening.FindString(body); {
	case contentType == javabin.ContentType:
		var value any
		value, err = javabin.Decode(body)
		found.add("", value)
	case strings.HasPrefix(body, "<?xml"):
		var root xmlElement
		err = xml.Unmarshal([]byte(body), &root)
		found.addXML("", root)
	case opening != "":
		wrapper := strings.TrimSuffix(opening, "{")
		found["wrapper"] = strings.TrimSpace(wrapper)
		decoder := json.NewDecoder(strings.NewReader(body[len(wrapper):]))
		decoder.UseNumber() // 1.0E10 must not pass for 10000000000.
		var value any
		err = decoder.Decode(&value)
		found.add("", value)
	default:
		found["body"] = body
	}
	if err != nil {
		return nil, err
	}
	found.drop(notCompared)
	return found, nil
}

// drop removes the leaves whose paths match a pattern, in which * is any text.
func (l Leaves) drop(patterns []string) {
	maps.DeleteFunc(l, func(at, _ string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, strings.ReplaceAll(at, "/", "_"))
			return matches
		})
	})
}

// Difference is one path at which two replies disagree. A value is empty in the
// reply that lacks the path.
type Difference struct {
	Path string `json:"path"`
	Got  string `json:"gateway"`
	Want string `json:"solr"`
}

// Differences lists where got departs from want, in the order of the paths.
func Differences(got, want Leaves) []Difference {
	var found []Difference
	for at, value := range got {
		if value != want[at] {
			found = append(found, Difference{at, value, want[at]})
		}
	}
	for at, value := range want {
		if _, both := got[at]; !both && value != "" {
			found = append(found, Difference{at, "", value})
		}
	}
	slices.SortFunc(found, func(a, b Difference) int { return strings.Compare(a.Path, b.Path) })
	return found
}

func below(at string, name any) string { return strings.TrimPrefix(fmt.Sprint(at, "|", name), "|") }

// ordered are the sections in which the order of names is meaning. The buckets
// of JSON facets are arrays, whose order always counts.
var ordered = []string{"facet_counts|", "spellcheck|suggestions", "spellcheck|collations"}

// placed adds its place to a name within an ordered section.
func placed(at string, i int, name string) string {
	if slices.ContainsFunc(ordered, func(section string) bool { return strings.HasPrefix(at, section) }) {
		return fmt.Sprintf("%d %q", i, name)
	}
	return name
}

func (l Leaves) add(at string, value any) {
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

func (l Leaves) addXML(at string, element xmlElement) {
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
