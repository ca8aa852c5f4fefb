package search

import (
	"slices"
	"sync"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/internal/solr/wire"
)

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

func encode(format wire.Format, body solr.Object) []byte {
	buffer := borrowBuffer()
	defer buffer.release()
	if buffer.bytes = format.Append(buffer.bytes[:0], body); cap(buffer.bytes) > maxPooledBytes {
		return buffer.bytes
	}
	return slices.Clone(buffer.bytes)
}
