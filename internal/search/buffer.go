package search

import "sync"

// maxPooledBytes keeps one vast reply from pinning its memory.
const maxPooledBytes = 4 << 20

// buffer is for encoding what is then copied at its exact length. Growing a new one
// step by step would leave several times that as garbage.
type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return new(buffer) }}

func borrowBuffer() *buffer {
	b, _ := buffers.Get().(*buffer)
	return b
}

func (b *buffer) release() {
	if cap(b.bytes) <= maxPooledBytes {
		buffers.Put(b)
	}
}
