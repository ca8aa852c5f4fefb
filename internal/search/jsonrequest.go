package search

import (
	"errors"
	"slices"
	"strings"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/jsonwire"
)

var errJSONShape = errors.New("a JSON request has an unexpected shape")

// withJSONParams adds a JSON request's "params" block, which yields to
// parameters that are already there.
func withJSONParams(request solr.Params) (solr.Params, error) {
	if !request.Has("json") {
		return request, nil
	}
	params := request.Clone()
	for _, text := range request["json"] {
		if !strings.Contains(text, "params") {
			continue
		}
		decoded, err := jsonwire.Decode(text)
		if err != nil {
			return nil, err
		}
		for _, entry := range solr.Entries(solr.Entries(decoded).Get("params")) {
			if entry.Value == nil || params.Has(entry.Name) {
				continue
			}
			if params[entry.Name], err = texts(entry.Value, scalarText); err != nil {
				return nil, err
			}
		}
	}
	return params, nil
}

// applyJSONRequest turns the rest of a JSON request into parameters, because
// a shard ignores it.
func applyJSONRequest(params solr.Params) error {
	request, err := mergedJSON(params)
	if err != nil {
		return err
	}
	queries := queryTranslator{params: params}
	add := func(name string, value any, text func(any) (string, error)) error {
		values, err := texts(value, text)
		params.Add(name, values...)
		return err
	}
	set := func(name string, value any, text func(any) (string, error)) error {
		one, err := text(value)
		params.Set(name, one)
		return err
	}
	for _, entry := range request {
		switch entry.Name {
		case "query":
			if _, isText := entry.Value.(string); !isText {
				params.Set("defType", "lucene")
			}
			err = set("q", entry.Value, queries.translate)
		case "filter":
			err = add("fq", entry.Value, queries.translate)
		case "fields":
			err = add("fl", entry.Value, scalarText)
		case "offset":
			err = set("start", entry.Value, scalarText)
		case "limit":
			err = set("rows", entry.Value, scalarText)
		case "sort":
			err = set("sort", entry.Value, scalarText)
		case "queries":
			named, isObject := entry.Value.(solr.Object)
			if !isObject {
				return errJSONShape
			}
			for _, query := range named {
				if err = add(query.Name, query.Value, queries.translate); err != nil {
					break
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isJSONRequest(name string) bool {
	return name == "json" || strings.HasPrefix(name, "json.") && name != "json.nl" && name != "json.wrf"
}

func isJSONFacet(name string) bool {
	return name == "json.facet" || strings.HasPrefix(name, "json.facet.")
}

func jsonRequestNames(params solr.Params) (names []string) {
	for name := range params {
		if isJSONRequest(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// maxFacetParts bounds the parameters whose facets are merged, and the dots in their names.
const maxFacetParts = 500

// jsonFacetsOf gathers the facets of a JSON request. It returns nil if there are none.
func jsonFacetsOf(params solr.Params) (facets solr.Object, err error) {
	parts := 0
	for _, name := range jsonRequestNames(params) {
		if name != "json" && !isJSONFacet(name) {
			continue
		}
		path := strings.Split(name, ".")
		for _, text := range params[name] {
			value, err := jsonwire.Decode(text)
			if name == "json" {
				value = solr.Entries(value).Get("facet")
			}
			if parts += max(len(path)-2, 1); err != nil || parts > maxFacetParts || slices.Contains(path, "") {
				return nil, reasonJSONFacet
			}
			if value == nil {
				continue
			}
			for i := len(path) - 1; i > 1; i-- {
				value = solr.Object{{Name: path[i], Value: value}}
			}
			if facets, err = joinObjects(facets, value); err != nil {
				return nil, err
			}
		}
	}
	return facets, nil
}

// joinObjects merges two objects name by name. Which of two other values Solr
// keeps can depend on the order of a hash table.
func joinObjects(into solr.Object, value any) (solr.Object, error) {
	other, isObject := value.(solr.Object)
	if !isObject {
		return nil, reasonJSONFacet
	}
	if into == nil {
		return other, nil
	}
	places := make(map[string]int, len(into))
	for i, entry := range into {
		places[entry.Name] = i
	}
	for _, entry := range other {
		i, isTaken := places[entry.Name]
		if !isTaken {
			into = append(into, entry)
			continue
		}
		earlier, isObject := into[i].Value.(solr.Object)
		joined, err := joinObjects(earlier, entry.Value)
		if !isObject || err != nil {
			return nil, reasonJSONFacet
		}
		into[i].Value = joined
	}
	return into, nil
}

// mergedJSON gathers a JSON request, less its facets, from json and the json.KEY parameters.
func mergedJSON(params solr.Params) (merged solr.Object, err error) {
	for _, name := range jsonRequestNames(params) {
		if isJSONFacet(name) {
			continue
		}
		for _, text := range params[name] {
			value, err := jsonwire.Decode(text)
			if err != nil {
				return nil, err
			}
			part, isObject := value.(solr.Object)
			switch {
			case value == nil:
			case name != "json":
				part = solr.Object{{Name: strings.TrimPrefix(name, "json."), Value: value}}
			case !isObject:
				return nil, errJSONShape
			}
			for _, entry := range part {
				if err := mergeJSONEntry(&merged, entry); err != nil {
					return nil, err
				}
			}
		}
	}
	return merged, nil
}

func mergeJSONEntry(merged *solr.Object, entry solr.Entry) error {
	earlier := merged.Get(entry.Name)
	switch entry.Name {
	case "facet", "params":
	case "filter", "fields":
		merged.Set(entry.Name, append(asList(earlier), asList(entry.Value)...))
	case "query", "queries", "offset", "limit", "sort":
		if solr.Entries(earlier) != nil {
			return errJSONShape // Solr would merge the two objects, key by key.
		}
		merged.Set(entry.Name, entry.Value)
	default:
		return errJSONShape
	}
	return nil
}

func asList(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}

// texts converts one value, or each of a list.
func texts(value any, text func(any) (string, error)) ([]string, error) {
	var all []string
	for _, item := range asList(value) {
		one, err := text(item)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func scalarText(value any) (string, error) {
	switch value.(type) {
	case string, bool, int64, float64:
		return solr.Text(value), nil
	}
	return "", errJSONShape
}
