package index_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/lists"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/testing/casefile"
	tf "github.com/winnow/winnow/internal/testing/testfile"
	"github.com/winnow/winnow/storage"
)

// TestMain keeps the tests out of the user's own folder of caches.
func TestMain(m *testing.M) {
	const marker = "WINNOW_TEST_HOME"
	if os.Getenv(marker) != "" { // a parent has seen to it, and this process may be killed
		m.Run()
		return
	}
	home := must(os.MkdirTemp("", "winnow-home-"))
	defer func() { _ = os.RemoveAll(home) }()
	for _, name := range []string{marker, "XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		_ = os.Setenv(name, home)
	}
	m.Run()
}

var (
	int64Type  = tf.Type{Physical: tf.Int64}
	doubleType = tf.Type{Physical: tf.Double}
	textType   = tf.Type{Physical: tf.ByteArray, Logical: tf.String}
)

// column gives each row an int, a float64, a string or nil. If its name ends with [], it gives lists of those.
type column struct {
	name  string
	kind  tf.Type
	value func(row int) any
}

// scatter stands for a random number, and is the same in every release.
func scatter(row, below int) int {
	x := uint64(row+1) * 0x9e3779b97f4a7c15
	return int((x ^ x>>29) * 0xbf58476d1ce4e5b9 >> 33 % uint64(below))
}

// parquetFile has no page index, and row groups of the given sizes.
func parquetFile(groups []int, columns ...column) []byte {
	return describeFile(groups, columns...).Bytes()
}

func describeFile(groups []int, columns ...column) tf.File {
	file := tf.File{Groups: groups}
	for _, c := range columns {
		values := make([]any, lists.Sum(groups, func(rows int) int { return rows }))
		for row := range values {
			values[row] = stored(c.value(row))
		}
		field := tf.Field{Name: c.name, Optional: true, Type: c.kind, Layout: tf.Layout{PageRows: 2000}}
		if name, isList := strings.CutSuffix(c.name, "[]"); isList {
			field.Name = "element"
			field = tf.Field{Name: name, Optional: true, Kind: tf.List, Fields: []tf.Field{field}}
		}
		file.Fields, file.Columns = append(file.Fields, field), append(file.Columns, values)
	}
	return file
}

func stored(value any) any {
	switch v := value.(type) {
	case int:
		return binary.LittleEndian.AppendUint64(nil, uint64(v))
	case float64:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	case string:
		return append([]byte{}, v...)
	case []any:
		return append([]any{}, lists.Map(v, stored)...)
	}
	return nil
}

func readFile(path string) []byte { return must(os.ReadFile(path)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// sidecarOf returns where version 1 had a file's index.
func sidecarOf(path string) string {
	return filepath.Join(filepath.Dir(path), ".winnow", filepath.Base(path)+".wnx")
}

// placeOf returns the folder that has a local file's segments.
func placeOf(path string) string {
	folder := filepath.Dir(path)
	return filepath.Join(filepath.Dir(folder), "."+filepath.Base(folder)+".winnow")
}

// segmentOf returns the one thing in a local file's place.
func segmentOf(t testing.TB, path string) string {
	t.Helper()
	all := must(filepath.Glob(placeOf(path) + "/*"))
	if len(all) != 1 {
		t.Fatalf("the place has %q, want one segment", all)
	}
	return all[0]
}

// openSegment reads a segment's manifest, in any store.
func openSegment(t testing.TB, path string) *index.Segment {
	t.Helper()
	store := must(storage.Connect(t.Context(), path, nil))
	s, err := index.Open(casefile.NewEnv(t, 0), store, must(store.Stat(t.Context(), path, 0)))
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

// open starts with an empty cache.
func open(t testing.TB, source string, opts winnow.Options) *winnow.Dataset {
	t.Helper()
	opts.Disable = append(opts.Disable, "condition-cache")
	d, err := winnow.NewEngine(winnow.EngineOptions{}).Open(t.Context(), opts, source)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

var always = winnow.Options{IndexPolicy: "always"}

func build(t testing.TB, d *winnow.Dataset, columns []string, textColumns ...string) []winnow.FileIndex {
	t.Helper()
	files, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: columns, TextColumns: textColumns})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

type result struct {
	rows     []int64
	warnings []string
	winnow.Metrics
}

func scan(t testing.TB, d *winnow.Dataset, where string, columns ...string) (r result, err error) {
	s, err := d.Scan(t.Context(), winnow.Query{
		Where: where, Columns: append([]string{"_row"}, columns...), OnWarning: func(w string) { r.warnings = append(r.warnings, w) },
	})
	if err != nil {
		return r, err
	}
	defer s.Close()
	for s.Next() {
		r.rows = append(r.rows, s.RecordBatch().Column(0).(*array.Int64).Int64Values()...)
	}
	r.Metrics = s.Metrics()
	return r, s.Err()
}

// query is a filter, and the same in Go.
type query struct {
	where  string
	passes func(row int) bool
}

// check compares a scan of a file of so many rows with the query's own answer.
func (q query) check(t testing.TB, d *winnow.Dataset, rows int, columns ...string) result {
	t.Helper()
	var want []int64
	for row := range rows {
		if q.passes(row) {
			want = append(want, int64(row))
		}
	}
	got, err := scan(t, d, q.where, columns...)
	if err != nil || !slices.Equal(got.rows, want) {
		t.Fatalf("%.200s: got %d rows and error %v, want %d rows", q.where, len(got.rows), err, len(want))
	}
	return got
}

// is reports whether a value is not null and passes.
func is[T any](value any, passes func(T) bool) bool {
	v, ok := value.(T)
	return ok && passes(v)
}

func explain(t testing.TB, d *winnow.Dataset, where string) []winnow.FilterPlan {
	t.Helper()
	e, err := d.Explain(t.Context(), winnow.Query{Where: where}, winnow.ExplainOptions{Analyze: true, Count: true})
	if err != nil {
		t.Fatal(err)
	}
	return e.Filters
}

func checkStrategy(t testing.TB, d *winnow.Dataset, where string, want ...string) {
	t.Helper()
	for i, f := range explain(t, d, where) {
		if f.Strategy != want[i] {
			t.Errorf("in %.200s, %.100s has the strategy %s, want %s: %s", where, f.Expr, f.Strategy, want[i], f.Reason)
		}
	}
}

func checkGone(t testing.TB, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is still there", path)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
