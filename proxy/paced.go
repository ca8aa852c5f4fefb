package proxy

import (
	"errors"
	"io"
	"time"
)

// A transfer may take any time but may not stall, so these move a
// deadline on as bytes pass.

// incomingBody is a request's body.
type incomingBody struct {
	source io.Reader
	// left is how many more bytes were announced, or negative if none were.
	left            int64
	setReadDeadline func(time.Time) error
	isRead          bool
}

func (b *incomingBody) Read(p []byte) (int, error) {
	_ = b.setReadDeadline(time.Now().Add(idleTimeout))
	n, err := b.source.Read(p)
	// fasthttp reports an upload that was cut short as a clean end.
	if b.left -= int64(n); b.left > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	b.isRead = errors.Is(err, io.EOF) || b.left == 0
	return n, err
}

// outgoingBody is a reply's stream. The deadline covers the write that follows
// each read, however long Solr took over the read.
type outgoingBody struct {
	io.ReadCloser
	setWriteDeadline func(time.Time) error
}

func (b outgoingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	_ = b.setWriteDeadline(time.Now().Add(idleTimeout))
	return n, err
}

// impatientBody is a reply of Solr's that is given up on when it stalls.
type impatientBody struct {
	io.ReadCloser
	patience time.Duration
	giveUp   func()
}

func (b impatientBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.patience, b.giveUp).Stop()
	return b.ReadCloser.Read(p)
}
