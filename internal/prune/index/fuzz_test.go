package index_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/fault"
	"github.com/winnow/winnow/internal/format/parquet"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/testing/casefile"
	"github.com/winnow/winnow/storage"
)

// The fuzzers overwrite some bytes of an index whose checksums all pass. The rows
// may then be anything, but nothing may panic, hang or leave the files' rows.

// misread is how a scan may fail when false page locations make the data itself look corrupt.
func misread(err error) bool {
	return errors.Is(err, winnow.ErrCorrupt) || errors.Is(err, winnow.ErrLimit) || errors.Is(err, winnow.ErrUnsupported)
}

// orderly is how anything may fail when a false outline gives the data another schema.
func orderly(err error) bool { return !errors.Is(err, fault.ErrInternal) }

// checkSurvives runs a scan that an index may mislead.
func checkSurvives(t *testing.T, d *winnow.Dataset, excused func(error) bool, where string, rows int64, columns ...string) result {
	r, err := scan(t, d, where, columns...)
	if err != nil && !excused(err) {
		t.Fatalf("%s: %v", where, err)
	}
	if len(r.rows) > 0 && slices.Max(r.rows) >= rows || strings.Contains(fmt.Sprint(r.warnings), "internal error") {
		t.Fatalf("%s: got %d rows out of bounds, or the warnings %q", where, len(r.rows), r.warnings)
	}
	return r
}

// openToFuzz returns nil after an error that is excused.
func openToFuzz(t testing.TB, excused func(error) bool, source string) *winnow.Dataset {
	opts := winnow.Options{IndexPolicy: "always", Disable: []winnow.Stage{"condition-cache"}}
	d, err := winnow.NewEngine(winnow.EngineOptions{Threads: 1, MemoryLimit: 64 << 20}).Open(t.Context(), opts, source)
	if err != nil && !excused(err) {
		t.Fatal(err)
	}
	return d
}

func FuzzSidecar(f *testing.F) {
	index.TrustChecksums(f)
	store, sound := newOwnStore(), readFile("testdata/v1/data.parquet.wnx")
	const data, sidecar = "own://host/lake/data.parquet", "own://host/lake/.winnow/data.parquet.wnx"
	store.files[data], store.files[sidecar] = readFile("testdata/v1/data.parquet"), sound
	store.versions = map[string]string{data: fmt.Sprint(fixtureTime.UnixNano())}
	checkStrategy(f, openToFuzz(f, misread, data), "n = 700", "index")
	for at := 0; at < len(sound); at += len(sound) / 20 {
		f.Add(uint32(at), []byte{0xff, 0xff, 0x7f})
		f.Add(uint32(len(sound)-at/100), []byte{1})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		store.files[sidecar] = slices.Clone(sound)
		copy(store.files[sidecar][int(at)%len(sound):], patch)
		d := openToFuzz(t, misread, data)
		for _, q := range fixtureQueries() {
			if r := checkSurvives(t, d, misread, q.where, fixtureRows, "s"); !slices.IsSorted(r.rows) {
				t.Fatalf("%s: the rows are out of order", q.where)
			}
		}
	})
}

// farStore passes for a remote store, so that lookups fetch regions and the pages of their matches.
type farStore struct{ *ownStore }

func (farStore) Speed() (time.Duration, float64) { return time.Millisecond, 1e9 }

// patched is a store of events whose segment a fuzzer has been at.
type patched struct {
	*ownStore
	segment string
	// section is the position of the section that was patched, if one was, and queries are those that read the patched part.
	section int
	queries []query
	excused func(error) bool
}

// fuzzSegment patches a section, the directories of the files, or the manifest. The fuzzer chooses the
// part, how far into it to go, and a few bytes more or less, so that small parts and the ends of large ones get their turn.
func fuzzSegment(f *testing.F, use func(*testing.T, patched)) {
	index.TrustChecksums(f)
	store, segment := fixtureOfEvents(f)
	files, sound := maps.Clone(store.files), store.files[segment]
	type part struct {
		from, to int
		queries  []query
	}
	var parts []part
	all := sampleQueries()
	for _, s := range openSegment(f, segment).Sections {
		queries := slices.DeleteFunc(slices.Clone(all), func(q query) bool {
			return !strings.HasPrefix(q.where, s.Name+" ") && !strings.Contains(q.where, "("+s.Name+",")
		})
		parts = append(parts, part{int(s.Offset), int(s.End()), queries})
	}
	manifest := len(sound) - 12 - int(binary.LittleEndian.Uint32(sound[len(sound)-12:]))
	parts = append(parts, part{parts[len(parts)-1].to, manifest, []query{all[0], all[6], all[10], all[17]}}, part{manifest, len(sound), all})
	for i := range parts {
		f.Add(uint8(i), uint8(0), int16(7), []byte{0xff, 0xff, 0x7f}, false)
		f.Add(uint8(i), uint8(0), int16(-20), []byte{1}, true)
	}
	f.Fuzz(func(t *testing.T, which, depth uint8, more int16, patch []byte, far bool) {
		p := parts[int(which)%len(parts)]
		size := p.to - p.from
		at := (size*int(depth)/256 + int(more)%size + size) % size
		store.files = maps.Clone(files)
		store.files[segment] = slices.Clone(sound)
		copy(store.files[segment][p.from+at:p.to], patch)
		storage.Register("own", func(context.Context, storage.Options) (storage.Store, error) {
			if far {
				return farStore{store}, nil
			}
			return store, nil
		})
		excused := misread
		if p.from == manifest {
			excused = orderly
		}
		use(t, patched{store, segment, int(which) % len(parts), p.queries, excused})
	})
}

func (p patched) checkScans(t *testing.T, queries []query) {
	d := openToFuzz(t, p.excused, eventsFolder)
	for i := 0; i < len(queries) && d != nil; i++ {
		checkSurvives(t, d, p.excused, queries[i].where, int64(fixtureEvents[0].rows), "line", "tags")
	}
}

func FuzzSegment(f *testing.F) {
	fuzzSegment(f, func(t *testing.T, p patched) { p.checkScans(t, p.queries) })
}

// FuzzBlocks decodes every block of the patched part. It runs no scan, and so is far quicker than the others.
func FuzzBlocks(f *testing.F) {
	fuzzSegment(f, func(t *testing.T, p patched) {
		s, err := index.Open(casefile.NewEnv(t, 64<<20), p.ownStore, p.describe(p.segment))
		if err != nil {
			return
		}
		defer s.Close()
		if p.section < len(s.Sections) {
			_ = s.Walk(s.Sections[p.section], func([]byte, []uint32) error { return nil })
			return
		}
		roster, err := s.Roster()
		if err != nil {
			return
		}
		var leaves []*parquet.Leaf
		for i := range 8 {
			leaves = append(leaves, &parquet.Leaf{Index: i, MaxRep: uint8(i / 6)})
		}
		for _, m := range roster.Members {
			_, _ = s.Extents(m, leaves, func(from, _ int64) bool { return from%3 == 1 })
		}
	})
}

// FuzzMerge has a build take one file out of the segment, and put another in.
func FuzzMerge(f *testing.F) {
	fuzzSegment(f, func(t *testing.T, p patched) {
		p.files[eventsFolder+"/new.parquet"] = p.files[eventsFolder+"/1.parquet"]
		delete(p.files, eventsFolder+"/1.parquet")
		d := openToFuzz(t, p.excused, eventsFolder)
		if d == nil {
			return
		}
		_, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{OnWarning: func(string) {}})
		if !orderly(err) {
			t.Fatal(err)
		}
		p.checkScans(t, p.queries[:1])
	})
}
