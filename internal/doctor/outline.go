package doctor

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/solrgate/solrgate/internal/cluster"
)

// span is a range of bytes in a file's text.
type span struct{ start, end int }

// outline locates the parts of a config file that a patch cares about.
type outline struct {
	text string
	// statsCaches leaves out those that are plainly disabled.
	statsCaches []statsCache
	// markers are the comments that a fix has left.
	markers  []span
	includes []include
	// lastPlugin is where the last plugin starts, and rootEnd where the root's
	// end tag does. Each is 0 if there is none.
	lastPlugin, rootEnd int
}

type statsCache struct {
	span
	// isExact means ExactStatsCache whatever properties are set.
	isExact bool
}

// include is a file that XInclude or an external entity brings in.
type include struct {
	href string
	// depth is that of the plugins in it: 1 below a root, or else 0.
	depth int
}

var externalEntity = regexp.MustCompile(`<!ENTITY\s+\S+\s+SYSTEM\s+["']([^"']+)["']`)

// outlineOf reads text whose plugins lie at that depth. Solr ignores a
// statsCache anywhere else.
func outlineOf(text string, pluginDepth int) (*outline, error) {
	o := &outline{text: text}
	decoder := newASCIIDecoder(text)
	depth, inStatsCache := 0, false
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.RawToken()
		end := int(decoder.InputOffset())
		switch {
		case errors.Is(err, io.EOF) && depth == 0:
			return o, nil
		case errors.Is(err, io.EOF), depth < 0:
			return nil, errors.New("its XML tags do not match")
		case err != nil:
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth == pluginDepth {
				inStatsCache = o.addPlugin(token, start)
			}
			depth++
		case xml.EndElement:
			depth--
			if depth == pluginDepth && inStatsCache {
				o.statsCaches[len(o.statsCaches)-1].end = end
			}
			if depth == 0 && end > start {
				o.rootEnd = start
			}
		case xml.Comment:
			if depth == pluginDepth && isMarker(text[start:end]) {
				o.markers = append(o.markers, span{start, end})
			}
		case xml.Directive:
			for _, found := range externalEntity.FindAllSubmatch(token, -1) {
				o.includes = append(o.includes, include{href: string(found[1])})
			}
		}
	}
}

// newASCIIDecoder reads a copy with a letter for each other byte, so that
// offsets hold in any encoding that extends ASCII.
func newASCIIDecoder(text string) *xml.Decoder {
	masked := []byte(text)
	for i, b := range masked {
		if b >= utf8.RuneSelf {
			masked[i] = 'x'
		}
	}
	decoder := xml.NewDecoder(bytes.NewReader(masked))
	decoder.Strict = false // The file may define entities of its own.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return decoder
}

func (o *outline) addPlugin(element xml.StartElement, start int) (isStatsCache bool) {
	o.lastPlugin = start
	attributes := map[string]string{}
	for _, attribute := range element.Attr {
		attributes[attribute.Name.Local] = attribute.Value
	}
	switch {
	case element.Name.Local == "include" && attributes["href"] != "":
		included := include{href: attributes["href"]}
		if attributes["xpointer"] != "" {
			included.depth = 1
		}
		o.includes = append(o.includes, included)
	case element.Name.Local == "statsCache" && attributes["enable"] != "false":
		isExact := cluster.Class(attributes["class"]) == cluster.ExactStatsCache && !strings.Contains(attributes["class"]+attributes["enable"], "${")
		o.statsCaches = append(o.statsCaches, statsCache{span{start: start}, isExact})
		return true
	}
	return false
}

func (o *outline) at(s span) string { return o.text[s.start:s.end] }

// lineBefore returns the indentation before an offset and the line break before
// that. Both are empty unless the offset is the first thing on its line.
func (o *outline) lineBefore(offset int) (lineBreak, indent string) {
	before := strings.TrimRight(o.text[:offset], " \t")
	for _, lineBreak := range []string{"\r\n", "\n"} {
		if strings.HasSuffix(before, lineBreak) {
			return lineBreak, o.text[len(before):offset]
		}
	}
	return "", ""
}
