package index_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/winnow/winnow"
)

func TestBuildThatCannotSpillKeepsToItsMemory(t *testing.T) {
	const rows, width = 200_000, 200
	dir := t.TempDir()
	path := write(t, filepath.Join(dir, "a.parquet"), parquetFile([]int{rows},
		column{"text", textType, func(row int) any { return fmt.Sprintf("%0*d", width, row) }}))
	engine := winnow.NewEngine(winnow.EngineOptions{Threads: 1, MemoryLimit: 8 << 20})
	d := must(engine.Open(t.Context(), winnow.Options{}, path))
	t.Setenv("TMPDIR", filepath.Join(dir, "absent"))

	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection empties the pools
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"text"}})
	runtime.ReadMemStats(&after)

	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got the error %v, want that of the absent folder", err)
	}
	// Growing a slice to hold the column allocates five times its size. Pools that drop buffers allocate less.
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= 4*rows*width {
		t.Errorf("allocated %d bytes, for a column of %d", allocated, rows*width)
	}
	if _, err := os.Stat(placeOf(path)); err == nil {
		t.Error("the failed build left a folder for its index")
	}
}
