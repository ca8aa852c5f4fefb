// Package cache remembers things between requests, and proves that they are
// still fresh. Nothing here expires: a stateless gateway does not see every
// write, so only a probe of the index can say that an entry still holds.
//
// [Versions] probes each core for its [Stamp], and names that with a [Mark]. A request
// keeps what a replica answers under that replica's mark, takes entries through its
// [Proof], and may answer once the proof holds.
//
// Entries are found by [Key]. [Recent] and [Shelf] hold plain values, and [Store]
// holds a value for each replica.
package cache
