package indexes

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// When an index answers one side of an OR, whatever refutes the other side must leave the index's rows alone.
func TestOtherEvidenceKeepsTheRowsThatAnIndexProves(t *testing.T) {
	rows := make([]record, 100)
	for i := range rows {
		rows[i] = record{"a": int64(i * 7 % 10), "b": int64(2 * i)}
	}
	for name, layout := range map[string]tf.Layout{
		"page indexes":  {PageRows: 10, OffsetIndex: true, ColumnIndex: true},
		"dictionaries":  {Dictionary: tf.RLEDictionary},
		"bloom filters": {BloomBlocks: 64},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "lake")
			for file := range 2 {
				write(fmt.Sprintf("%s/%d.parquet", root, file), parquetFile([]tf.Field{leaf("a", int64Type, layout), leaf("b", int64Type, layout)}, rows, nil))
			}
			build(t, root, winnow.Options{}, keys("a"))
			for _, where := range []string{"(a < 3 OR b < 30) AND a < 9", "(a < 3 OR b = 31) AND a < 9", "(a < 3 AND b <> 31) OR a = 7"} {
				checkSameRows(t, root, always, where)
			}
		})
	}
}
