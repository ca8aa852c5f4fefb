package proxy

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"strings"
)

// This file reads what a caller says of itself: its session, and its name for the request.

const maxRequestID = 128

// ownID is the caller's own if it has a fit one. Its rid may be in the body,
// so this is asked again once that has been read.
func (c *call) ownID() string {
	for _, id := range [...]string{c.header.Get(headerRequestID), c.header.Get("X-Trace-Id"), c.params.Get("rid")} {
		if isFitID(id) {
			return id
		}
	}
	return ""
}

// isFitID allows nothing that could pass for another field or line in Solr's
// log, which quotes nothing.
func isFitID(id string) bool {
	return id != "" && len(id) <= maxRequestID && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune("-_.:/+=@", r)
	})
}

func newRequestID() string {
	var random [8]byte
	var text [16]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(text[:], random[:])
	return string(text[:])
}

func (c *call) session() string {
	if name := c.options.SessionHeader; name != "" {
		if session := c.header.Get(name); session != "" {
			return session
		}
	}
	if name := c.options.SessionCookie; name != "" {
		cookies := http.Request{Header: http.Header{"Cookie": c.header.Clone()["Cookie"]}}
		if cookie, err := cookies.Cookie(name); err == nil {
			return cookie.Value
		}
	}
	return ""
}
