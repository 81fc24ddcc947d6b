package engine_test

import (
	"fmt"
	"testing"

	"github.com/winnow/winnow"
)

// BenchmarkScale scans a tenth of a file and then all of it under a memory
// limit. The time should grow no faster than the rows.
func BenchmarkScale(b *testing.B) {
	for _, rows := range []int64{1_600_000, 16_000_000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			for b.Loop() {
				engine := winnow.NewEngine(winnow.EngineOptions{MemoryLimit: 64 << 20, Cache: winnow.NewCache(0)})
				run(b, open(b, engine, events), winnow.Query{Where: fmt.Sprint("_row < ", rows)}, nil)
			}
		})
	}
}

// BenchmarkKeys counts the rows of a list of keys, which should show no cliff as the list grows.
func BenchmarkKeys(b *testing.B) {
	for keys := 1; keys <= 1_000_000; keys *= 100 {
		b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
			v := newLiterals(b)
			list := []int64{v.event().eventID}
			for len(list) < keys {
				list = append(list, v.Int64N(1<<62))
			}
			for b.Loop() {
				dataset := open(b, winnow.NewEngine(winnow.EngineOptions{}), events)
				run(b, dataset, winnow.Query{Where: "event_id IN ?", Params: []any{list}, Columns: []string{}}, nil)
			}
		})
	}
}
