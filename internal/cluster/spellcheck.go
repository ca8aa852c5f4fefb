package cluster

import (
	"cmp"

	"github.com/solrgate/solrgate/internal/solr"
)

// spellcheckers returns the settings of a handler's dictionaries by name. It has
// none if the handler has several such components, or a plugin reads the query.
func (r *configReply) spellcheckers(handler plugin) map[string]solr.Params {
	for _, converter := range r.Config.QueryConverter {
		if Class(converter.text("class")) != "SpellingQueryConverter" {
			return nil
		}
	}
	var checkers map[string]solr.Params
	for _, name := range componentNames(handler) {
		component := r.Config.SearchComponent[name]
		if Class(component.text("class")) != "SpellCheckComponent" {
			continue
		}
		if checkers != nil {
			return nil
		}
		checkers = map[string]solr.Params{}
		for _, checker := range solr.ListOf(component["spellchecker"]) {
			if settings := paramsOf(checker); len(settings) > 0 {
				checkers[cmp.Or(settings.Get("name"), "default")] = settings
			}
		}
	}
	return checkers
}
