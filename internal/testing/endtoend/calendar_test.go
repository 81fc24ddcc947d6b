package endtoend

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/cache"
	"github.com/winnow/winnow/internal/base/kernel"
	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/format/calendar"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/front/output"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/testing/testfile"
	"github.com/winnow/winnow/storage"
)

// The expected values are Spark's own; testdata/calendar/make.py wrote them.

func sparkAnswer[T any](t *testing.T, name string) (answer T) {
	check(t, json.Unmarshal(readFile(t, "testdata/calendar/"+name), &answer))
	return answer
}

// numbersAt appends the integers, days and microseconds in one row of an array.
func numbersAt(dst []int64, a arrow.Array, row int) []int64 {
	switch a := a.(type) {
	case *array.Int64:
		return append(dst, a.Value(row))
	case *array.Date32:
		return append(dst, int64(a.Value(row)))
	case *array.Timestamp:
		return append(dst, a.Value(row).ToTime(a.DataType().(*arrow.TimestampType).Unit).UnixMicro())
	case array.ListLike:
		for i, end := a.ValueOffsets(row); i < end; i++ {
			dst = numbersAt(dst, a.ListValues(), int(i))
		}
	case *array.Struct:
		for i := range a.NumField() {
			dst = numbersAt(dst, a.Field(i), row)
		}
	}
	return dst
}

func scanNumbers(t *testing.T, d *winnow.Dataset, q winnow.Query) (rows [][]int64) {
	t.Helper()
	_, err := eachBatch(t.Context(), d, q, func(batch arrow.RecordBatch) {
		for row := range int(batch.NumRows()) {
			var numbers []int64
			for _, column := range batch.Columns() {
				numbers = numbersAt(numbers, column, row)
			}
			rows = append(rows, numbers)
		}
	})
	check(t, err)
	return rows
}

func timestampLiteral(micros int64) string {
	return "TIMESTAMP '" + time.UnixMicro(micros).UTC().Format("2006-01-02 15:04:05.000000") + "'"
}

func dateLiteral(days int64) string {
	return "DATE '" + time.Unix(days*86_400, 0).UTC().Format(time.DateOnly) + "'"
}

func TestSparksFilesEachHaveTheirCalendar(t *testing.T) {
	want := sparkAnswer[[][]int64](t, "mixed.json")
	paths, err := filepath.Glob("testdata/calendar/mixed/*.parquet")
	check(t, err)
	var got, copied [][]int64
	r := newRig(t, winnow.EngineOptions{})
	for _, path := range paths {
		d := r.open(path)
		got = append(got, scanNumbers(t, d, winnow.Query{})...)
		copied = append(copied, scanNumbers(t, r.openBytes([]byte(printed(t, d, winnow.Query{}, output.Parquet, output.Options{}))), winnow.Query{})...)
	}
	for name, rows := range map[string][][]int64{"the files": got, "their copies": copied} {
		slices.SortFunc(rows, slices.Compare)
		if !slices.EqualFunc(rows, want, slices.Equal) {
			t.Errorf("%s have\n%v\nwant\n%v", name, rows, want)
		}
	}

	folder := r.open("testdata/calendar/mixed")
	for _, row := range want {
		if row[2] < -719_162*86_400e6 { // no literal is before the year 1
			continue
		}
		where := "day = " + dateLiteral(row[1]) + " AND at <= " + timestampLiteral(row[2])
		matching := slices.DeleteFunc(slices.Clone(want), func(other []int64) bool { return other[1] != row[1] || other[2] > row[2] })
		if got := scanNumbers(t, folder, winnow.Query{Where: where, OrderBy: "id", Limit: new(int64(100))}); !slices.EqualFunc(got, matching, slices.Equal) {
			t.Errorf("%s gives\n%v\nwant\n%v", where, got, matching)
		}
	}
}

func sparkFooter(pairs ...string) func(testfile.Struct) {
	return func(footer testfile.Struct) {
		var entries []any
		for pair := range slices.Chunk(pairs, 2) {
			entries = append(entries, testfile.Struct{"1:key": "org.apache.spark." + pair[0], "2:value": pair[1]})
		}
		footer["5:key_value_metadata"] = entries
	}
}

// timeKind is a way to store a sample, whose number is days or seconds.
type timeKind struct {
	testfile.Type
	store   func(sample int64) []byte
	read    func(sample int64) int64
	literal func(read int64) string
}

var (
	dateKind = timeKind{
		testfile.Type{Physical: testfile.Int32, Logical: testfile.Date},
		func(days int64) []byte { return int32Value(int(days)).([]byte) }, func(days int64) int64 { return days }, dateLiteral,
	}
	instantKinds = []timeKind{
		instantKind(testfile.Type{Physical: testfile.Int64, Logical: testfile.Timestamp, Scale: 3, UTC: true}, func(seconds int64) []byte {
			return binary.LittleEndian.AppendUint64(nil, uint64(seconds*1e3+250))
		}),
		instantKind(testfile.Type{Physical: testfile.Int64, Logical: testfile.Timestamp, Scale: 6, UTC: true}, func(seconds int64) []byte {
			return binary.LittleEndian.AppendUint64(nil, uint64(seconds*1e6+250e3))
		}),
		instantKind(testfile.Type{Physical: testfile.Int96}, func(seconds int64) []byte {
			seconds += 2_440_588 * 86_400
			return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(seconds%86_400*1e9+250e6)), uint32(seconds/86_400))
		}),
	}
)

// instantKind is for samples that are stored with a quarter of a second added.
func instantKind(t testfile.Type, store func(int64) []byte) timeKind {
	return timeKind{t, store, func(seconds int64) int64 { return seconds*1e6 + 250e3 }, timestampLiteral}
}

func (k timeKind) file(samples [][2]int64, layout testfile.Layout, groups []int, footer func(testfile.Struct)) []byte {
	return testfile.File{
		Fields:  []testfile.Field{{Name: "id", Type: int32Type}, {Name: "v", Optional: true, Type: k.Type, Layout: layout}},
		Columns: [][]any{generate(len(samples), int32Value), generate(len(samples), func(i int) any { return k.store(samples[i][0]) })},
		Groups:  groups, CreatedBy: "parquet-mr version 1.13.1", EditFooter: footer,
	}.Bytes()
}

func TestEveryStageSeesRebasedValues(t *testing.T) {
	all := sparkAnswer[map[string][][2]int64](t, "samples.json")
	layouts := []testfile.Layout{
		{PageRows: 2, ColumnIndex: true, OffsetIndex: true},
		{Dictionary: testfile.RLEDictionary, Statistics: testfile.Statistics{Absent: true}},
		{BloomBlocks: 4, Encoding: testfile.Plain, V2: true, Statistics: testfile.Statistics{Absent: true}},
	}
	for _, zone := range slices.Sorted(maps.Keys(all)) {
		samples, kinds := all[zone], instantKinds
		if zone == "dates" {
			kinds = []timeKind{dateKind}
		}
		groups := append(slices.Repeat([]int{3}, len(samples)/3-1), 3+len(samples)%3)
		for i, k := range kinds {
			for j, layout := range layouts {
				t.Run(fmt.Sprint(zone, "/", i, "/", j), func(t *testing.T) {
					path := filepath.Join(t.TempDir(), "f.parquet")
					footer := sparkFooter("version", "3.5.1", "legacyDateTime", "", "legacyINT96", "", "timeZone", zone)
					check(t, os.WriteFile(path, k.file(samples, layout, groups, footer), 0o644))
					d, err := newRig(t, winnow.EngineOptions{}).Open(t.Context(), winnow.Options{IndexPolicy: "always"}, path)
					check(t, err)
					k.checkQueries(t, d, samples)
					if j == 1 && zone != "UTC" {
						_, err = d.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"v"}})
						check(t, err)
						d, err = newRig(t, winnow.EngineOptions{}).Open(t.Context(), winnow.Options{IndexPolicy: "always"}, path)
						check(t, err)
						k.checkQueries(t, d, samples)
					}
				})
			}
		}
	}
}

func (k timeKind) checkQueries(t *testing.T, d *winnow.Dataset, samples [][2]int64) {
	rebased := func(id int) int64 { return k.read(samples[id][1]) }
	checkSame(t, "values", slices.Concat(scanNumbers(t, d, winnow.Query{Columns: []string{"v"}})...), generate(len(samples), rebased))
	last := rebased(len(samples) - 1)
	for id := range samples {
		v := rebased(id)
		literal := k.literal(v)
		if strings.Contains(literal, "'-") || strings.Contains(literal, "'0000") {
			continue
		}
		for where, passes := range map[string]func(int) bool{
			"v <= " + literal: func(id int) bool { return rebased(id) <= v },
			"v >= " + literal: func(id int) bool { return rebased(id) >= v },
			"v IN (" + literal + ", " + k.literal(last) + ")": func(id int) bool { return rebased(id) == v || rebased(id) == last },
		} {
			if got, _ := scanIDs(t, d, winnow.Query{Where: where}); !slices.Equal(got, idsWhere(len(samples), passes)) {
				t.Fatalf("%s gives %v, want %v", where, got, idsWhere(len(samples), passes))
			}
		}
	}
	ranked := idsWhere(len(samples), func(int) bool { return true })
	slices.SortStableFunc(ranked, func(a, b int32) int { return cmp.Compare(rebased(int(a)), rebased(int(b))) })
	for n := 1; n < len(ranked); n += 2 {
		if got, _ := scanIDs(t, d, winnow.Query{OrderBy: "v", Limit: new(int64(n))}); !slices.Equal(got, ranked[:n]) {
			t.Fatalf("the first %d rows are %v, want %v", n, got, ranked[:n])
		}
	}
}

func TestTheFooterDeclaresTheCalendar(t *testing.T) {
	const stored, rebased = -719_164, -719_162 // 0001-01-01
	for _, c := range []struct {
		footer       []string
		dates, int96 bool
	}{
		{[]string{"version", "2.4.8"}, true, true},
		{[]string{"version", "3.0.3"}, false, true},
		{[]string{"version", "3.0.3", "legacyDateTime", ""}, true, true},
		{[]string{"version", "3.1.0"}, false, false},
		{[]string{"version", "4.0.0", "timeZone", "Asia/Tokyo"}, false, false},
		{[]string{"sql.parquet.row.metadata", "{}"}, false, false},
	} {
		for _, each := range []struct {
			timeKind
			unit  int64
			moves bool
		}{{dateKind, 1, c.dates}, {instantKinds[2], 86_400, c.int96}} {
			d := newRig(t, winnow.EngineOptions{}).openBytes(each.file([][2]int64{{stored * each.unit}}, testfile.Layout{}, nil, sparkFooter(c.footer...)))
			want := each.read(map[bool]int64{false: stored, true: rebased}[each.moves] * each.unit)
			if got := scanNumbers(t, d, winnow.Query{Columns: []string{"v"}}); got[0][0] != want {
				t.Errorf("with %q, %v is read as %d, want %d", c.footer, each.Type, got[0][0], want)
			}
		}
	}
}

func TestModernTimesKeepTheirPruning(t *testing.T) {
	k, samples := instantKinds[1], generate(40, func(i int) [2]int64 { return [2]int64{1_800_000_000 + int64(i)} })
	where := "v = " + k.literal(k.read(samples[25][0]))
	for zone, layout := range map[string]testfile.Layout{
		"Asia/Tokyo": {}, "Mars/Olympus": {}, "Europe/Rome": {BloomBlocks: 8, Statistics: testfile.Statistics{Absent: true}},
	} {
		file := k.file(samples, layout, []int{10, 10, 10, 10}, sparkFooter("version", "2.4.8", "timeZone", zone))
		ids, m := scanIDs(t, newRig(t, winnow.EngineOptions{}).openBytes(file), winnow.Query{Where: where})
		if !slices.Equal(ids, []int32{25}) || m.RowGroupsRead != 1 {
			t.Errorf("in %s, got %v from %d row groups", zone, ids, m.RowGroupsRead)
		}
	}
}

func TestAnEarlyTimeInAnUnknownZoneIsRefused(t *testing.T) {
	file := instantKinds[1].file([][2]int64{{-3e9}}, testfile.Layout{}, nil, sparkFooter("version", "2.4.8", "timeZone", "Mars/Olympus"))
	_, _, err := tryIDs(t.Context(), newRig(t, winnow.EngineOptions{}).openBytes(file), winnow.Query{Where: "v > '1880-01-01'"})
	if !errors.Is(err, winnow.ErrUnsupported) || !strings.Contains(err.Error(), "Mars/Olympus") {
		t.Errorf("got error %v", err)
	}
}

// unrebased.wnx indexes id, day and at, as they are stored. A release that knew no calendars built it.
func TestAnIndexOfStoredTimesIsStale(t *testing.T) {
	dir := t.TempDir()
	path, built := filepath.Join(dir, "f.parquet"), time.Unix(1_700_000_000, 0)
	check(t, errors.Join(
		os.WriteFile(path, readFile(t, "testdata/calendar/mixed/int96_los_angeles.parquet"), 0o644), os.Chtimes(path, built, built),
		os.Mkdir(filepath.Join(dir, ".winnow"), 0o755),
		os.WriteFile(filepath.Join(dir, ".winnow", "f.parquet.wnx"), readFile(t, "testdata/calendar/unrebased.wnx"), 0o644),
	))
	for _, state := range []string{"stale", "valid"} {
		d, err := newRig(t, winnow.EngineOptions{}).Open(t.Context(), winnow.Options{IndexPolicy: "always"}, path)
		check(t, err)
		got := scanNumbers(t, d, winnow.Query{Where: "day = DATE '0001-01-01'", Columns: []string{"id"}, OnWarning: func(string) {}})
		indexes, err := d.Indexes(t.Context())
		check(t, err)
		if fmt.Sprint(got) != "[[100]]" || indexes[0].State != state || state == "stale" && !strings.Contains(indexes[0].Reason, "calendar") {
			t.Errorf("got %v with %+v, want a %s index", got, indexes, state)
		}
		_, err = d.BuildIndexes(t.Context(), winnow.IndexOptions{})
		check(t, err)
	}
}

// The index is built under one time zone and read under another, as by the command line and then by Spark.
func TestAnIndexOfModernTimesSuitsEveryCalendar(t *testing.T) {
	for first, wantStale := range map[int64]bool{1_800_000_000: false, -3e9: true} {
		for _, k := range instantKinds {
			samples := generate(50, func(i int) [2]int64 { return [2]int64{first + int64(i)} })
			path := filepath.Join(t.TempDir(), "f.parquet")
			check(t, os.WriteFile(path, k.file(samples, testfile.Layout{}, nil, sparkFooter("version", "2.4.8")), 0o644))
			_, err := openCold(t, path).BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"v"}})
			check(t, err)
			if err := findIndex(t, path, calendar.Settings{Zone: "America/Los_Angeles"}); errors.Is(err, index.ErrStale) != wantStale || err != nil && !wantStale {
				t.Errorf("%v from %d on: got error %v", k.Type, first, err)
			}
		}
	}
}

func findIndex(t *testing.T, path string, calendars calendar.Settings) error {
	env := &source.Env{
		Ctx: t.Context(), Cache: cache.New(1 << 20), Budget: memory.NewBudget(0), Metrics: new(metrics.Counters), Kernels: kernel.New(false),
		Limits: source.Limits{FooterSize: option.DefaultFooterSize}, Calendars: calendars,
	}
	obj, err := storage.Local.Stat(t.Context(), path, 0)
	check(t, err)
	data := source.NewFile(env, storage.Local, obj)
	defer func() { check(t, data.Release()) }()
	_, err = data.LoadFooter(source.NewSchemaOptions(schema.Options{MaxDepth: option.DefaultSchemaDepth}))
	check(t, err)
	finder := index.Finder{Home: new(index.Home), Env: env}
	defer finder.Close()
	found, err := finder.Find(data)
	if err == nil && found.Segment == nil {
		t.Error("the file has no index")
	}
	return err
}

func TestInspectShowsRebasedBounds(t *testing.T) {
	file := dateKind.file([][2]int64{{-719_164}, {-171_655}}, testfile.Layout{}, nil, sparkFooter("version", "2.4.8"))
	inspection, err := newRig(t, winnow.EngineOptions{}).openBytes(file).Inspect(t.Context())
	check(t, err)
	report, err := inspection.MarshalJSON()
	check(t, err)
	if !strings.Contains(string(report), `"0001-01-01"`) || !strings.Contains(string(report), `"1500-01-01"`) {
		t.Errorf("got %s", report)
	}
}
