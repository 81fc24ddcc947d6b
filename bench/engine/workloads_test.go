package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/winnow/winnow"
)

var few = []string{"ts", "user_id", "latency_ms"}

const events, eventsV2 = "events.parquet", "events_v2.parquet"

func oneTenant(v *literals) string { return "tenant IN " + v.tenants(1) }

type workload struct {
	name, source string
	where        func(*literals) string
	columns      []string
}

// workloads mirror bench/workloads.py, so that the engine can be profiled without Python.
var workloads = slices.Concat(byPyarrow, rewrittenBy("duckdb"), rewrittenBy("polars"), tpch)

var byPyarrow = []workload{
	{"repeat_point", "codes.parquet", (*literals).codePoint, nil},
	{"dict_eq", events, oneTenant, few},
	{"dict_in", events, func(v *literals) string { return "tenant IN " + v.tenants(5) }, few},
	{"dict_not_in", events, func(*literals) string { return "status NOT IN ('ok', 'cached', 'redirect', 'error')" }, few},
	{"dict_like", events, func(v *literals) string { return "tenant LIKE '%" + v.event().tenant[6:] + "%'" }, few},
	{"time_range", events, (*literals).oneSecond, nil},
	{"bloom_needle", events, func(v *literals) string { return "event_id IN " + v.eventIDs(1) }, nil},
	{"v2_time_range", eventsV2, (*literals).oneSecond, nil},
	{"small_files", "small_files", oneTenant, few},
	{"user_lookup", events, func(v *literals) string { return fmt.Sprint("user_id = ", v.event().userID) }, nil},
	{"in_1000", events, func(v *literals) string { return "event_id IN " + v.eventIDs(1000) }, few},
	{"two_filters", events, func(v *literals) string { return fmt.Sprintf("latency_ms > 200 AND country = 'B%c'", 'A'+v.IntN(10)) }, few},
	{"substring", events, func(v *literals) string { url := v.event().url; return "url LIKE '%" + url[len(url)-7:] + "%'" }, few},
	{"range_0.1pct", events, sizeRange(50), nil},
	{"range_10pct", events, sizeRange(5000), few},
	{"v2_null_count", eventsV2, func(v *literals) string { return fmt.Sprintf("note IS NULL AND country = 'A%c'", 'A'+v.IntN(5)) }, []string{}},
	{"v2_range_1pct", eventsV2, sizeRange(500), few},
	{"full_scan", events, func(*literals) string { return "" }, nil},
}

func rewrittenBy(writer string) (rewritten []workload) {
	for _, w := range byPyarrow {
		if w.source == events {
			rewritten = append(rewritten, workload{writer + "." + w.name, "events_" + writer + ".parquet", w.where, w.columns})
		}
	}
	return rewritten
}

const lineitem = "lineitem.parquet"

func always(where string) func(*literals) string { return func(*literals) string { return where } }

var tpch = []workload{
	{"tpch.q6", lineitem, always(`l_shipdate >= '1994-01-01' AND l_shipdate < '1995-01-01'
		AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24`), []string{"l_extendedprice", "l_discount"}},
	{"tpch.q12", lineitem, always(`l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
		AND l_receiptdate >= '1994-01-01' AND l_receiptdate < '1995-01-01'`), []string{"l_orderkey", "l_shipmode"}},
	{"tpch.q14", lineitem, always("l_shipdate >= '1995-09-01' AND l_shipdate < '1995-10-01'"), []string{"l_partkey", "l_extendedprice", "l_discount"}},
	{"tpch.q19", lineitem, always(`l_shipmode IN ('AIR', 'AIR REG') AND l_shipinstruct = 'DELIVER IN PERSON'
		AND (l_quantity BETWEEN 1 AND 11 OR l_quantity BETWEEN 10 AND 20 OR l_quantity BETWEEN 20 AND 30)`),
		[]string{"l_partkey", "l_quantity", "l_extendedprice", "l_discount"}},
	{"tpch.order_key", lineitem, func(v *literals) string { return fmt.Sprint("l_orderkey = ", 32*v.IntN(500_000)+1) }, nil},
}

func BenchmarkWarm(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			v, dataset := newLiterals(b), open(b, winnow.NewEngine(winnow.EngineOptions{}), w.source)
			run(b, dataset, winnow.Query{Where: w.where(v), Columns: w.columns}, nil)
			for b.Loop() {
				run(b, dataset, winnow.Query{Where: w.where(v), Columns: w.columns}, nil)
			}
		})
	}
}

// BenchmarkFirst opens the source each time, with an empty cache.
func BenchmarkFirst(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			v := newLiterals(b)
			for b.Loop() {
				run(b, open(b, winnow.NewEngine(winnow.EngineOptions{}), w.source), winnow.Query{Where: w.where(v), Columns: w.columns}, nil)
			}
		})
	}
}

func BenchmarkFullScan(b *testing.B) {
	for _, threads := range []int{1, 2} {
		b.Run(fmt.Sprint("threads=", threads), func(b *testing.B) {
			for b.Loop() {
				run(b, open(b, winnow.NewEngine(winnow.EngineOptions{Threads: threads}), events), winnow.Query{}, nil)
			}
		})
	}
}

// BenchmarkThreads runs each first query of the scan family on one thread and on two, in turn.
func BenchmarkThreads(b *testing.B) {
	scans := byPyarrow[slices.IndexFunc(byPyarrow, func(w workload) bool { return w.name == "user_lookup" }):]
	for _, w := range scans {
		b.Run(w.name, func(b *testing.B) {
			v := newLiterals(b)
			var speedups []float64
			for b.Loop() {
				query := winnow.Query{Where: w.where(v), Columns: w.columns}
				seconds := func(threads int) float64 {
					began := time.Now()
					run(b, open(b, winnow.NewEngine(winnow.EngineOptions{Threads: threads}), w.source), query, nil)
					return time.Since(began).Seconds()
				}
				speedups = append(speedups, seconds(1)/seconds(2))
			}
			slices.Sort(speedups)
			b.ReportMetric(speedups[len(speedups)/2], "speedup")
		})
	}
}
