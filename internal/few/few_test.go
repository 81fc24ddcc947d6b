package few

import (
	"maps"
	"testing"

	"pgregory.net/rapid"
)

func TestMapAgreesWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got Map[int, int]
		want := map[int]int{}
		for value, key := range rapid.SliceOfN(rapid.IntRange(-1, 3*inline), 0, 100).Draw(t, "keys") {
			if got.Get(key) != want[key] {
				t.Fatalf("Get(%d) = %d, want %d", key, got.Get(key), want[key])
			}
			got.Set(key, value)
			if want[key] = value; key < 0 {
				got.Clear()
				clear(want)
			}
			if all := maps.Collect(got.All); got.Len() != len(want) || !maps.Equal(all, want) {
				t.Fatalf("%d keys: %v, want %v", got.Len(), all, want)
			}
		}
	})
}
