package export

import (
	"bytes"
	"container/heap"
	"errors"
	"io"
)

// Keyed is like Tuples, and gives each tuple's key too.
type Keyed interface {
	NextKeyed() (t *Tuple, key []byte, err error)
}

type front struct {
	input Keyed
	place int
	tuple *Tuple
	key   []byte
}

type interleaved struct {
	// waiting have not been read from yet.
	waiting []Keyed
	heads   Heap[*front]
}

// Interleave always takes the tuple with the lowest key. Ties go to the first input.
func Interleave(inputs []Keyed) Tuples {
	return &interleaved{waiting: inputs, heads: Heap[*front]{Before: func(a, b *front) bool {
		order := bytes.Compare(a.key, b.key)
		return order < 0 || order == 0 && a.place < b.place
	}}}
}

func (m *interleaved) Next() (*Tuple, error) {
	if len(m.heads.Items) > 0 {
		h := m.heads.Items[0]
		var err error
		switch h.tuple, h.key, err = h.input.NextKeyed(); {
		case err == nil:
			heap.Fix(&m.heads, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(&m.heads)
		default:
			return nil, err
		}
	}
	for place, input := range m.waiting {
		if t, key, err := input.NextKeyed(); err == nil {
			heap.Push(&m.heads, &front{input, place, t, key})
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	if m.waiting = nil; len(m.heads.Items) == 0 {
		return nil, io.EOF
	}
	return m.heads.Items[0].tuple, nil
}
