package paimon_test

import (
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnow/winnow"
)

func pathsUnder(t *testing.T, dir string) (paths []string) {
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// Indexes are on the files' own columns, whatever renames, casts, merges and deletions lie over them.
func TestIndexedTables(t *testing.T) {
	t.Parallel()
	const oneIn = 12
	var pruned int64
	for i, v := range append(viewsIn(t, unpack(t, "histories.tar.gz")), viewsIn(t, unpack(t, "fixtures.tar.gz"))...) {
		if i%oneIn != 0 || refusedFixtures[v.name] != "" {
			continue
		}
		table, random := v.load(t), rand.New(rand.NewPCG(uint64(i), 0))
		if len(table.rows) == 0 {
			continue
		}
		name, _, _ := strings.Cut(v.name, ".")
		root, dataset := filepath.Join(v.dir, name), noError(v.open(t, table.engine))(t)
		before := pathsUnder(t, root)
		var columns []string
		for _, column := range table.columns {
			column = `"` + column + `"`
			// Partition keys and nested columns are refused, by a drop as by a build.
			if _, err := dataset.DropIndexes(t.Context(), winnow.IndexOptions{Columns: []string{column}}); err == nil {
				columns = append(columns, column)
			}
		}
		if columns == nil {
			continue
		}
		noError(dataset.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: columns}))(t)
		others := slices.DeleteFunc(pathsUnder(t, root), func(path string) bool { return strings.HasPrefix(path, filepath.Join(root, ".winnow")) })
		if !slices.Equal(others, before) {
			t.Errorf("%s: the build wrote outside the table's .winnow", v.name)
		}
		for range 10 {
			pruned += table.check(t, table.randomCondition(random, 2), table.columns, "statistics", "condition-cache").RowGroupsPrunedIndex
		}
		noError(dataset.DropIndexes(t.Context(), winnow.IndexOptions{}))(t)
		if !slices.Equal(pathsUnder(t, root), before) {
			t.Errorf("%s: the drop did not leave the table as it was", v.name)
		}
	}
	if pruned == 0 {
		t.Error("no index pruned a row group")
	}
}
