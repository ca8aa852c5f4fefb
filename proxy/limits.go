package proxy

import (
	"errors"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/solrgate/solrgate/internal/solr"
)

// Limits bound what one request may be, and how many may be under way. Sizes
// are in bytes.
type Limits struct {
	URL, Body, Params, Nesting, ResultWindow int

	Searches, Delegated, Streams, Others int
	Connections                          int
	// Buffered bounds the bodies and long replies that are held for clients.
	Buffered int
	// StreamMemory bounds the tuples that streams hold.
	StreamMemory int
}

var errTooManyParams = errors.New("too many parameters")

func sizeText(bytes int) string { return humanize.IBytes(uint64(bytes)) }

func urlTooLong(limits *Limits) *solr.Error {
	return solr.PastLimit(http.StatusRequestHeaderFieldsTooLarge, "limits.url",
		"the URL and headers are limited to %s: send long parameters by POST", sizeText(limits.URL))
}

func tooManyParams(limits *Limits) *solr.Error {
	return solr.PastLimit(http.StatusBadRequest, "limits.params", "a search is limited to %d parameters", limits.Params)
}

func checkParams(params solr.Params, limits *Limits) *solr.Error {
	count := 0
	for name, values := range params {
		count += len(values)
		for _, value := range values {
			isJSON := name == "json" || strings.HasPrefix(name, "json.")
			if len(value) > limits.Nesting && nesting(value, isJSON) > limits.Nesting {
				return solr.PastLimit(http.StatusBadRequest, "limits.nesting", "brackets may nest %d deep", limits.Nesting)
			}
		}
	}
	if count > limits.Params {
		return tooManyParams(limits)
	}
	return nil
}

// nesting returns how deep a value's brackets go. In JSON, strings do not count.
// In a query, brackets that never close do not: those are a user's own text.
func nesting(value string, isJSON bool) int {
	// depth may exceed what was ever closed, so the lowest point after the deepest counts.
	var depth, deepest, closed int
	inString := false
	for i := 0; i < len(value); i++ {
		switch char := value[i]; {
		case char == '\\':
			i++
		case char == '"' && isJSON:
			inString = !inString
		case inString:
		case char == '(', char == '[', char == '{':
			depth++
			deepest = max(deepest, depth)
		case (char == ')' || char == ']' || char == '}') && depth > 0:
			depth--
			closed = max(closed, deepest-depth)
		}
	}
	if isJSON {
		return deepest
	}
	return closed
}
