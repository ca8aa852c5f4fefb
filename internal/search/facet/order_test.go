package facet

import (
	"strings"
	"testing"

	"github.com/solrgate/solrgate/internal/cluster"
)

func TestTermsSortByTheirIndexedForm(t *testing.T) {
	sizes := &cluster.Enum{Ordinals: map[string]int{"small": 0, "medium": 1, "large": 2}}
	for field, ascending := range map[cluster.Field]string{
		{Class: "StrField"}:                   "10 9 Z a é \uff5e 😀",
		{Class: "LongPointField"}:             "-9223372036854775808 -10 -9 0 9 10 9223372036854775807",
		{Class: "TrieDoubleField"}:            "-Infinity -1.0E10 -0.0 0.0 1.0E-300 9.0 10.0 Infinity NaN",
		{Class: "EnumFieldType", Enum: sizes}: "small medium large",
		{Class: "DatePointField"}: `-0044-03-15T12:00:00Z -0001-01-01T00:00:00Z 2024-02-29T00:00:00Z 2024-02-29T00:00:00.001Z
			2024-03-01T00:00:00Z +12345-01-01T00:00:00Z`,
	} {
		var previous Term
		for i, text := range strings.Fields(ascending) {
			rank, err := rankerOf(field)(text)
			term := Term{rank, text}
			if err != nil || i > 0 && previous.compare(term) >= 0 {
				t.Errorf("%s: %v is not after %v: %v", field.Class, term, previous, err)
			}
			previous = term
		}
		if _, err := rankerOf(field)("T"); (err == nil) != (field.Class == "StrField") {
			t.Errorf("%s: a term of another type gave %v", field.Class, err)
		}
	}
	if rankerOf(cluster.Field{Class: "EnumFieldType"}) != nil {
		t.Error("an enum whose labels are unknown has an order")
	}
}
