package indexes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

// copyVersion1 lays folders over each other, and gives their files the time that testdata/v1/make.py gave them.
func copyVersion1(t *testing.T, folders ...string) string {
	root, modified := filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "lake"), time.Unix(1_767_225_600, 0)
	for _, folder := range folders {
		check(os.CopyFS(root, os.DirFS(folder)))
	}
	for _, name := range filesUnder(root) {
		check(os.Chtimes(filepath.Join(root, name), modified, modified))
	}
	return root
}

// moveApart puts the sidecars of each partition where version 1 kept them under an index folder.
func moveApart(t *testing.T, root string) (indexDir string) {
	indexDir = t.TempDir()
	for _, sidecars := range must(filepath.Glob(filepath.Join(root, "*", ".winnow"))) {
		check(os.Rename(sidecars, fmt.Sprintf("%s/%016x", indexDir, xxhash.Sum64String(filepath.Dir(sidecars)))))
	}
	return indexDir
}

func sidecarsUnder(dir string) []string {
	return slices.DeleteFunc(filesUnder(dir), func(name string) bool { return !strings.HasSuffix(name, ".wnx") })
}

// checkServes requires that indexes answer each filter, with the right rows.
func checkServes(t *testing.T, source string, opts winnow.Options, filters ...string) (filesPrunedByIndex int64) {
	t.Helper()
	for _, where := range filters {
		r := checkSameRows(t, source, opts, where)
		if len(r.rows) == 0 || r.warnings != nil {
			t.Errorf("%s: got %d rows and the warnings %q", where, len(r.rows), r.warnings)
		}
		filesPrunedByIndex += r.FilesPrunedIndex
		plan := must(open(t, source, opts).Explain(t.Context(), winnow.Query{Where: where}, winnow.ExplainOptions{Analyze: true})).Filters[0]
		if plan.Strategy != "index" {
			t.Errorf("%s has the strategy %s: %s", where, plan.Strategy, plan.Reason)
		}
	}
	return filesPrunedByIndex
}

// checkMigrates builds with no column named, and requires segments with both indexes in place of the sidecars.
func checkMigrates(t *testing.T, source string, opts winnow.Options, column, textColumn string) {
	t.Helper()
	for _, file := range build(t, source, opts, winnow.IndexOptions{}) {
		if file.Action != "built" || filepath.Ext(file.Sidecar) != ".wns" || !hasIndex(file, column, "values") || !hasIndex(file, textColumn, "trigrams") {
			t.Errorf("got %+v", file)
		}
	}
	if left := sidecarsUnder(cmp.Or(opts.IndexDir, source)); len(left) > 0 {
		t.Errorf("the build left %q", left)
	}
}

var version1Filters = []string{"k = 1430", "k IN (2, 4, 3000)", "k BETWEEN 100 AND 120", "k IS NULL", "body LIKE '%item/1234%'"}

func TestVersion1ServesUntilABuildMigratesIt(t *testing.T) {
	for name, apart := range map[string]bool{"beside the data": false, "in an index folder": true} {
		t.Run(name, func(t *testing.T) {
			root, opts := copyVersion1(t, "testdata/v1/events"), always
			if apart {
				opts.IndexDir = moveApart(t, root)
			}
			checkServes(t, root, opts, version1Filters...)
			for _, file := range must(open(t, root, opts).Indexes(t.Context())) {
				if filepath.Ext(file.Sidecar) != ".wnx" || !hasIndex(file, "k", "values") || !hasIndex(file, "body", "trigrams") {
					t.Errorf("got %+v", file)
				}
			}

			checkMigrates(t, root, opts, "k", "body")
			if checkServes(t, root, opts, version1Filters...) == 0 {
				t.Error("the new index pruned no file")
			}
			for _, partition := range []string{"day=1", "day=2"} {
				if _, err := os.Stat(filepath.Join(root, partition, ".winnow")); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%s still has its .winnow: %v", partition, err)
				}
			}
		})
	}
}

func TestVersion1OfAPaimonTable(t *testing.T) {
	root := copyVersion1(t, testdata+"paimon/four_manifests_append", "testdata/v1/paimon")
	opts := winnow.Options{IndexPolicy: "always", Disable: []winnow.Stage{"statistics", "bucket", "dictionary"}}
	checkServes(t, root, opts, "id = 3", "payload LIKE '%v11%'")
	checkMigrates(t, root, opts, "id", "payload")
	if checkServes(t, root, opts, "id = 3", "payload LIKE '%v11%'") == 0 {
		t.Error("the new index pruned no file")
	}
}

func TestVersion1MigratesOnePartitionAtATime(t *testing.T) {
	root := copyVersion1(t, "testdata/v1/events")
	checkMigrates(t, filepath.Join(root, "day=1"), always, "k", "body")
	if left := sidecarsUnder(root); len(left) != 1 {
		t.Errorf("the other partition's sidecar alone should be left, and there are %q", left)
	}
	checkServes(t, root, always, version1Filters...)
	build(t, root, always, keys("id"))
	for _, file := range must(open(t, root, always).Indexes(t.Context())) {
		if filepath.Ext(file.Sidecar) != ".wns" || len(file.Columns) != 3 {
			t.Errorf("got %+v", file)
		}
	}
}

func TestVersion1OfAFileThatHasChanged(t *testing.T) {
	root := copyVersion1(t, "testdata/v1/events")
	fields := []tf.Field{leaf("id", int64Type, tf.Layout{}), leaf("k", int64Type, tf.Layout{}), leaf("body", textType, tf.Layout{})}
	rows := []record{{"id": int64(-1), "k": int64(1430), "body": "item/1234"}, {"id": int64(-2), "k": int64(7), "body": ""}}
	write(filepath.Join(root, "day=1/b.parquet"), parquetFile(fields, rows, nil))
	check(os.Remove(filepath.Join(root, "day=2/a.parquet")))
	for _, where := range version1Filters {
		checkSameRows(t, root, always, where)
	}
	checkMigrates(t, root, always, "k", "body")
	checkServes(t, root, always, "k = 7", "body LIKE '%item/1234%'")
}

func TestADropDeletesVersion1(t *testing.T) {
	root := copyVersion1(t, "testdata/v1/events")
	must(newEngine().DropIndexes(t.Context(), winnow.Options{}, winnow.IndexOptions{}, root))
	if left := filesUnder(filepath.Dir(root)); len(left) != 3 {
		t.Errorf("got the files %q", left)
	}
}
