package index_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnow/winnow"
)

// A damaged segment warns, and so shows whether a scan looked.
func TestOneSmallGroupOfManyIsTestedWithoutALook(t *testing.T) {
	const groups, groupRows = 100, 500
	key := func(row int) int { return scatter(row, 1000) }
	path := write(t, filepath.Join(t.TempDir(), "many.parquet"), parquetFile(slices.Repeat([]int{groupRows}, groups),
		column{"id", int64Type, func(row int) any { return row }},
		column{"k", int64Type, func(row int) any { return key(row) }}))
	write(t, placeOf(path)+"/a.wns", []byte("damaged"))

	one := query{"k > 500 AND id < 500", func(row int) bool { return key(row) > 500 && row < 500 }}
	if r := one.check(t, open(t, path, winnow.Options{}), groups*groupRows); r.warnings != nil {
		t.Errorf("looked for one row group: %v", r.warnings)
	}
	two := query{"k > 500 AND id < 1000", func(row int) bool { return key(row) > 500 && row < 1000 }}
	if r := two.check(t, open(t, path, winnow.Options{}), groups*groupRows); r.warnings == nil {
		t.Error("did not look for two row groups")
	}
}
