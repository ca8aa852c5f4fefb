package javabin

import "strings"

// responseList is how the name "response" and the start of a document list are
// written. It is not UTF-8, so no text before it can look the same.
const responseList = "\xe0\x28response\x0c"

// ClearExact sets the numFoundExact of the response section to false, given the
// start of a reply. It changes nothing if that has no such flag.
func ClearExact(head string) string {
	at := strings.Index(head, responseList)
	if at < 0 {
		return head
	}
	d := decoder{data: head, pos: at + len(responseList), unclaimed: len(head)}
	if counts, _ := d.value().([]any); d.err != nil || len(counts) != 4 || counts[3] != true {
		return head
	}
	return head[:d.pos-1] + string(rune(tagFalse)) + head[d.pos:]
}
