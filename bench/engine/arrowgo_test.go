package engine_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkArrowGoOpen is the yardstick for repeat_point.
func BenchmarkArrowGoOpen(b *testing.B) {
	for b.Loop() {
		reader, err := file.OpenParquetFile(dataPath(b, "codes.parquet"), false)
		check(b, err)
		check(b, reader.Close())
	}
}

// BenchmarkArrowGoFullScan is the yardstick for BenchmarkFullScan.
func BenchmarkArrowGoFullScan(b *testing.B) {
	for _, parallel := range []bool{false, true} {
		b.Run(fmt.Sprint("parallel=", parallel), func(b *testing.B) {
			for b.Loop() {
				reader, err := file.OpenParquetFile(dataPath(b, events), false)
				check(b, err)
				arrowReader, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{Parallel: parallel, BatchSize: 1 << 16}, memory.DefaultAllocator)
				check(b, err)
				batches, err := arrowReader.GetRecordReader(b.Context(), nil, nil)
				check(b, err)
				var rows int64
				for batches.Next() {
					rows += batches.RecordBatch().NumRows()
				}
				if rows != reader.NumRows() {
					b.Fatalf("read %d of %d rows: %v", rows, reader.NumRows(), batches.Err())
				}
				batches.Release()
				check(b, reader.Close())
			}
		})
	}
}
