// Package engine_test benchmarks the Go library on the files that
// bench/make_data.py writes. WINNOW_BENCH_DATA names their folder.
package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/winnow/winnow"
)

func dataPath(b *testing.B, name string) string {
	dir := os.Getenv("WINNOW_BENCH_DATA")
	if dir == "" {
		b.Skip("set WINNOW_BENCH_DATA to the folder that bench/make_data.py wrote")
	}
	return filepath.Join(dir, name)
}

// open leaves the condition cache off, since remembering a filter's rows would not measure a scan.
func open(b *testing.B, engine *winnow.Engine, name string, disable ...winnow.Stage) *winnow.Dataset {
	dataset, err := engine.Open(b.Context(), winnow.Options{Disable: append(disable, "condition-cache")}, dataPath(b, name))
	if err != nil {
		b.Fatal(err)
	}
	return dataset
}

// run reads a query's batches, or counts its rows if it selects no column.
func run(b *testing.B, dataset *winnow.Dataset, q winnow.Query, each func(arrow.RecordBatch)) winnow.Metrics {
	if q.Columns != nil && len(q.Columns) == 0 {
		_, metrics, err := dataset.Count(b.Context(), q)
		if err != nil {
			b.Fatal(err)
		}
		return metrics
	}
	s, err := dataset.Scan(b.Context(), q)
	if err != nil {
		b.Fatal(err)
	}
	for s.Next() {
		if each != nil {
			each(s.RecordBatch())
		}
	}
	if s.Err() != nil {
		b.Fatal(s.Err())
	}
	return s.Metrics()
}

// literals draws values that occur in the events.
type literals struct {
	*rand.Rand
	rows []event
}

type event struct {
	ts              time.Time
	eventID, userID int64
	tenant, url     string
}

var sampled []event

func newLiterals(b *testing.B) *literals {
	v := &literals{Rand: rand.New(rand.NewPCG(1, 2))}
	if sampled == nil {
		events := open(b, winnow.NewEngine(winnow.EngineOptions{}), "events.parquet")
		q := winnow.Query{Where: "size < 5", Columns: []string{"ts", "event_id", "user_id", "tenant", "url"}}
		run(b, events, q, func(batch arrow.RecordBatch) {
			for i := range int(batch.NumRows()) {
				sampled = append(sampled, event{
					batch.Column(0).(*array.Timestamp).Value(i).ToTime(arrow.Microsecond),
					batch.Column(1).(*array.Int64).Value(i), batch.Column(2).(*array.Int64).Value(i),
					strings.Clone(batch.Column(3).(*array.String).Value(i)), strings.Clone(batch.Column(4).(*array.String).Value(i)),
				})
			}
		})
	}
	v.rows = sampled
	return v
}

func (v *literals) event() event { return v.rows[v.IntN(len(v.rows))] }

func (v *literals) list(n int, literal func(event) string) string {
	members := make([]string, n)
	for i := range members {
		members[i] = literal(v.event())
	}
	return "(" + strings.Join(members, ", ") + ")"
}

func (v *literals) tenants(n int) string {
	return v.list(n, func(e event) string { return "'" + e.tenant + "'" })
}

func (v *literals) eventIDs(n int) string {
	return v.list(n, func(e event) string { return fmt.Sprint(e.eventID) })
}

func (v *literals) codePoint() string {
	return fmt.Sprintf("code = %d AND foo = 'foo %d' AND bar = 'bar %d'", v.IntN(50_000), v.IntN(5), v.IntN(5))
}

func (v *literals) oneSecond() string {
	const layout = "2006-01-02 15:04:05.999999"
	from := v.event().ts
	return fmt.Sprintf("ts >= '%s' AND ts < '%s'", from.Format(layout), from.Add(time.Second).Format(layout))
}

func sizeRange(width int) func(*literals) string {
	return func(v *literals) string {
		from := v.IntN(50_000 - width)
		return fmt.Sprintf("size >= %d AND size < %d", from, from+width)
	}
}
