package indexes

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// Each file has one column, so the sizes on disk are those of the column and of its index.
func TestAnIndexIsSmallerThanItsColumn(t *testing.T) {
	const files, rowsEach = 4, 20_000
	d := newDice(1)
	common := rand.NewZipf(d.Rand, 1.1, 2, 50_000)
	logLine := func(int) any {
		words := []string{pick(d, "INFO", "INFO", "INFO", "WARN", "ERROR"), fmt.Sprintf("took=%dms", d.IntN(900))}
		for range 4 + d.IntN(6) {
			words = append(words, strconv.FormatInt(scatter(int(common.Uint64()))&0x3fffffff, 36))
		}
		return strings.Join(words, " ")
	}
	for _, c := range []struct {
		name  string
		kind  tf.Type
		value func(id int) any
		text  bool
	}{
		{"random numbers", int64Type, func(id int) any { return scatter(id) }, false},
		{"numbers that repeat", int64Type, func(id int) any { return scatter(id) & 0xffff }, false},
		{"prices", doubleType, func(id int) any { return float64(uint64(scatter(id))%10_000_000) / 100 }, false},
		{"hexadecimal keys", textType, func(id int) any { return traceOf(id) }, false},
		{"the text of hexadecimal keys", textType, func(id int) any { return traceOf(id) }, true},
		{"the text of addresses", textType, func(id int) any { return fmt.Sprint("https://example.com/item/", scatter(id)&0xfffff) }, true},
		{"the text of log lines", textType, logLine, true},
	} {
		rows := make([]record, files*rowsEach)
		for id := range rows {
			rows[id] = record{"c": c.value(id)}
		}
		for codecName, codec := range map[string]tf.Codec{"zstd": tf.Zstd, "snappy": tf.Snappy} {
			t.Run(c.name+" under "+codecName, func(t *testing.T) {
				root := filepath.Join(t.TempDir(), "lake")
				for i, part := range slices.Collect(slices.Chunk(rows, rowsEach)) {
					write(fmt.Sprintf("%s/%d.parquet", root, i), parquetFile([]tf.Field{leaf("c", c.kind, tf.Layout{Codec: codec, PageRows: 5000})}, part, nil))
				}
				indexes, most := keys("c"), bytesUnder(root)
				if c.text {
					indexes, most = winnow.IndexOptions{TextColumns: []string{"c"}}, most/3
				}
				built := build(t, root, winnow.Options{}, indexes)
				size, shares := bytesUnder(filepath.Dir(built[0].Sidecar)), int64(0)
				for _, file := range built {
					shares += file.Bytes
				}
				t.Logf("the index takes %.2f of its column", float64(size)/float64(bytesUnder(root)))
				if size > most || shares > size || shares < size-files {
					t.Errorf("the index takes %d bytes, and the files' shares %d; want at most %d", size, shares, most)
				}
				for _, id := range []int{0, rowsEach + 4321, len(rows) - 1} {
					if r := checkSameRows(t, root, always, "c = "+literal(rows[id]["c"])); len(r.rows) == 0 {
						t.Errorf("row %d was not found", id)
					}
				}
			})
		}
	}
}

func bytesUnder(dir string) (size int64) {
	for _, name := range filesUnder(dir) {
		size += must(os.Stat(filepath.Join(dir, name))).Size()
	}
	return size
}
