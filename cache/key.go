package cache

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/solrgate/solrgate/internal/solr"
	"github.com/solrgate/solrgate/router"
)

// Key is what an entry is found by. Its parts cannot run into each other.
type Key []byte

// NewKey starts a key in buffer's memory. Callers share entries only if their
// credentials are the same.
func NewKey(buffer []byte, view *router.View) Key {
	return Key(buffer[:0]).Text(view.Caller().Authorization)
}

// Text adds a part.
func (k Key) Text(text string) Key { return append(k.Number(uint64(len(text))), text...) }

// Number adds a part.
func (k Key) Number(n uint64) Key { return binary.AppendUvarint(k, n) }

// Mark adds a part.
func (k Key) Mark(m Mark) Key { return k.Number(uint64(m.core)).Number(uint64(m.turn)) }

// Flags adds a part.
func (k Key) Flags(flags ...bool) Key {
	var bits uint64
	for i, flag := range flags {
		if flag {
			bits |= 1 << i
		}
	}
	return k.Number(bits)
}

// Texts adds a part.
func (k Key) Texts(texts []string) Key {
	k = k.Number(uint64(len(texts)))
	for _, text := range texts {
		k = k.Text(text)
	}
	return k
}

// Params adds a part.
func (k Key) Params(params solr.Params, except ...string) Key {
	names := slices.AppendSeq(make([]string, 0, 32), maps.Keys(params))
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(except, name) })
	slices.Sort(names)
	k = k.Number(uint64(len(names)))
	for _, name := range names {
		k = k.Text(name).Texts(params[name])
	}
	return k
}
