package engine_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/winnow/winnow"
)

// BenchmarkCallers has several goroutines query one warm dataset, each as fast as it can.
func BenchmarkCallers(b *testing.B) {
	for _, w := range workloads {
		if w.name != "repeat_point" && w.name != "bloom_needle" {
			continue
		}
		for _, callers := range []int{1, 2, 16} {
			b.Run(fmt.Sprintf("%s/callers=%d", w.name, callers), func(b *testing.B) { timeCallers(b, w, callers) })
		}
	}
}

func timeCallers(b *testing.B, w workload, callers int) {
	v, dataset := newLiterals(b), open(b, winnow.NewEngine(winnow.EngineOptions{}), w.source)
	filters := make([]string, b.N)
	for i := range filters {
		filters[i] = w.where(v)
	}
	run(b, dataset, winnow.Query{Where: w.where(v)}, nil)
	times := make([]time.Duration, b.N)
	var next atomic.Int64
	var all sync.WaitGroup
	b.ResetTimer()
	for range callers {
		all.Go(func() {
			for i := next.Add(1) - 1; i < int64(b.N); i = next.Add(1) - 1 {
				start := time.Now()
				run(b, dataset, winnow.Query{Where: filters[i], Columns: w.columns}, nil)
				times[i] = time.Since(start)
			}
		})
	}
	all.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "queries/s")
	b.ReportMetric(quantile(times, 0.99).Seconds()*1e3, "p99-ms")
}
