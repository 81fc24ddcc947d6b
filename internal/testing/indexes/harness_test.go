package indexes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testing/laketest"
)

func TestMain(m *testing.M) {
	if order := os.Getenv(doomedVariable); order != "" {
		buildUntilKilled(order)
		return
	}
	// An index that has no other place goes to the user's cache, which these variables locate.
	home := must(os.MkdirTemp("", "home"))
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		check(os.Setenv(name, home))
	}
	m.Run()
	check(os.RemoveAll(home))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func setting(name string, otherwise int) int {
	if os.Getenv(name) == "" {
		return otherwise
	}
	return must(strconv.Atoi(os.Getenv(name)))
}

func write(path string, data []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, data, 0o644))
}

// filesUnder lists a tree's files, hidden ones too, by their paths within it.
func filesUnder(dir string) (names []string) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return names
}

// segmentsOf returns the paths of the segments that cover some files.
func segmentsOf(files []winnow.FileIndex) (paths []string) {
	for _, file := range files {
		paths = append(paths, file.Sidecar)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func newEngine() *winnow.Engine { return winnow.NewEngine(winnow.EngineOptions{}) }

// open starts with an empty cache.
func open(t *testing.T, source string, opts winnow.Options) *winnow.Dataset {
	t.Helper()
	d, err := newEngine().Open(t.Context(), opts, source)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

var always = winnow.Options{IndexPolicy: "always"}

func withoutIndex(opts winnow.Options) winnow.Options {
	opts.Disable = []winnow.Stage{"index"}
	return opts
}

func keys(columns ...string) winnow.IndexOptions { return winnow.IndexOptions{Columns: columns} }

func build(t *testing.T, source string, opts winnow.Options, indexes winnow.IndexOptions) []winnow.FileIndex {
	t.Helper()
	files, err := newEngine().BuildIndexes(t.Context(), opts, indexes, source)
	if err != nil {
		t.Fatalf("building on %s: %v", source, err)
	}
	return files
}

func hasIndex(file winnow.FileIndex, column, kind string) bool {
	return file.State == "valid" && slices.ContainsFunc(file.Columns, func(c winnow.ColumnIndex) bool {
		return c.Column == column && c.Kind == kind
	})
}

type record = laketest.Record

// result is all that a scan gave.
type result struct {
	schema   string
	rows     []record
	warnings []string
	winnow.Metrics
}

func tryScan(ctx context.Context, d *winnow.Dataset, q winnow.Query) (r result, err error) {
	q.OnWarning = func(message string) { r.warnings = append(r.warnings, message) }
	s, err := d.Scan(ctx, q)
	if err != nil {
		return r, err
	}
	defer s.Close()
	for s.Next() {
		r.rows = laketest.AppendRecords(r.rows, s.RecordBatch())
	}
	if s.Err() != nil {
		return r, s.Err()
	}
	r.schema, r.Metrics = s.Schema().String(), s.Metrics()
	return r, nil
}

func scan(t *testing.T, d *winnow.Dataset, where string, columns ...string) result {
	t.Helper()
	r, err := tryScan(t.Context(), d, winnow.Query{Where: where, Columns: columns})
	if err != nil {
		t.Fatalf("%s: %v", where, err)
	}
	return r
}

func (r result) ids() (ids []int64) {
	for _, row := range r.rows {
		ids = append(ids, row["id"].(int64))
	}
	return ids
}

// prunedByIndex reports whether an index spared the scan a file or a row group.
func (r result) prunedByIndex() bool { return r.FilesPrunedIndex+r.RowGroupsPrunedIndex > 0 }

// differs says how a scan's schema and rows are not those that are wanted, or returns nil.
func (r result) differs(want result, inOrder bool) error {
	if r.schema != want.schema {
		return fmt.Errorf("got the %s\nwant the %s", r.schema, want.schema)
	}
	lines := func(rows []record) (lines []string) {
		for _, row := range rows {
			lines = append(lines, fmt.Sprint(row))
		}
		if !inOrder {
			slices.Sort(lines)
		}
		return lines
	}
	return firstDifference(lines(r.rows), lines(want.rows))
}

func firstDifference[T comparable](got, want []T) error {
	if slices.Equal(got, want) {
		return nil
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	next := func(rows []T) []T { return rows[same:min(len(rows), same+3)] }
	return fmt.Errorf("got %d rows, want %d; after %d come\n%v, and not\n%v", len(got), len(want), same, next(got), next(want))
}

// checkSameRows compares a scan with one that uses no index, and returns the former.
func checkSameRows(t *testing.T, source string, opts winnow.Options, where string) result {
	t.Helper()
	got := scan(t, open(t, source, opts), where)
	if err := got.differs(scan(t, open(t, source, withoutIndex(opts)), where), false); err != nil {
		t.Fatalf("%s: %v", where, err)
	}
	return got
}

func isIndexPath(path string) bool { return strings.Contains(path, ".winnow") }
