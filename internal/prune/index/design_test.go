package index_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/lists"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// checkDesigns fails unless a segment of events has the cuts and the grain that the tests are about.
func checkDesigns(t *testing.T, segment string) {
	t.Helper()
	var coarse []string
	for _, s := range openSegment(t, segment).Sections {
		if s.Cut > 0 || s.Grain > 0 {
			coarse = append(coarse, s.Name)
		}
	}
	if want := []string{"hash", "hashes", "ratio", "token", "line"}; !slices.Equal(coarse, want) {
		t.Fatalf("%q are cut or have a grain, want %q", coarse, want)
	}
}

func TestCutKeysAndGrainsLoseNoRow(t *testing.T) {
	t.Parallel()
	l, files := localLake(t, always), []events{{0, 9001}, {20_000, 1}, {30_000, 0}, {40_000, 5000}}
	for i, f := range files {
		l.put(string(rune('a'+i))+".parquet", f.bytes())
	}
	d := open(t, l.root, l.opts)
	checkDesigns(t, must(d.BuildIndexes(t.Context(), eventIndexes))[0].Sidecar)
	for _, q := range slices.Concat(hashQueries(), tokenQueries(), sampleQueries()) {
		q.checkEvents(t, d, files...)
	}
	for _, policy := range []string{"auto", "scale"} {
		for _, q := range sampleQueries() {
			q.checkEvents(t, open(t, l.root, winnow.Options{IndexPolicy: policy}), files...)
		}
	}
	for _, q := range []query{sampleQueries()[0], sampleQueries()[4], sampleQueries()[11]} {
		if r := must(scan(t, d, q.where)); r.FilesPrunedIndex < 2 {
			t.Errorf("%s ruled out %d files", q.where, r.FilesPrunedIndex)
		}
	}
}

func TestMergesAndPurgesLoseNoRow(t *testing.T) {
	t.Parallel()
	l, files := localLake(t, always), map[string]events{}
	d, queries := (*winnow.Dataset)(nil), sampleQueries()
	for i, q := range slices.Concat(hashQueries(), tokenQueries()) {
		if i%9 == 0 {
			queries = append(queries, q)
		}
	}
	for _, step := range []struct {
		name     string
		put      map[string]events
		remove   []string
		segments int
	}{
		{"a first file, too small to be cut", map[string]events{"m": {900, 600}}, nil, 1},
		{"exact keys merge with new files", map[string]events{"c": {2000, 7001}, "d": {10_000, 0}, "x": {11_000, 333}}, nil, 1},
		{"a small file stays apart", map[string]events{"b": {12_000, 700}}, nil, 2},
		{"cut keys merge with exact ones", map[string]events{"a": {100_000, 66_000}}, nil, 1},
		{"a file in the middle goes", nil, []string{"c"}, 1},
		{"a file is replaced", map[string]events{"x": {13_000, 3000}}, nil, 1},
		{"the largest goes", nil, []string{"a", "b"}, 1},
		{"only a file without rows is left", nil, []string{"m", "x"}, 1},
		{"rows come again", map[string]events{"m": {900, 600}}, nil, 1},
	} {
		for name, f := range step.put {
			files[name] = f
			l.put(name+".parquet", f.bytes())
		}
		for _, name := range step.remove {
			delete(files, name)
			l.remove(name+".parquet", false)
		}
		opts := winnow.IndexOptions{}
		if d == nil {
			d, opts = open(t, l.root, l.opts), eventIndexes
		}
		built := must(d.BuildIndexes(t.Context(), opts))
		t.Run(step.name, func(t *testing.T) {
			names := slices.Sorted(maps.Keys(files))
			l.checkLeft(t, built, lists.Map(names, func(name string) string { return name + ".parquet" })...)
			segments := slices.Compact(slices.Sorted(slices.Values(lists.Map(built, func(f winnow.FileIndex) string { return f.Sidecar }))))
			if len(segments) != step.segments {
				t.Errorf("the segments are %q, want %d", segments, step.segments)
			}
			for _, q := range queries {
				q.checkEvents(t, d, slices.Collect(maps.Values(files))...)
			}
			if slices.Equal(names, []string{"d"}) {
				checkNoKeys(t, segments[0])
			}
		})
	}
}

func checkNoKeys(t *testing.T, segment string) {
	t.Helper()
	for _, s := range openSegment(t, segment).Sections {
		if s.Distinct() > 0 {
			t.Errorf("%s still has %d keys", s.Name, s.Distinct())
		}
	}
}

// Keys that take two bytes a row leave no room for exact rows.
func TestKeysThatPointAtRunsOfRowsLoseNoRow(t *testing.T) {
	t.Parallel()
	key := func(id int) any {
		if id%997 == 0 {
			return nil
		} else if id%50 == 1 {
			return 77
		}
		return scatter(id, 1<<16)
	}
	number := func(where string, passes func(int) bool) query {
		return query{where, func(id int) bool { return is(key(id), passes) }}
	}
	some := key(12_345).(int)
	queries := []query{
		number(fmt.Sprint("k = ", some), func(k int) bool { return k == some }),
		number(fmt.Sprint("k != ", some), func(k int) bool { return k != some }),
		number("k IN (5, 77, 70000)", func(k int) bool { return k == 5 || k == 77 }),
		number("k BETWEEN 70 AND 400", func(k int) bool { return 70 <= k && k <= 400 }),
		number("k IS NOT NULL", func(int) bool { return true }),
		{"k IS NULL OR k < 9", func(id int) bool { return !is(key(id), func(k int) bool { return k >= 9 }) }},
	}
	l, files := localLake(t, always), map[string]events{}
	for _, step := range []struct {
		put    map[string]events
		remove string
	}{
		{put: map[string]events{"a": {0, 30_001}, "b": {40_000, 3}, "c": {50_000, 50_000}}},
		{put: map[string]events{"d": {100_000, 60_007}}},
		{remove: "c"},
	} {
		for name, f := range step.put {
			file := describeFile([]int{f.rows}, column{"id", int64Type, func(row int) any { return f.first + row }}, column{"k", int64Type, func(row int) any { return key(f.first + row) }})
			file.Fields[1].Layout = tf.Layout{PageRows: 20_000, Encoding: tf.DeltaBinaryPacked}
			files[name] = f
			l.put(name+".parquet", file.Bytes())
		}
		if step.remove != "" {
			delete(files, step.remove)
			l.remove(step.remove+".parquet", false)
		}
		d := open(t, l.root, l.opts)
		if in := openSegment(t, build(t, d, []string{"k"})[0].Sidecar).Sections[0]; in.Grain == 0 || in.Length > in.ColumnBytes {
			t.Fatalf("the index has a grain of %d, and %d bytes for a column of %d", in.Grain, in.Length, in.ColumnBytes)
		}
		for _, q := range queries {
			q.checkEvents(t, d, slices.Collect(maps.Values(files))...)
			q.checkEvents(t, open(t, l.root, winnow.Options{}), slices.Collect(maps.Values(files))...)
		}
	}
}
