package dedup

import (
	"slices"
	"strconv"
	"testing"
)

// written returns copies whose ids are their versions in milliseconds.
func written(milliseconds ...int64) (copies []Copy) {
	for _, at := range milliseconds {
		copies = append(copies, Copy{ID: strconv.FormatInt(at, 10), Version: at << 20})
	}
	return copies
}

func TestAWatermarkFindsADocumentThatBecameVisibleLate(t *testing.T) {
	first, unread := watermark{}.advance(written(9000, 8000, 1000), false)
	if !slices.Equal(unread, []string{"1000", "8000", "9000"}) || first.floor != 7000<<20 {
		t.Fatalf("unread %v, floor %d", unread, first.floor>>20)
	}
	second, unread := first.advance(written(9500, 9000, 8500, 8000), false)
	if !slices.Equal(unread, []string{"8500", "9500"}) {
		t.Errorf("unread %v", unread)
	}
	if third, _ := second.advance(nil, false); third.floor != second.floor {
		t.Error("deletes moved the floor")
	}

	var burst []Copy
	for n := range int64(2 * lookBackDocuments) {
		burst = append(burst, Copy{Version: 11000<<20 - n})
	}
	if after, _ := second.advance(burst, false); len(after.recent) != lookBackDocuments {
		t.Errorf("it remembers %d versions of a burst", len(after.recent))
	}
}
