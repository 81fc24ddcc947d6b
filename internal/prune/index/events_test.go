package index_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// Events have a column for each design of section. Their values depend on their id
// alone, and must never change, since the files in testdata/v2 hold them.

const (
	commonHash  = 0x1234_5678_9abc_def0
	commonToken = "7f3a9c0de1b2456789abcdef01234567"
)

// noise stands for 64 random bits.
func noise(id, salt int) int {
	x := uint64(id+1)*0x9e3779b97f4a7c15 + uint64(salt)*0xd1342543de82ef95
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return int(x ^ x>>31)
}

// hash is random enough to be cut. Some differ from the common one, or from another, only in the bits that a cut drops.
func hash(id int) any {
	switch id % 200 {
	case 0:
		return nil
	case 1:
		return commonHash + id/200%7 - 3
	case 2:
		return noise(id+1, 0) ^ 1
	case 4:
		return [...]int{math.MinInt64, math.MaxInt64, 0, -1}[id/200%4]
	}
	if id%16 == 5 {
		return commonHash
	}
	return noise(id, 0)
}

// ratio has any bits, and so some NaNs.
func ratio(id int) any {
	if special := []any{nil, 0.0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), 5e-324}; id%500 < len(special) {
		return special[id%500]
	}
	return math.Float64frombits(uint64(noise(id, 1)))
}

func randomToken(id int) string {
	return fmt.Sprintf("%016x%016x", uint64(noise(id, 2)), uint64(noise(id, 3)))
}

// token is to text what hash is to numbers. It also has every prefix of the common one, which may be shorter than the cut.
func token(id int) any {
	switch id % 400 {
	case 0:
		return nil
	case 1:
		return commonToken[:id/400%len(commonToken)]
	case 2:
		return commonToken[:30] + randomToken(id)[:id/400%4]
	case 3:
		return randomToken(id + 1)[:31] + "z"
	}
	if id%16 == 5 {
		return commonToken
	}
	return randomToken(id)
}

// level is exact, and has nulls in runs.
func level(id int) any {
	if id/100%9 == 4 {
		return nil
	}
	return scatter(id, 700)
}

// line is long enough for its trigrams to point at runs of rows.
func line(id int) any {
	if id%31 == 0 {
		return nil
	}
	return fmt.Sprintf("%s job-%d %s", [...]string{"Started", "stopped", "FAILED"}[id%3], scatter(id, 100_000), []string{"", "Kaboom"}[1-min(id%1499, 1)])
}

// listOf gives some rows no list, an empty one, a null element or an element twice.
func listOf(id int, element func(int) any) any {
	switch {
	case id%21 == 0:
		return nil
	case id%21 == 1:
		return []any{}
	case id%210 == 2:
		return []any{element(id), nil, element(id)}
	case id%7 == 3:
		return []any{element(id), element(id + 1<<20), element(id + 1<<21)}
	}
	return []any{element(id)}
}

// hashes has no common element, which would leave its index room enough to stay exact.
func hashes(id int) any { return listOf(id, func(n int) any { return noise(n, 4) }) }

func tags(id int) any {
	return listOf(id, func(n int) any { return fmt.Sprint("tag", scatter(n, 1+n%2*3000)) })
}

var eventIndexes = winnow.IndexOptions{
	Columns:     []string{"hash", "ratio", "token", "level", "hashes", "tags", "level % 7"},
	TextColumns: []string{"line"},
}

// events is a file: so many events from some id on.
type events struct{ first, rows int }

func (e events) bytes() []byte {
	var columns []column
	for _, c := range []column{
		{"id", int64Type, func(id int) any { return id }}, {"hash", int64Type, hash}, {"ratio", doubleType, ratio}, {"token", textType, token},
		{"level", int64Type, level}, {"line", textType, line}, {"hashes[]", int64Type, hashes}, {"tags[]", textType, tags},
	} {
		columns = append(columns, column{c.name, c.kind, func(row int) any { return c.value(e.first + row) }})
	}
	file := describeFile([]int{e.rows / 3, e.rows - e.rows/3}, columns...)
	file.Fields[3].Layout = tf.Layout{PageRows: 500, Encoding: tf.DeltaLengthByteArray, Codec: tf.Zstd} // no larger than its keys
	return file.Bytes()
}

// comparisons returns the queries that compare a column with each of some keys.
func comparisons[T any](name string, value func(id int) any, compare func(a, b T) int, spell func(T) string, keys ...T) (all []query) {
	var list []string
	for _, key := range keys {
		list = append(list, spell(key))
		for op, orders := range map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}} {
			all = append(all, query{name + " " + op + " " + spell(key), func(id int) bool {
				return is(value(id), func(v T) bool { return slices.Contains(orders, compare(v, key)) })
			}})
		}
	}
	listed := func(v T) bool { return slices.ContainsFunc(keys, func(key T) bool { return compare(v, key) == 0 }) }
	return append(all,
		query{name + " IN (" + strings.Join(list, ", ") + ")", func(id int) bool { return is(value(id), listed) }},
		query{name + " NOT IN (" + strings.Join(list, ", ") + ")", func(id int) bool { return value(id) != nil && !is(value(id), listed) }},
		query{name + " IS DISTINCT FROM " + list[0], func(id int) bool { return !is(value(id), func(v T) bool { return compare(v, keys[0]) == 0 }) }},
		query{name + " IS NULL", func(id int) bool { return value(id) == nil }},
		query{name + " IS NOT NULL", func(id int) bool { return value(id) != nil }})
}

func hashQueries() []query {
	twin := hash(1003).(int)
	all := comparisons("hash", hash, cmp.Compare[int], func(n int) string { return fmt.Sprint(n) },
		commonHash, commonHash+1, commonHash+9, twin, twin^1, twin^2, 0, math.MaxInt64, math.MinInt64+1)
	for _, r := range [][2]int{{commonHash - 2, commonHash - 1}, {commonHash + 1, commonHash + 1<<40}, {-1 << 62, 1 << 61}, {-1, 0}} {
		within := func(n int) bool { return r[0] <= n && n <= r[1] }
		all = append(all,
			query{fmt.Sprintf("hash BETWEEN %d AND %d", r[0], r[1]), func(id int) bool { return is(hash(id), within) }},
			query{fmt.Sprintf("hash NOT BETWEEN %d AND %d OR hash IS NULL", r[0], r[1]), func(id int) bool { return !is(hash(id), within) }})
	}
	nanLast := func(a, b float64) int { return cmp.Compare(-b, -a) }
	some := ratio(1010).(float64)
	return append(all, comparisons("ratio", ratio, nanLast, func(x float64) string { return fmt.Sprintf("%.17e", x) }, 0, some, math.Nextafter(some, 0))...)
}

func tokenQueries() []query {
	twin := token(1204).(string)
	all := comparisons("token", token, strings.Compare, func(s string) string { return "'" + s + "'" },
		commonToken, commonToken[:30], commonToken+"0", commonToken[:3], "", twin, twin[:31]+"z", twin[:31]+"y")
	text := func(where string, passes func(string) bool) {
		all = append(all, query{where, func(id int) bool { return is(token(id), passes) }})
	}
	for length := 1; length <= len(commonToken); length++ { // one of these is the cut
		prefix := commonToken[:length]
		text("token = '"+prefix+"'", func(s string) bool { return s == prefix })
		text("token > '"+prefix+"'", func(s string) bool { return s > prefix })
		text("token LIKE '"+prefix+"%'", func(s string) bool { return strings.HasPrefix(s, prefix) })
		text("token NOT LIKE '"+prefix+"%'", func(s string) bool { return !strings.HasPrefix(s, prefix) })
	}
	text("token LIKE '%z'", func(s string) bool { return strings.HasSuffix(s, "z") })
	text("token NOT LIKE '7f%567'", func(s string) bool { return !strings.HasPrefix(s, "7f") || !strings.HasSuffix(s, "567") })
	return all
}

// sampleQueries has a few for each section, all of which an index serves.
func sampleQueries() []query {
	holds := func(list func(int) any, element any) func(int) bool {
		return func(id int) bool { return is(list(id), func(l []any) bool { return slices.Contains(l, element) }) }
	}
	has := func(needle string) func(int) bool {
		return func(id int) bool { return is(line(id), func(s string) bool { return strings.Contains(s, needle) }) }
	}
	rareHash := hashes(1005).([]any)[0]
	rareTag, job := tags(1005).([]any)[0], fmt.Sprint("job-", scatter(1234, 100_000))
	return []query{
		{fmt.Sprint("hash = ", hash(1003)), func(id int) bool { return hash(id) == hash(1003) }},
		{fmt.Sprint("hash = ", commonHash), func(id int) bool { return hash(id) == commonHash }},
		{"hash > 0 OR hash IS NULL", func(id int) bool { return !is(hash(id), func(n int) bool { return n <= 0 }) }},
		{"ratio = 0", func(id int) bool { return ratio(id) == 0.0 }},
		{fmt.Sprintf("token = '%s'", token(1204)), func(id int) bool { return token(id) == token(1204) }},
		{"token LIKE '7f3a%'", func(id int) bool { return is(token(id), func(s string) bool { return strings.HasPrefix(s, "7f3a") }) }},
		{"level = 42", func(id int) bool { return level(id) == 42 }},
		{"level IS NULL", func(id int) bool { return level(id) == nil }},
		{"level BETWEEN 100 AND 555", func(id int) bool { return is(level(id), func(n int) bool { return 100 <= n && n <= 555 }) }},
		{"level % 7 = 3", func(id int) bool { return is(level(id), func(n int) bool { return n%7 == 3 }) }},
		{"line LIKE '%Kaboom%'", has("Kaboom")},
		{"line ILIKE '%" + strings.ToUpper(job) + "%'", has(job)},
		{"line LIKE '%Kaboom%' AND level < 300", func(id int) bool { return has("Kaboom")(id) && is(level(id), func(n int) bool { return n < 300 }) }},
		{fmt.Sprintf("list_contains(hashes, %d)", rareHash), holds(hashes, rareHash)},
		{fmt.Sprintf("list_contains(hashes, %d)", rareHash.(int)^1), holds(hashes, rareHash.(int)^1)},
		{"list_contains(tags, 'tag0')", holds(tags, "tag0")},
		{fmt.Sprintf("list_has_any(tags, ['tag0', '%s'])", rareTag), func(id int) bool { return holds(tags, "tag0")(id) || holds(tags, rareTag)(id) }},
		{fmt.Sprintf("list_contains(tags, '%s')", rareTag), holds(tags, rareTag)},
	}
}

// checkEvents compares the ids that a scan gives, and a count, with the query's own answer.
func (q query) checkEvents(t *testing.T, d *winnow.Dataset, files ...events) {
	t.Helper()
	var got, want []int64
	for _, f := range files {
		for id := f.first; id < f.first+f.rows; id++ {
			if q.passes(id) {
				want = append(want, int64(id))
			}
		}
	}
	request := winnow.Query{Where: q.where, Columns: []string{"id"}, OnWarning: func(w string) { t.Errorf("%s: %s", q.where, w) }}
	s := must(d.Scan(t.Context(), request))
	defer s.Close()
	for s.Next() {
		got = append(got, s.RecordBatch().Column(0).(*array.Int64).Int64Values()...)
	}
	slices.Sort(got)
	slices.Sort(want)
	if s.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("%s: got %d rows and error %v, want %d rows", q.where, len(got), s.Err(), len(want))
	}
	if count, _, err := d.Count(t.Context(), request); err != nil || count != int64(len(want)) {
		t.Errorf("%s: counted %d rows with error %v, want %d", q.where, count, err, len(want))
	}
}
