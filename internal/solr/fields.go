package solr

// The fields to which Solr gives a meaning of its own.
const (
	VersionField  = "_version_"
	RootField     = "_root_"
	NestPathField = "_nest_path_"
	// RouteField is a parameter too.
	RouteField = "_route_"
)
