package router

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/transport"
)

// outcome says how far a call got, and whose fault it is if it failed.
type outcome int

const (
	answered outcome = iota
	// rejected is the caller's fault, and every replica would say the same.
	rejected
	// refusedAsBusy is back-pressure, from Solr or the gateway, and no fault.
	refusedAsBusy
	notSent
	// failed is the core's reply, while unanswered may be due to its node.
	failed
	unanswered
)

// noAnswer is the failure of a call to which no whole HTTP reply came.
type noAnswer struct{ error }

func (e noAnswer) Unwrap() error { return e.error }

func outcomeOf(err error) outcome {
	if err == nil {
		return answered
	}
	said, isReply := errors.AsType[*solr.Error](err)
	switch {
	case errors.Is(err, transport.ErrNotSent):
		return notSent
	case errors.As(err, new(noAnswer)):
		return unanswered
	case !isReply, said.Status >= http.StatusInternalServerError, said.Status == http.StatusNotFound, said.Status == http.StatusRequestTimeout:
		return failed
	case said.Status == http.StatusTooManyRequests:
		return refusedAsBusy
	}
	return rejected
}

// failureOf returns an error that gives the outcome of a streamed call, or nil.
func failureOf(response *http.Response, err error) error {
	switch {
	case errors.Is(err, errNodeFull):
		return solr.Errorf(http.StatusTooManyRequests, "%v", err)
	case err != nil:
		return noAnswer{err}
	case response.StatusCode >= http.StatusBadRequest:
		return errorIn(response.StatusCode, nil)
	}
	return nil
}

// IsCallersFault reports whether every replica would give the same error.
func IsCallersFault(err error) bool { return outcomeOf(err) == rejected }

// IsBusy reports whether the error asks the caller to slow down.
func IsBusy(err error) bool { return outcomeOf(err) == refusedAsBusy }

// errorIn returns the error of a reply that has one, or has a bad status.
func errorIn(status int, body solr.Object) *solr.Error {
	section := solr.Entries(body.Get("error"))
	failure := &solr.Error{Status: status, Message: solr.Text(section.Get("msg")), Section: section}
	if failure.Message == "" {
		failure.Message = fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	}
	if failure.Status < http.StatusBadRequest {
		failure.Status = http.StatusBadGateway
	}
	return failure
}

// mayHaveBeenDone is the error for a change that was sent to url and got no reply.
func mayHaveBeenDone(url string, err error) *solr.Error {
	return solr.Errorf(http.StatusBadGateway, "%s gave no answer, and may or may not have carried out the request: %v", url, err)
}
