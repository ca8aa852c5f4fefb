package export

// Heap is for container/heap.
type Heap[T any] struct {
	Items  []T
	Before func(a, b T) bool
}

func (h *Heap[T]) Len() int           { return len(h.Items) }
func (h *Heap[T]) Less(i, j int) bool { return h.Before(h.Items[i], h.Items[j]) }
func (h *Heap[T]) Swap(i, j int)      { h.Items[i], h.Items[j] = h.Items[j], h.Items[i] }

// Push is called by heap.Push.
func (h *Heap[T]) Push(item any) { h.Items = append(h.Items, item.(T)) }

// Pop is called by heap.Pop.
func (h *Heap[T]) Pop() any {
	last := h.Items[len(h.Items)-1]
	clear(h.Items[len(h.Items)-1:])
	h.Items = h.Items[:len(h.Items)-1]
	return last
}
