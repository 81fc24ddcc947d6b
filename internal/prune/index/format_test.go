package index_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow"
)

// The files in testdata/v1 were written by the first release, and must never be written again.
// Their values begin late, so that they are small and yet have two chunks of rows.
const fixtureRows, fixtureStart = 66_500, 63_500

var fixtureTime = time.Unix(1_767_225_600, 0)

func fixtureNumber(row int) any {
	switch {
	case row < fixtureStart:
		return nil
	case row%3 == 0:
		return 700
	}
	return scatter(row, 3000) - 1000
}

func fixtureText(row int) any {
	if row < fixtureStart || row%50 == 0 {
		return nil
	}
	return fmt.Sprintf("%c-Key%d", 'a'+row%7, scatter(row, 300))
}

func fixtureQueries() []query {
	number := func(where string, passes func(int) bool) query {
		return query{where, func(row int) bool { return is(fixtureNumber(row), passes) }}
	}
	text := func(where string, passes func(string) bool) query {
		return query{where, func(row int) bool { return is(fixtureText(row), passes) }}
	}
	some := fixtureNumber(66_001).(int)
	return []query{
		number(fmt.Sprint("n = ", some), func(n int) bool { return n == some }),
		number("n = 700", func(n int) bool { return n == 700 }),
		number("n BETWEEN -400 AND 650", func(n int) bool { return -400 <= n && n <= 650 }),
		{"n IS NULL OR n > 1500", func(row int) bool { return !is(fixtureNumber(row), func(n int) bool { return n <= 1500 }) }},
		text("s LIKE 'c-Key1%'", func(s string) bool { return strings.HasPrefix(s, "c-Key1") }),
		text("s NOT LIKE '%2'", func(s string) bool { return !strings.HasSuffix(s, "2") }),
		text("t ILIKE '%d-key27%'", func(s string) bool { return strings.Contains(s, "d-Key27") }),
	}
}

// fixture copies the version 1 files, and gives the data the time that it had.
func fixture(t testing.TB) (path string, sidecar []byte) {
	path = write(t, filepath.Join(t.TempDir(), "data.parquet"), readFile("testdata/v1/data.parquet"))
	if err := os.Chtimes(path, fixtureTime, fixtureTime); err != nil {
		t.Fatal(err)
	}
	sidecar = readFile("testdata/v1/data.parquet.wnx")
	write(t, sidecarOf(path), sidecar)
	return path, sidecar
}

func TestVersion1AlwaysOpens(t *testing.T) {
	path, _ := fixture(t)
	d := open(t, path, always)
	for _, q := range fixtureQueries() {
		if r := q.check(t, d, fixtureRows, "s"); r.warnings != nil {
			t.Error(r.warnings)
		}
		checkStrategy(t, d, q.where, "index")
	}
	if files := build(t, d, nil); files[0].Action != "built" || len(files[0].Columns) != 3 {
		t.Errorf("got %+v", files)
	}
}

// The files in testdata/v2 were written by the first release with segments, and must never be written again.
var fixtureEvents = []events{{0, 5200}, {6000, 90}, {7000, 0}, {8000, 41}}

const eventsFolder = "own://host/events"

// fixtureOfEvents puts the version 2 files in a store whose versions depend on nothing but the bytes.
func fixtureOfEvents(t testing.TB) (store *ownStore, segment string) {
	store = newOwnStore()
	for i := range fixtureEvents {
		name := fmt.Sprintf("/%d.parquet", i)
		store.files[eventsFolder+name] = readFile("testdata/v2" + name)
	}
	segment = "own://host/.events.winnow/events.wns"
	store.files[segment] = readFile("testdata/v2/events.wns")
	return store, segment
}

func TestVersion2AlwaysOpens(t *testing.T) {
	store, segment := fixtureOfEvents(t)
	checkDesigns(t, segment)
	d := open(t, eventsFolder, always)
	for _, q := range sampleQueries() {
		q.checkEvents(t, d, fixtureEvents...)
		checkStrategy(t, d, q.where, "index", "index")
	}
	if r := must(scan(t, d, sampleQueries()[0].where)); r.FilesPrunedIndex != 3 {
		t.Errorf("a lookup ruled out %d files", r.FilesPrunedIndex)
	}
	for _, f := range build(t, d, nil) {
		if f.State != "valid" || f.Action != "kept" || f.Sidecar != segment || len(f.Columns) != 8 {
			t.Errorf("got %+v", f)
		}
	}

	// A purge reads every block, and the list of files.
	delete(store.files, eventsFolder+"/3.parquet")
	checkDesigns(t, build(t, d, nil)[0].Sidecar)
	for _, q := range sampleQueries() {
		q.checkEvents(t, d, fixtureEvents[:3]...)
	}
}

// inBothVersions runs a test on the fixture's data, with a sidecar and then with a segment, whose path and bytes it gets.
func inBothVersions(t *testing.T, test func(t *testing.T, data, path string, sound []byte)) {
	t.Run("version 1", func(t *testing.T) {
		data, sound := fixture(t)
		test(t, data, sidecarOf(data), sound)
	})
	t.Run("version 2", func(t *testing.T) {
		data, _ := fixture(t)
		segment := build(t, open(t, data, always), nil)[0].Sidecar
		test(t, data, segment, must(os.ReadFile(segment)))
	})
}

func TestBadIndexesAreIgnored(t *testing.T) {
	inBothVersions(t, func(t *testing.T, data, path string, sound []byte) {
		newer := slices.Clone(sound)
		binary.LittleEndian.PutUint32(newer[len(newer)-8:], 3)
		q := fixtureQueries()[0]
		for _, c := range []struct {
			contents []byte
			state    string
			words    string
		}{
			{newer, "newer", "format version 3"}, {nil, "damaged", "too short"}, {sound[:len(sound)/2], "damaged", "does not end"}, {sound[100:], "damaged", "checksum"},
		} {
			write(t, path, c.contents)
			d := open(t, data, winnow.Options{})
			if r := q.check(t, d, fixtureRows); len(r.warnings) != 1 || !strings.Contains(r.warnings[0], c.words) || !strings.Contains(r.warnings[0], path) {
				t.Errorf("got the warnings %q, want one with %q", r.warnings, c.words)
			}
			if state := must(d.Indexes(t.Context()))[0].State; state != c.state {
				t.Errorf("the state is %s, want %s", state, c.state)
			}
		}
	})
}

func TestDamageAnywhereLeavesTheRowsRight(t *testing.T) {
	t.Parallel()
	inBothVersions(t, func(t *testing.T, data, path string, sound []byte) {
		queries, warned := fixtureQueries(), 0
		var right [][]int64
		for _, q := range queries {
			right = append(right, q.check(t, open(t, data, always), fixtureRows).rows)
		}
		for at := 4; at < len(sound); at += len(sound) / 40 {
			broken := slices.Clone(sound)
			broken[at] ^= 0x10
			check(t, os.RemoveAll(placeOf(data)))
			write(t, path, broken)
			d := open(t, data, always)
			for i, q := range queries {
				r, err := scan(t, d, q.where, "s")
				warned += len(r.warnings)
				if err != nil || !slices.Equal(r.rows, right[i]) {
					t.Fatalf("with byte %d damaged, %s gave %d rows and %v", at, q.where, len(r.rows), err)
				}
			}
			if at%4 != 0 {
				continue
			}
			if files := build(t, d, []string{"n", "s"}, "t"); files[0].Action != "built" || files[0].Bytes == 0 {
				t.Fatalf("with byte %d damaged, a build gave %+v", at, files)
			}
			checkGone(t, path)
			if r := queries[2].check(t, d, fixtureRows); r.warnings != nil {
				t.Fatal(r.warnings)
			}
		}
		if warned == 0 {
			t.Error("no damage was noticed")
		}
	})
}
