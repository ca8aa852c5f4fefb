// Package wire picks the format that a request wants its reply in.
package wire

import (
	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/javabin"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
	"github.com/solrgate/solrgate/internal/solr/xmlwire"
)

// Format is a response writer with its options.
type Format struct {
	// Name is json, xml or javabin.
	Name        string
	ContentType string

	style jsonwire.Style
}

// FormatOf reads wt, indent, json.nl and json.wrf. For a format that the
// gateway cannot write it gives JSON, which errors are then sent in, and false.
func FormatOf(params solr.Params) (format Format, known bool) {
	indent := params.Get("indent")
	format = Format{Name: "json", ContentType: jsonwire.ContentType, style: jsonwire.Style{
		Indent:    indent != "off" && indent != "false",
		NamedList: params.Get("json.nl"),
		Wrapper:   params.Get("json.wrf"),
	}}
	switch params.Get("wt") {
	case "", "json":
		return format, true
	case "xml":
		format.Name, format.ContentType = "xml", xmlwire.ContentType
		return format, !params.Has("stylesheet") && (!params.Has("version") || params.Get("version") == "2.2")
	case "javabin":
		format.Name, format.ContentType = "javabin", javabin.ContentType
		return format, true
	}
	return format, false
}

// Append appends a reply in this format.
func (f Format) Append(dst []byte, reply solr.Object) []byte {
	switch f.Name {
	case "xml":
		return xmlwire.Append(dst, reply, f.style.Indent)
	case "javabin":
		return javabin.Append(dst, reply)
	}
	return jsonwire.Append(dst, reply, f.style)
}
