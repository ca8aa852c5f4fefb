package wire

import (
	"regexp"
	"strings"

	"github.com/solrgate/solrgate/internal/solr/javabin"
)

// These cannot match within a value, where JSON escapes quotes and XML "<".
var (
	jsonFlag = regexp.MustCompile(`("response":\s*\{[^{}]*?"numFoundExact":\s*)true`)
	xmlFlag  = regexp.MustCompile(`(<result name="response"[^>]* numFoundExact=")true`)
)

// ClearExact takes the start of a reply that Solr wrote, and sets the
// numFoundExact of its response section to false.
func ClearExact(head string) string {
	if strings.HasPrefix(head, "\x02") {
		return javabin.ClearExact(head)
	}
	flag := jsonFlag
	if strings.HasPrefix(head, "<") {
		flag = xmlFlag
	}
	if at := flag.FindStringSubmatchIndex(head); at != nil {
		return head[:at[3]] + "false" + head[at[1]:]
	}
	return head
}

// The flag is among the first entries of the header, before the echoed parameters.
var partialFlag = regexp.MustCompile(`^(?s:.{0,400}?)(?:"partialResults":\s*(?:true|"omitted")|<(?:bool|str) name="partialResults">(?:true|omitted)|\x2epartialResults(?:\x01|\x27omitted))`)

// SaysPartial takes the start of a reply that Solr wrote, and reports whether
// its header has partialResults.
func SaysPartial(head string) bool { return partialFlag.MatchString(head) }
