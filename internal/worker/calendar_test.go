package worker

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testfile"
)

// writeDay writes a row that has a day, alone and in a list, as a version of Spark would.
func writeDay(t *testing.T, path, version string, day int32) {
	date, value := testfile.Type{Physical: testfile.Int32, Logical: testfile.Date}, binary.LittleEndian.AppendUint32(nil, uint32(day))
	f := testfile.File{
		Fields:  []testfile.Field{{Name: "day", Type: date}, {Name: "days", Kind: testfile.List, Fields: []testfile.Field{{Type: date}}}},
		Columns: [][]any{{value}, {[]any{value}}},
		EditFooter: func(footer testfile.Struct) {
			footer["5:key_value_metadata"] = []any{testfile.Struct{"1:key": "org.apache.spark.version", "2:value": version}}
		},
	}
	check(t, os.WriteFile(path, f.Bytes(), 0o644))
}

func TestEachFileHasItsOwnCalendar(t *testing.T) {
	const lastJulianDay = -141_428
	worker := start(t)
	for _, c := range []struct {
		ends, middle     string
		endDay, otherDay int32
		refused          bool
	}{
		{"3.5.0", "2.4.8", 0, lastJulianDay, true},
		{"3.5.0", "2.4.8", lastJulianDay, lastJulianDay + 1, false},
		{"2.4.8", "3.5.0", 0, lastJulianDay, false},
	} {
		dir := t.TempDir()
		writeDay(t, filepath.Join(dir, "a.parquet"), c.ends, c.endDay)
		writeDay(t, filepath.Join(dir, "b.parquet"), c.middle, c.otherDay)
		writeDay(t, filepath.Join(dir, "c.parquet"), c.ends, c.endDay)
		for _, column := range []string{"day", "days"} {
			want, s, request, err := wholeScan(t, dir, winnow.Options{}, winnow.Query{Columns: []string{column}})
			check(t, err)
			request["maxBytes"] = 1 << 30
			got, err := worker.read(request, worker.plan(request, nil), s)
			if named := strings.Contains(fmt.Sprint(err), "b.parquet"); c.refused != named || !named && !slices.Equal(slices.Concat(got...), want) {
				t.Errorf("%+v, column %s: got %q and error %v", c, column, got, err)
			}
		}
	}
}
