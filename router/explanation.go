package router

import (
	"time"
)

// Explanation is a search's reply, with how it came about. The proxy makes it,
// and the status page shows it.
type Explanation struct {
	Status int
	// Plan is empty for a request that was refused before it had one.
	Plan, Reason, Region string
	Inexact              []string
	RequestID            string
	ContentType          string
	// Body is Solr's and the caller's text. IsCut means that it is only the start.
	Body  []byte
	IsCut bool
	// Took is the time to the start of the reply, which is where Rounds end.
	Took   time.Duration
	Rounds []TimedRound
}
