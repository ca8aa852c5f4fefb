package proxy

import (
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strconv"
	"time"
)

func (g *Gateway) newHTTP2Server() *http.Server {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:   http.HandlerFunc(g.serveHTTP2),
		Protocols: &protocols,
		ErrorLog:  slog.NewLogLogger(g.log.Handler(), slog.LevelDebug),
		// Well above the limit, so that the handler can refuse in Solr's shape.
		MaxHeaderBytes:    16 * g.options.Load().Limits.URL,
		ReadHeaderTimeout: idleTimeout,
		IdleTimeout:       idleTimeout,
	}
}

func (g *Gateway) serveHTTP2(w http.ResponseWriter, incoming *http.Request) {
	control := http.NewResponseController(w)
	answer := g.handle(incoming.Context(), &request{
		method:   incoming.Method,
		path:     incoming.URL.EscapedPath(),
		query:    incoming.URL.RawQuery,
		header:   incoming.Header,
		body:     &incomingBody{source: incoming.Body, left: incoming.ContentLength, setReadDeadline: control.SetReadDeadline},
		length:   incoming.ContentLength,
		received: time.Now(),
	})
	w.Header()["Content-Type"] = nil // Keeps net/http from guessing one.
	maps.Copy(w.Header(), answer.header)
	if answer.stream == nil {
		answer.length = int64(len(answer.body))
	}
	if answer.length >= 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(answer.length, 10))
	}
	w.WriteHeader(answer.status)
	if answer.stream == nil {
		_ = control.SetWriteDeadline(time.Now().Add(5 * idleTimeout))
		_, _ = w.Write(answer.body) // A client that has left needs no error.
		return
	}

	defer answer.stream.Close()
	if _, err := io.Copy(streamWriter{w, control, answer.length < 0}, answer.stream); err != nil {
		// Ending normally would pass half a reply off as a whole one.
		panic(http.ErrAbortHandler)
	}
}

// streamWriter sets the deadline only around each write: an expired one resets
// an HTTP/2 stream even while the gateway is merely waiting for Solr.
type streamWriter struct {
	to      io.Writer
	control *http.ResponseController
	// eager passes each piece on as it comes.
	eager bool
}

func (w streamWriter) Write(p []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(idleTimeout))
	n, err := w.to.Write(p)
	if err == nil && w.eager {
		err = w.control.Flush()
	}
	_ = w.control.SetWriteDeadline(time.Time{})
	return n, err
}
