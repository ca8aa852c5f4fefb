package command

import (
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
)

// Role is what a name means for routing. The value of one with the zero Role is skipped.
type Role struct {
	isID, isVersion bool
	key             string
}

// The parts of a delete by id.
var (
	IDRole      = Role{isID: true}
	VersionRole = Role{isVersion: true}
	RouteRole   = Role{key: solr.RouteField}
)

const (
	// MaxName is the length of the longest name that is remembered, or that others
	// may be built on.
	MaxName = 1000
	// maxRemembered bounds the memory for a body in which every name differs.
	maxRemembered = 10_000
)

// Fields tells a Reader which fields of a document matter. It serves one body.
type Fields struct {
	UniqueKey string
	// Keys are the other fields whose values are wanted.
	Keys []string
	// IsNew picks the names that a schema has yet to learn.
	IsNew func(name string) bool
	// HasMetNew is set when such a name is first met, at any depth.
	HasMetNew bool

	roles map[string]Role
}

// Role looks a name up.
func (f *Fields) Role(name []byte) Role {
	if role, found := f.roles[string(name)]; found {
		return role
	}
	text := string(name)
	role := Role{isID: text == f.UniqueKey, isVersion: text == solr.VersionField}
	if slices.Contains(f.Keys, text) {
		role.key = text
	}
	f.HasMetNew = f.HasMetNew || f.IsNew != nil && text != "_childDocuments_" && f.IsNew(text)
	if f.roles == nil {
		f.roles = map[string]Role{}
	}
	if len(f.roles) < maxRemembered && len(text) <= MaxName {
		f.roles[text] = role
	}
	return role
}

// IsAtomicOperation picks the names that make an object an atomic update, and no
// child document.
func IsAtomicOperation(name []byte) bool {
	switch string(name) {
	case "set", "add", "add-distinct", "remove", "removeregex", "inc":
		return true
	}
	return false
}
