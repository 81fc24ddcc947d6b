package indexes

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// rebuild checks that a build reads just these data files, and leaves only segments that cover a file.
func (w *watched) rebuild(t *testing.T, changed ...string) []winnow.FileIndex {
	t.Helper()
	w.take()
	files := build(t, watchedLake, winnow.Options{}, winnow.IndexOptions{})
	if read, _ := w.take(); !slices.Equal(read, changed) {
		t.Errorf("the build read %q, want %q", read, changed)
	}
	if stored := filesUnder(w.local(watchedHost + "/.lake.winnow")); len(stored) != len(segmentsOf(files)) {
		t.Errorf("the index has the files %q, and uses %q", stored, segmentsOf(files))
	}
	return files
}

func TestARebuildReadsOnlyNewFilesAndKeepsSegmentsFew(t *testing.T) {
	const first, added = 20, 40
	w := newWatched(t)
	w.addTiny(0, first)
	build(t, watchedLake, winnow.Options{}, winnow.IndexOptions{Columns: []string{"key"}, TextColumns: []string{"trace"}})
	w.rebuild(t)
	for file := first; file < first+added; file++ {
		w.addTiny(file, file+1)
		if segments := segmentsOf(w.rebuild(t, tinyURL(file))); len(segments) > 2*bits.Len(uint(file)) {
			t.Errorf("%d files have %d segments", file+1, len(segments))
		}
	}
	for id := 3; id < (first+added)*tinyRows; id += 10 * tinyRows {
		w.lookUp(t, first+added, keyIs(id), int64(id))
		r := scan(t, open(t, watchedLake, always), fmt.Sprintf("trace LIKE '%%%s%%'", traceOf(id)[4:28]))
		if !slices.Equal(r.ids(), []int64{int64(id)}) || r.FilesPlanned != 1 {
			t.Errorf("a part of the trace of %d gave the ids %v, from %d files", id, r.ids(), r.FilesPlanned)
		}
	}
}

func TestARebuildPurgesFilesThatAreGoneOrChanged(t *testing.T) {
	const files = 30
	w := newWatched(t)
	w.addTiny(0, files)
	for _, change := range []func() (reread []string){
		func() []string {
			check(os.Remove(w.local(tinyURL(11))))
			return nil
		},
		func() []string {
			write(w.local(tinyURL(12)), spans(12*tinyRows, 1, tf.Layout{}))
			return []string{tinyURL(12)}
		},
	} {
		before := segmentsOf(build(t, watchedLake, winnow.Options{}, keys("key")))
		after := segmentsOf(w.rebuild(t, change()...))
		if _, err := os.Stat(w.local(before[0])); len(before) != 1 || err == nil {
			t.Errorf("the segments were %q and are %q, so one still has the old values", before, after)
		}
		w.lookUp(t, files-1, keyIs(11*tinyRows))
		w.lookUp(t, files-1, keyIs(12*tinyRows), 12*tinyRows)
	}
	w.lookUp(t, files-1, keyIs(12*tinyRows+1))
}

func TestARebuildReplacesADamagedSegment(t *testing.T) {
	const files, id = 30, 200
	for name, damage := range map[string]func(data []byte) []byte{
		"cut short":         func(data []byte) []byte { return data[:len(data)/2] },
		"emptied":           func([]byte) []byte { return nil },
		"an early bit":      func(data []byte) []byte { data[100] ^= 1; return data },
		"a bit in the half": func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t)
			w.addTiny(0, files)
			segment := w.local(build(t, watchedLake, winnow.Options{}, keys("key"))[0].Sidecar)
			damaged := damage(must(os.ReadFile(segment)))
			write(segment, damaged)
			checkSameRows(t, watchedLake, always, keyIs(id))

			build(t, watchedLake, winnow.Options{}, keys("key"))
			if left, err := os.ReadFile(segment); err == nil && slices.Equal(left, damaged) {
				t.Error("the damaged segment is still there")
			}
			w.lookUp(t, files, keyIs(id), id)
		})
	}
}

// A store that takes no more writes leaves what a kill at that point would.
func TestABuildMayStopAtAnyWrite(t *testing.T) {
	const files = 12
	errStopped := errors.New("the store takes no more writes")
	for allowed := int64(0); ; allowed++ {
		w := newWatched(t)
		for file := 0; file < files; file += 4 {
			w.addTiny(file, file+4)
			build(t, watchedLake, winnow.Options{}, keys("key"))
		}
		check(os.Remove(w.local(tinyURL(1))))
		write(w.local(tinyURL(9)), spans(9*tinyRows+1, 5, tf.Layout{}))
		w.addTiny(files, files+1)

		var writes atomic.Int64
		w.beforeWrite = func() error {
			if writes.Add(1) > allowed {
				return errStopped
			}
			return nil
		}
		_, err := newEngine().BuildIndexes(t.Context(), winnow.Options{}, keys("trace"), watchedLake)
		if err != nil && !errors.Is(err, errStopped) || err == nil && allowed == 0 {
			t.Fatalf("after %d writes: %v", allowed, err)
		}
		for file := range files + 1 {
			checkSameRows(t, watchedLake, always, keyIs(file*tinyRows)+" OR "+traceIs(file*tinyRows+2))
		}
		for _, file := range must(open(t, watchedLake, always).Indexes(t.Context())) {
			if file.File != tinyURL(9) && file.File != tinyURL(files) && !hasIndex(file, "key", "values") {
				t.Errorf("after %d writes a file has lost its index: %+v", allowed, file)
			}
		}

		w.beforeWrite = nil
		build(t, watchedLake, winnow.Options{}, keys("key", "trace"))
		w.rebuild(t)
		w.lookUp(t, files, traceIs(9*tinyRows+1), 9*tinyRows+1)
		if writes.Load() <= allowed || t.Failed() {
			return
		}
	}
}

func TestAnExpressionThatFailsOnARowFailsTheBuild(t *testing.T) {
	dir := t.TempDir()
	write(filepath.Join(dir, "lake", "a.parquet"), spans(0, tinyRows, tf.Layout{}))
	_, err := newEngine().BuildIndexes(t.Context(), winnow.Options{}, keys("100 // (id - 7)"), filepath.Join(dir, "lake"))
	if err == nil || len(filesUnder(dir)) != 1 {
		t.Errorf("got the error %v, and the files %q", err, filesUnder(dir))
	}
}

// While one build runs, or after it was killed, a file's old segment may lie beside its new one.
func TestABuildOfOneFileKeepsTheNewerIndexOfAnother(t *testing.T) {
	root := filepath.Join(t.TempDir(), "lake")
	one, other := filepath.Join(root, "a.parquet"), filepath.Join(root, "b.parquet")
	write(one, spans(0, tinyRows, tf.Layout{}))
	write(other, spans(tinyRows, tinyRows, tf.Layout{}))
	segment := build(t, root, winnow.Options{}, keys("key"))[0].Sidecar
	old, before := must(os.ReadFile(segment)), must(os.Stat(other))

	write(other, spans(2*tinyRows, tinyRows, tf.Layout{})) // of the same size
	check(os.Chtimes(other, before.ModTime(), before.ModTime()))
	build(t, root, winnow.Options{}, keys("key"))
	write(segment, old)

	build(t, one, winnow.Options{}, keys("key"))
	checkSameRows(t, root, always, keyIs(2*tinyRows))
	for _, file := range must(open(t, root, always).Indexes(t.Context())) {
		if !hasIndex(file, "key", "values") {
			t.Errorf("got %+v", file)
		}
	}
}

// Builds that overlap each write a segment, and a third may come before either has joined the two.
func TestABuildOfOneFileKeepsAllColumnsOfAnother(t *testing.T) {
	root := filepath.Join(t.TempDir(), "lake")
	one := filepath.Join(root, "a.parquet")
	write(one, spans(0, tinyRows, tf.Layout{}))
	write(filepath.Join(root, "b.parquet"), spans(tinyRows, tinyRows, tf.Layout{}))
	segment := build(t, root, winnow.Options{}, keys("key"))[0].Sidecar
	first := must(os.ReadFile(segment))
	check(os.Remove(segment))
	build(t, root, winnow.Options{}, keys("trace"))
	write(segment, first)

	build(t, one, winnow.Options{}, keys("id"))
	for _, file := range build(t, root, winnow.Options{}, keys("id")) {
		if !hasIndex(file, "key", "values") || !hasIndex(file, "trace", "values") {
			t.Errorf("got %+v", file)
		}
	}
}
