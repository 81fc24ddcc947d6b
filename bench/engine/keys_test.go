package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/filter"
)

// BenchmarkKeys looks up the keys of rows drawn at random, and returns the key
// columns. As the list grows, that should never take over 1.5 times as long as
// scanning those columns whole plus building the key set, which is "ratio".
// Building is timed as the same lookup in the file's first row alone.
func BenchmarkKeys(b *testing.B) {
	const most = 1_000_000
	for _, names := range []string{"event_id", "user_id", "url", "tenant,user_id", "user_id,size", "country,status,ts"} {
		b.Run(names, func(b *testing.B) {
			columns := strings.Split(names, ",")
			drawn := drawKeys(b, columns, most)
			for keys := 1; keys <= most; keys *= 10 {
				b.Run(fmt.Sprint("keys=", keys), func(b *testing.B) {
					batch := drawn.NewSlice(0, int64(keys))
					lookup := winnow.Query{Where: "(" + names + ") IN ?", Params: []any{batch}, Columns: columns}
					build := lookup
					build.Where += " AND _row = 0"
					compareKeys(b, [...]winnow.Query{lookup, {Columns: columns}, build})
				})
			}
		})
	}
}

// compareKeys reports the least time of the lookup, the scan and the building, each with an empty cache.
func compareKeys(b *testing.B, queries [3]winnow.Query) {
	var least [3]float64
	for b.Loop() {
		for i, q := range queries {
			began := time.Now()
			run(b, open(b, winnow.NewEngine(winnow.EngineOptions{}), events), q, nil)
			if took := 1000 * time.Since(began).Seconds(); least[i] == 0 || took < least[i] {
				least[i] = took
			}
		}
	}
	for i, unit := range []string{"lookup-ms", "scan-ms", "build-ms"} {
		b.ReportMetric(least[i], unit)
	}
	b.ReportMetric(least[0]/(least[1]+least[2]), "ratio")
	b.ReportMetric(0, "ns/op")
}

// drawKeys returns some columns of the first row, and then of others at random.
func drawKeys(b *testing.B, columns []string, count int) arrow.RecordBatch {
	dataset := open(b, winnow.NewEngine(winnow.EngineOptions{}), events)
	total := run(b, dataset, winnow.Query{Columns: []string{}}, nil).RowsReturned
	random, rows := rand.New(rand.NewPCG(1, 2)), map[int64]bool{0: true}
	list := []int64{0}
	for len(list) < count {
		if row := random.Int64N(total); !rows[row] {
			rows[row], list = true, append(list, row)
		}
	}
	type place struct {
		batch arrow.RecordBatch
		row   int
	}
	var places []place
	run(b, dataset, winnow.Query{Filter: filter.Col("_row").In(list), Columns: columns}, func(batch arrow.RecordBatch) {
		batch.Retain()
		for row := range int(batch.NumRows()) {
			places = append(places, place{batch, row})
		}
	})
	others := places[1:]
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	builder := array.NewRecordBuilder(memory.DefaultAllocator, places[0].batch.Schema())
	for _, p := range places {
		for i, column := range p.batch.Columns() {
			if err := builder.Field(i).AppendValueFromString(column.ValueStr(p.row)); err != nil {
				b.Fatal(err)
			}
		}
	}
	return builder.NewRecordBatch()
}
