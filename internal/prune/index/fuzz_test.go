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
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/storage"
)

// The fuzzers overwrite some bytes of an index whose checksums all pass. The rows
// may then be anything, but nothing may panic, hang or leave the files' rows.

// checkSurvives runs a scan that an index may mislead.
func checkSurvives(t *testing.T, d *winnow.Dataset, where string, rows int64, columns ...string) result {
	r, err := scan(t, d, where, columns...)
	// False page locations make the data itself look corrupt.
	if err != nil && !errors.Is(err, winnow.ErrCorrupt) && !errors.Is(err, winnow.ErrLimit) && !errors.Is(err, winnow.ErrUnsupported) {
		t.Fatalf("%s: %v", where, err)
	}
	if len(r.rows) > 0 && slices.Max(r.rows) >= rows || strings.Contains(fmt.Sprint(r.warnings), "internal error") {
		t.Fatalf("%s: got %d rows out of bounds, or the warnings %q", where, len(r.rows), r.warnings)
	}
	return r
}

func openToFuzz(t testing.TB, source string) *winnow.Dataset {
	opts := winnow.Options{IndexPolicy: "always", Disable: []winnow.Stage{"condition-cache"}}
	d, err := winnow.NewEngine(winnow.EngineOptions{Threads: 1, MemoryLimit: 64 << 20}).Open(t.Context(), opts, source)
	if err != nil && (errors.Is(err, fault.ErrInternal) || !errors.As(err, new(*winnow.FileError))) {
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
	checkStrategy(f, openToFuzz(f, data), "n = 700", "index")
	for at := 0; at < len(sound); at += len(sound) / 20 {
		f.Add(uint32(at), []byte{0xff, 0xff, 0x7f})
		f.Add(uint32(len(sound)-at/100), []byte{1})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		store.files[sidecar] = slices.Clone(sound)
		copy(store.files[sidecar][int(at)%len(sound):], patch)
		d := openToFuzz(t, data)
		for _, q := range fixtureQueries() {
			if r := checkSurvives(t, d, q.where, fixtureRows, "s"); !slices.IsSorted(r.rows) {
				t.Fatalf("%s: the rows are out of order", q.where)
			}
		}
	})
}

// farStore passes for a remote store, so that lookups fetch regions and the pages of their matches.
type farStore struct{ *ownStore }

func (farStore) Speed() (time.Duration, float64) { return time.Millisecond, 1e9 }

// fuzzSegment calls use with a store of events whose segment is patched. The first of the fuzzer's
// numbers chooses a section, the directories of all the files, or the manifest, so that small parts get their turn.
func fuzzSegment(f *testing.F, use func(t *testing.T, store *ownStore, queries []query)) {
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
		f.Add(uint8(i), int32(7), []byte{0xff, 0xff, 0x7f}, false)
		f.Add(uint8(i), int32(-20), []byte{1}, true)
	}
	f.Fuzz(func(t *testing.T, which uint8, at int32, patch []byte, far bool) {
		p := parts[int(which)%len(parts)]
		size := p.to - p.from
		store.files = maps.Clone(files)
		store.files[segment] = slices.Clone(sound)
		copy(store.files[segment][p.from+(int(at)%size+size)%size:p.to], patch)
		storage.Register("own", func(context.Context, storage.Options) (storage.Store, error) {
			if far {
				return farStore{store}, nil
			}
			return store, nil
		})
		use(t, store, p.queries)
	})
}

func checkEventsSurvive(t *testing.T, queries []query) {
	d := openToFuzz(t, eventsFolder)
	for i := 0; i < len(queries) && d != nil; i++ {
		checkSurvives(t, d, queries[i].where, int64(fixtureEvents[0].rows), "line", "tags")
	}
}

func FuzzSegment(f *testing.F) {
	fuzzSegment(f, func(t *testing.T, _ *ownStore, queries []query) { checkEventsSurvive(t, queries) })
}

// FuzzMerge has a build take one file out of the segment, and put another in.
func FuzzMerge(f *testing.F) {
	fuzzSegment(f, func(t *testing.T, store *ownStore, queries []query) {
		store.files[eventsFolder+"/new.parquet"] = store.files[eventsFolder+"/1.parquet"]
		delete(store.files, eventsFolder+"/1.parquet")
		d := openToFuzz(t, eventsFolder)
		if d == nil {
			return
		}
		_, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{OnWarning: func(string) {}})
		if errors.Is(err, fault.ErrInternal) {
			t.Fatal(err)
		}
		checkEventsSurvive(t, queries[:1])
	})
}
