package indexes

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testing/laketest"
	"github.com/winnow/winnow/internal/testing/testenv"
)

const testdata = "../../../testdata/"

// TestHistories builds at some snapshots and queries at others, in tables that the formats' own
// writers gave updates, deletions of every kind, compactions, and columns that were renamed or widened.
func TestHistories(t *testing.T) {
	for _, c := range []struct {
		archive   string
		snapshots func(root string) []int64
		tables    []string
	}{
		{"iceberg/fixtures.tar.gz", icebergSnapshots, []string{"history_0", "history_1", "history_2", "equality", "evolved"}},
		{"delta/histories.tar.gz", numbered("_delta_log", "", ".json"), []string{"history_0", "history_1", "history_3"}},
		{"paimon/histories.tar.gz", numbered("snapshot", "snapshot-", ""), []string{
			"history_000_deduplicate", "history_003_vectors", "history_006_partial", "history_017_append",
		}},
	} {
		t.Run(filepath.Dir(c.archive), func(t *testing.T) {
			dir, pruned := testenv.Unpack(t, testdata+c.archive, c.tables...), 0
			for i, name := range c.tables {
				root := filepath.Join(dir, name)
				pruned += travel(t, newDice(setting("WINNOW_MIX_SEED", 1)+i), root, c.snapshots(root))
			}
			t.Logf("an index pruned in %d queries", pruned)
			if pruned < 5*len(c.tables) {
				t.Errorf("an index pruned in only %d queries", pruned)
			}
		})
	}
}

// numbered lists the snapshots of a table that has a file for each.
func numbered(folder, prefix, suffix string) func(root string) []int64 {
	return func(root string) (ids []int64) {
		for _, name := range filesUnder(filepath.Join(root, folder)) {
			id, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(name, prefix), suffix), 10, 64)
			if err == nil && id > 0 {
				ids = append(ids, id)
			}
		}
		return ids
	}
}

func icebergSnapshots(root string) []int64 {
	ids := map[int64]bool{}
	for _, path := range must(filepath.Glob(filepath.Join(root, "metadata", "*.metadata.json"))) {
		var metadata struct {
			Snapshots []struct {
				ID int64 `json:"snapshot-id"`
			}
		}
		check(json.Unmarshal(must(os.ReadFile(path)), &metadata))
		for _, snapshot := range metadata.Snapshots {
			ids[snapshot.ID] = true
		}
	}
	return slices.Sorted(maps.Keys(ids))
}

// travel returns how many of its queries an index pruned.
func travel(t *testing.T, d *dice, root string, snapshots []int64) (pruned int) {
	engine := newEngine()
	for step := range setting("WINNOW_MIX_STEPS", defaultSteps) / 4 {
		// Statistics would leave an index little to prune in files so small.
		opts := winnow.Options{Snapshot: pick(d, snapshots...), IndexPolicy: pick(d, "always", pick(d, policies...)), Disable: []winnow.Stage{"statistics"}}
		indexed, plain := must(engine.Open(t.Context(), opts, root)), open(t, root, withoutIndex(opts))
		rows := scan(t, plain, "").rows
		fields := slices.DeleteFunc(must(plain.Schema(t.Context())).Fields(), func(f arrow.Field) bool { return arrow.IsNested(f.Type.ID()) })
		if step%3 == 0 {
			for _, field := range some(d, 2, fields) {
				_, err := indexed.BuildIndexes(t.Context(), keys(`"`+field.Name+`"`))
				if err != nil && !refusesColumn(err) {
					t.Fatalf("%s at %d: building on %s: %v", root, opts.Snapshot, field.Name, err)
				}
			}
		}
		for range min(len(rows), 8) {
			comparison := func() string {
				field := pick(d, fields...)
				value := laketest.Literal(field.Type, pick(d, rows...)[field.Name])
				return fmt.Sprintf(`"%s" %s`, field.Name, pick(d, "= "+value, "= "+value, "= "+value, "<> "+value, "< "+value, "IS NULL"))
			}
			where := pick(d, comparison(), comparison(), comparison()+pick(d, " AND ", " OR ", " AND NOT ")+comparison())
			got, want := scan(t, indexed, where), scan(t, plain, where)
			if err := got.differs(want, false); err != nil {
				t.Fatalf("%s at %d under %s, where %s: %v", root, opts.Snapshot, opts.IndexPolicy, where, err)
			}
			count, _, err := indexed.Count(t.Context(), winnow.Query{Where: where})
			if err != nil || count != int64(len(want.rows)) {
				t.Fatalf("%s at %d under %s, where %s: counted %d, %v; want %d", root, opts.Snapshot, opts.IndexPolicy, where, count, err, len(want.rows))
			}
			if got.prunedByIndex() {
				pruned++
			}
		}
	}
	return pruned
}

// refusesColumn reports whether a build failed because no file stores its column, as with a partition.
func refusesColumn(err error) bool { return errors.Is(err, winnow.ErrInvalid) }

func TestAnExpressionOnAColumnWhoseTypeWasAltered(t *testing.T) {
	root := filepath.Join(t.TempDir(), "table")
	check(os.CopyFS(root, os.DirFS(testenv.Shared(t, "data", "paimon", "append_table_alter_table_with_cast"))))
	build(t, root, winnow.Options{}, keys("f3 + 1"))
	if r := checkSameRows(t, root, always, "f3 + 1 > 0"); len(r.rows) == 0 {
		t.Error("no row was found")
	}
}
