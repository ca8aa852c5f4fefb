package solr

import (
	"errors"
	"fmt"
	"net/http"
)

// Error is a failure that reaches the caller in Solr's shape.
type Error struct {
	Status  int
	Message string
	// Section is the "error" section of a reply when Solr itself raised the
	// error, so that it can be passed on untouched.
	Section Object
	// Setting names the limit of the gateway's that the request ran into, if any.
	Setting string
}

// Errorf makes an error of the gateway's own.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// PastLimit makes an error that names the setting which would allow the request.
func PastLimit(status int, setting, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...) + " (the gateway's setting " + setting + ")", Setting: setting}
}

func (e *Error) Error() string { return e.Message }

// StatusOf returns the status of the *Error in err, or 0 if there is none.
func StatusOf(err error) int {
	if said, found := errors.AsType[*Error](err); found {
		return said.Status
	}
	return 0
}

// IsDenied reports whether Solr wants a login, or refuses the one that it got.
func IsDenied(err error) bool {
	status := StatusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// Body returns the "error" section of the reply.
func (e *Error) Body() Object {
	if e.Section != nil {
		return e.Section
	}
	const class = "org.apache.solr.common.SolrException"
	return Object{
		{"metadata", NamedList{{"error-class", class}, {"root-error-class", class}}},
		{"msg", e.Message},
		{"code", int32(e.Status)},
	}
}
