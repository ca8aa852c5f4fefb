package search

// causes covers the reasons, for writes and streams too, that are more than a
// parameter's name.
var causes = map[Reason]string{
	ReasonUnknownCollection: "the request names no collection, or one that is not in the gateway's map",
	ReasonConfigUnreadable:  "a config cannot be read",
	ReasonHandler:           "the handler is not one whose work the gateway does, such as admin, schema or the version 2 API",
	reasonCustomComponent:   "the handler has a search component that the gateway does not know",
	reasonInvariants:        "the handler pins a parameter that the gateway must set for the shards, such as rows, fl or wt",
	ReasonCollectionsDiffer: "the collections differ in that handler, their uniqueKey, their statsCache or a sort field",
	ReasonStatistics:        "the search scores over several shards, and the config sets a statsCache other than ExactStatsCache",
	reasonNoUniqueKey:       "the schema has no uniqueKey to merge by",
	ReasonRollout:           "the session is outside native_share",
	reasonElevation:         "a rule of the elevator reorders the hits",
	ReasonShardRefused:      "a core turned the request away, so Solr gives its own answer",
	ReasonUnparsed:          "a parameter or the body makes no sense to the gateway",

	"function": "the expression has a function that the gateway does not run, or may write",
	"operands": "Solr refuses the expression's operands, or reads them in its own way",
	"size":     "the expression, or a write's first command, is over a limit",

	"format":       "the write is in a format or charset that the gateway does not split",
	"update-chain": "the update chain has a processor that may change ids or routes",
	"no-id":        "a document lacks its id or its router field",
	"new-field":    "a schemaless chain would add a field",
	"no-documents": "the write has no command in its body, as in a bare commit",
	"alias":        "the write is to a routed alias, or to several collections",
	"core":         "the write names a core",
	"standalone":   "the write is to Solr without ZooKeeper",
	"router":       "the collection's router is a plugin",
	"macro":        "the write's parameters have a macro",
}

// Cause explains the reason in a clause.
func (r Reason) Cause() string {
	if cause, found := causes[r]; found {
		return cause
	}
	return "the request or its handler sets " + string(r) + " to something that only Solr can answer"
}
