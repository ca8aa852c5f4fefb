package cluster

import (
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
)

// Enum is the labels of an enum type, which sort by their ordinals.
type Enum struct{ Ordinals map[string]int }

// loadEnums reads the files in which the schema's enum types keep their labels,
// and returns the enums by the names of the types. One whose file Solr will not
// show is left out, since only facets need it.
func loadEnums(ctx context.Context, replica *Replica, fieldTypes []plugin) (map[string]*Enum, error) {
	enums, files := map[string]*Enum{}, map[string]string{}
	for _, fieldType := range fieldTypes {
		if class := Class(fieldType.text("class")); class != "EnumFieldType" && class != "EnumField" {
			continue
		}
		file := fieldType.text("enumsConfig")
		if _, isRead := files[file]; !isRead {
			text, err := replica.Node.readText(ctx, "/"+replica.Core+"/admin/file", "file="+url.QueryEscape(file))
			if status := solr.StatusOf(err); err != nil && (status == 0 || status >= http.StatusInternalServerError) {
				return nil, err
			}
			files[file] = text
		}
		enums[fieldType.text("name")] = parseEnum(files[file], fieldType.text("enumName"))
	}
	return enums, nil
}

// parseEnum returns nil unless the file has an enum of that name.
func parseEnum(file, name string) *Enum {
	var config struct {
		Enums []struct {
			Name   string   `xml:"name,attr"`
			Labels []string `xml:"value"`
		} `xml:"enum"`
	}
	if xml.NewDecoder(strings.NewReader(file)).Decode(&config) != nil {
		return nil
	}
	for _, declared := range config.Enums {
		if declared.Name == name {
			enum := &Enum{Ordinals: make(map[string]int, len(declared.Labels))}
			for ordinal, label := range declared.Labels {
				enum.Ordinals[label] = ordinal
			}
			return enum
		}
	}
	return nil
}
