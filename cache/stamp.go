package cache

// Stamp is the state of one core's index. Equal stamps of one replica mean the
// same documents under the same config; those of two replicas mean nothing to
// each other. The zero Stamp is a state that could not be confirmed.
type Stamp struct {
	// A core made again repeats its versions, and a reload need not move them.
	started string
	version int64
	// Documents counts nested ones too.
	Documents int64
	mark      Mark
}

// Known reports whether the stamp says anything.
func (s Stamp) Known() bool { return s != Stamp{} }

// SameCore reports whether two stamps of a replica have no reload, restart or
// re-creation between them.
func (s Stamp) SameCore(other Stamp) bool { return s.started == other.started }

// Mark is a short name for one stamp of one replica, unique in the process. The
// zero Mark is that of no stamp, and nothing is kept under it.
type Mark struct{ core, turn uint32 }

// Known reports whether the mark says anything.
func (m Mark) Known() bool { return m != Mark{} }
