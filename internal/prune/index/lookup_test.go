package index_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/prune/index"
)

// The large file has trees of several branches, common keys among rare ones, and groups that cut across chunks.
const largeRows = 330_000

func key(row int) any {
	switch scatter(row, 40) {
	case 0:
		return nil
	case 1:
		return 5_000_000
	case 2:
		return math.MinInt64 + row%2*math.MaxInt64
	}
	return scatter(row+1<<30, 10_000_000)
}

func score(row int) any {
	if special := []any{math.NaN(), math.Inf(1), math.Copysign(0, -1), 0.0, nil}; row%1000 < len(special) {
		return special[row%1000]
	}
	return float64(scatter(row, 3000)-1000) / 8
}

func url(row int) any {
	if row/1000%50 == 7 {
		return nil
	}
	return fmt.Sprintf("/%s/%d", [...]string{"api", "Blog", "cart"}[row%3], scatter(row, 1_000_000))
}

func largeQueries() []query {
	number := func(where string, passes func(int) bool) query {
		return query{where, func(row int) bool { return is(key(row), passes) }}
	}
	float := func(where string, passes func(float64) bool) query {
		return query{where, func(row int) bool { return is(score(row), passes) }}
	}
	urls := make([]any, largeRows)
	for row := range urls {
		urls[row] = url(row)
	}
	text := func(where string, passes func(string) bool) query {
		return query{where, func(row int) bool { return is(urls[row], passes) }}
	}
	some, listed := key(12345).(int), map[int]bool{}
	var list []string
	for row := 0; row < largeRows; row += 100 {
		if k, ok := key(row).(int); ok {
			listed[k], list = true, append(list, fmt.Sprint(k))
		}
	}
	pattern := regexp.MustCompile(`cart/1\d*777$`)
	queries := []query{
		number(fmt.Sprint("key = ", some), func(k int) bool { return k == some }),
		number(fmt.Sprint("key != ", some), func(k int) bool { return k != some }),
		number("key = 5000000", func(k int) bool { return k == 5_000_000 }),
		number("key IN ("+strings.Join(list, ",")+")", func(k int) bool { return listed[k] }),
		number("key NOT IN ("+strings.Join(list, ",")+")", func(k int) bool { return !listed[k] }),
		number("key < 2000000 OR key BETWEEN 4000000 AND 7000000", func(k int) bool { return k < 2e6 || 4e6 <= k && k <= 7e6 }),
		{"key IS NULL", func(row int) bool { return key(row) == nil }},
		{"key IS NULL OR key > 6000000", func(row int) bool { return !is(key(row), func(k int) bool { return k <= 6e6 }) }},
		{"key IS DISTINCT FROM 5000000", func(row int) bool { return key(row) != 5_000_000 }},
		float("score = 0", func(x float64) bool { return x == 0 }),
		float("score > 100.5", func(x float64) bool { return x > 100.5 || math.IsNaN(x) }),
		float("NOT score >= -3", func(x float64) bool { return x < -3 }),
		text("url LIKE '/api/12%'", func(s string) bool { return strings.HasPrefix(s, "/api/12") }),
		text("url > '/Blog/5'", func(s string) bool { return s > "/Blog/5" }),
		text("url LIKE '%4242%'", func(s string) bool { return strings.Contains(s, "4242") }),
		text("url NOT LIKE '%42%'", func(s string) bool { return !strings.Contains(s, "42") }),
		text("url LIKE '%blog/99%'", func(string) bool { return false }),
		text("url ILIKE '%bLOg/99%'", func(s string) bool { return strings.Contains(s, "Blog/99") }),
		text("contains(url, '12345') OR contains(url, '54321')", func(s string) bool { return strings.Contains(s, "12345") || strings.Contains(s, "54321") }),
		text(`regexp_matches(url, 'cart/1\d*777$')`, pattern.MatchString),
	}
	for _, r := range [][2]int{{0, 10}, {3, 50_000}, {1e6, 14e5}, {123_456, 3_456_789}, {4_999_999, 8e6}, {-5, 9_900_000}, {7e5, 2e7}} {
		queries = append(queries, number(fmt.Sprintf("key BETWEEN %d AND %d", r[0], r[1]), func(k int) bool { return r[0] <= k && k <= r[1] }))
	}
	wide, high, needle := queries[5], queries[10], queries[14]
	return append(queries,
		query{"(" + wide.where + ") AND score > 100.5 OR " + needle.where, func(row int) bool { return wide.passes(row) && high.passes(row) || needle.passes(row) }},
		query{"(score > 100.5 OR _row < 70000) AND " + needle.where, func(row int) bool { return (high.passes(row) || row < 70_000) && needle.passes(row) }})
}

func TestLargeFile(t *testing.T) {
	t.Parallel()
	data := parquetFile([]int{100_000, 0, 7, 150_000, 79_993}, column{"key", int64Type, key}, column{"score", doubleType, score}, column{"url", textType, url})
	path := write(t, filepath.Join(t.TempDir(), "large.parquet"), data)
	build(t, open(t, path, always), []string{"key", "score", "url"}, "url")
	segment := must(os.ReadFile(segmentOf(t, path)))
	queries := largeQueries()

	t.Run("rows", func(t *testing.T) {
		// Under that scale, patterns go by trigrams or else by scanning.
		forced, scaled := open(t, path, always), open(t, path, winnow.Options{IndexPolicy: "scale", SkipRangeIndexScale: new(1.0)})
		for i, q := range queries {
			if r := q.check(t, forced, largeRows); r.warnings != nil || i < 14 && r.PagesRead > 0 {
				t.Errorf("%.100s read %d pages, with the warnings %q", q.where, r.PagesRead, r.warnings)
			}
			if strings.Contains(q.where, "url") {
				q.check(t, scaled, largeRows)
			}
		}
	})
	t.Run("a lookup reads a few blocks, and then a page of each column", func(t *testing.T) {
		r := queries[0].check(t, open(t, path, winnow.Options{}), largeRows, "score", "url")
		if n := int64(len(r.rows)); r.BytesRead > 50_000*(n+1) || r.ReadRequests > 8+6*n || r.PagesRead != 2*n || r.RowGroupsPrunedIndex == 0 {
			t.Errorf("with a segment of %d bytes:\n%v", len(segment), r.Metrics)
		}
	})
	t.Run("a wide range reads slices, and not its rows", func(t *testing.T) {
		const slices, edges = 5 * largeRows / 8, 2 * 3 * largeRows / 32
		if r := must(scan(t, open(t, path, always), "key BETWEEN 123456 AND 4900000")); r.BytesRead > 2*slices+edges {
			t.Errorf("read %d bytes for %d rows", r.BytesRead, len(r.rows))
		}
	})
	t.Run("auto weighs the rows in play", func(t *testing.T) {
		// On more threads, the group of 7 rows may choose before a larger one has paid for the lookup.
		engine := winnow.NewEngine(winnow.EngineOptions{Threads: 1})
		d := must(engine.Open(t.Context(), winnow.Options{Disable: []winnow.Stage{"condition-cache"}}, path))
		checkStrategy(t, d, queries[0].where, "index")
		checkStrategy(t, d, "url LIKE '%42424%'", "index")
		checkStrategy(t, d, "url BETWEEN '/Blog/5' AND '/api/5' AND "+queries[0].where+" AND url LIKE '%_%'", "scan", "index", "scan")
	})
	t.Run("a memory limit changes no byte", func(t *testing.T) {
		engine := winnow.NewEngine(winnow.EngineOptions{MemoryLimit: 2 << 20})
		d := must(engine.Open(t.Context(), winnow.Options{}, path))
		check(t, os.Remove(segmentOf(t, path)))
		if files := build(t, d, []string{"key", "score", "url"}, "url"); !bytes.Equal(must(os.ReadFile(files[0].Sidecar)), segment) {
			t.Error("the segments differ")
		}
	})
}

func TestScaleFlipsAtEachThreshold(t *testing.T) {
	// Each of the 200 values is in each row group, so that no metadata settles a filter.
	const rows, distinct = 1010, 200
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), parquetFile([]int{500, 510},
		column{"n", int64Type, func(row int) any { return row % distinct * 10 }},
		column{"s", textType, func(row int) any { return fmt.Sprintf("v%03d", row%distinct) }}))
	build(t, open(t, path, always), []string{"n", "s"})
	with := func(ranges, predicates *float64) *winnow.Dataset {
		return open(t, path, winnow.Options{IndexPolicy: "scale", SkipRangeIndexScale: ranges, SkipPredicateIndexScale: predicates})
	}
	for _, other := range []float64{0, 1} {
		// The ceilings of 80.8, 10.1 and 101.
		for scale, most := range map[*float64]int{nil: 81, new(0.01): 11, new(0.1): 101} {
			d := with(scale, &other)
			for values, want := range map[int]string{most: "index", most + 1: "scan"} {
				checkStrategy(t, d, fmt.Sprint("n BETWEEN 10 AND ", 10*values), want)
				checkStrategy(t, d, fmt.Sprintf("s < 'v%03d'", values), want)
			}
		}
		// 199.07 rounds up to the column's 200 values, and 198.97 does not.
		checkStrategy(t, with(&other, new(0.1971)), "s LIKE '%7%'", "index")
		checkStrategy(t, with(&other, new(0.1970)), "s LIKE '%7%'", "scan")
		checkStrategy(t, with(&other, nil), "s LIKE '%7%'", "scan")
	}
	checkStrategy(t, with(new(0.0), new(0.0)), "n IN (10, 30) AND s != 'v003'", "index", "index")
	checkStrategy(t, with(nil, nil), "n = 10 OR s LIKE '%7%'", "mixed")
	checkStrategy(t, open(t, path, winnow.Options{IndexPolicy: "never"}), "n = 10", "scan")
	checkStrategy(t, open(t, path, winnow.Options{IndexPolicy: "always", Disable: []winnow.Stage{"index"}}), "n = 10", "scan")
	if reason := explain(t, with(nil, nil), "n >= 1000")[0].Reason; !strings.Contains(reason, "100 distinct values, above the 81") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestTrigramsFoldAsILikeDoes(t *testing.T) {
	for r := rune(utf8.RuneSelf); r <= unicode.MaxRune; r++ {
		if lower := unicode.ToLower(r); lower < utf8.RuneSelf && string(index.FoldedForm([]byte(string(r)))) != string(lower) {
			t.Errorf("%U has the lower case %q, and trigrams would miss it", r, lower)
		}
	}
	values := []string{"\u212aelv\u0130n", "KELVIN", "ÉCOLE", "école", "", "ab"}
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), parquetFile([]int{len(values)}, column{"s", textType, func(row int) any { return values[row] }}))
	d := open(t, path, always)
	build(t, d, nil, "s")
	for where, rows := range map[string]string{
		"s ILIKE '%kelvin%'": "01", "s LIKE '%v\u0130n%'": "0", "s ILIKE '%école%'": "23", "s LIKE '%éco%'": "3", "s IN ('KELVIN', 'école')": "13", "s LIKE 'ÉC%'": "2",
	} {
		query{where, func(row int) bool { return strings.Contains(rows, fmt.Sprint(row)) }}.check(t, d, len(values))
		checkStrategy(t, d, where, "index")
	}
	checkStrategy(t, d, "s LIKE '%ab%'", "scan")
}
