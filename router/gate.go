package router

import (
	"sync/atomic"
)

// Gate counts what is under way against a limit that may change. Nothing waits
// at it. The zero Gate is empty.
type Gate struct{ used atomic.Int64 }

// Enter takes n unless that would pass the limit. A limit of 0 is none, and an
// empty gate takes any n.
func (g *Gate) Enter(n, limit int) bool {
	if used := g.used.Add(int64(n)); limit > 0 && used > int64(max(n, limit)) {
		g.Leave(n)
		return false
	}
	return true
}

// Used returns what is under way.
func (g *Gate) Used() int64 { return g.used.Load() }

// Leave gives back what Enter took.
func (g *Gate) Leave(n int) { g.used.Add(-int64(n)) }
