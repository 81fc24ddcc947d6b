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
