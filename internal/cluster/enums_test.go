package cluster

import (
	"maps"
	"testing"
)

func TestAnEnumIsReadByName(t *testing.T) {
	const file = `<?xml version="1.0"?><enumsConfig>
		<enum name="size"><value>small</value></enum>
		<enum name="risk"><value>Not Available</value><!-- later --><value>R&amp;D</value></enum></enumsConfig>`
	if got := parseEnum(file, "risk"); got == nil || !maps.Equal(got.Ordinals, map[string]int{"Not Available": 0, "R&D": 1}) {
		t.Errorf("got %v", got)
	}
	if parseEnum(file, "other") != nil || parseEnum("", "size") != nil {
		t.Error("an enum came from nowhere")
	}
}
