package proxy

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/solrgate/solrgate/internal/transport"
)

func isForSolr(path string) bool { return isBelow(path, transport.Prefix) || isV2(path) || path == "/" }

func isV2(path string) bool { return isBelow(path, "/api") || isBelow(path, "/v2") }

func isBelow(path, root string) bool {
	rest, found := strings.CutPrefix(path, root)
	return found && (rest == "" || rest[0] == '/')
}

// splitPath takes /solr/NAME/HANDLER apart. Solr's node-wide paths and the
// admin UI's files have no name.
func splitPath(escaped string) (name, handler string) {
	path, err := url.PathUnescape(escaped)
	rest, isSolr := strings.CutPrefix(path, transport.Prefix+"/")
	if err != nil || !isSolr {
		return "", ""
	}
	name, handler, _ = strings.Cut(rest, "/")
	switch name {
	case "admin", "css", "img", "js", "libs", "partials", "ui", "____v2":
		handler = ""
	}
	if handler == "" {
		return "", ""
	}
	return name, "/" + strings.TrimSuffix(handler, "/")
}

// v2Collections comes before a collection's name in the version 2 API.
const v2Collections = `(?:/api|/v2|/solr/____v2)/(?:c|collections)/`

var (
	v2Search = regexp.MustCompile(`^` + v2Collections + `([\w.,-]+)(/select|/query)/?$`)
	v2Update = regexp.MustCompile(`^(` + v2Collections + `)([\w.-]+)(/update(?:/.*)?)$`)
)

func splitV2Search(path string) (name, handler string) {
	if parts := v2Search.FindStringSubmatch(path); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}
