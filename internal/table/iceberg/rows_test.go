package iceberg_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/base/memory"
	"github.com/winnow/winnow/internal/base/metrics"
	"github.com/winnow/winnow/internal/base/option"
	"github.com/winnow/winnow/internal/exec/scan"
	"github.com/winnow/winnow/internal/exec/split"
	"github.com/winnow/winnow/internal/format/schema"
	"github.com/winnow/winnow/internal/read/source"
	"github.com/winnow/winnow/internal/table"
	"github.com/winnow/winnow/internal/table/iceberg"
	"github.com/winnow/winnow/internal/testing/casefile"
	"github.com/winnow/winnow/internal/testing/laketest"
	"github.com/winnow/winnow/internal/testing/testenv"
	"github.com/winnow/winnow/storage"
)

func checkFolder(t *testing.T, dir string, queries int) {
	for _, name := range viewsIn(t, dir) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := load(t, dir, name)
			if name == "mixed_file_formats" {
				v.fails(t, winnow.Query{}, winnow.ErrUnsupported, "data file in Avro")
				return
			}
			v.checkAll(t, queries)
			v.checkSplits(t)
		})
	}
}

// Spark wrote these tables, and read their expected rows: see tools/iceberg.
func TestFixtures(t *testing.T) {
	if dir := os.Getenv("WINNOW_ICEBERG_TABLES"); dir != "" {
		checkFolder(t, dir, 100)
		return
	}
	checkFolder(t, fixtureDir, 20)
	checkFolder(t, testenv.Unpack(t, filepath.Join(fixtureDir, "fixtures.tar.gz")), 20)
}

// These come from other writers too.
func TestSamples(t *testing.T) { checkFolder(t, testenv.Shared(t, "data", "iceberg"), 30) }

func newEnv(t *testing.T) *table.Env {
	env := &table.Env{SchemaOptions: source.NewSchemaOptions(schema.Options{MaxDepth: option.DefaultSchemaDepth}), Threads: 1, OnWarning: quiet}
	casefile.SetUp(t, &env.Env, 0)
	return env
}

// checkSplits reads each split as another process would: from its JSON, with a cache of its own.
func (v *view) checkSplits(t *testing.T) {
	wheres := []condition{everyRow}
	if len(v.rows) > 0 {
		wheres = append(wheres, v.randomCondition(rand.New(rand.NewPCG(1, uint64(len(v.rows)))), 1))
	}
	for _, where := range wheres {
		whole := must(iceberg.Format.Open(storage.Local, v.source, table.Options{Tag: v.opts.Tag, Branch: v.opts.Branch}))
		q := split.Query{
			Filter: casefile.Filter(t, where.sql), Columns: schema.ArrowNames(v.schema.Fields()),
			Sizes: split.Sizes{Parallelism: 7, MinBytes: 1, MaxBytes: 1 << 30},
		}
		planned := must(split.New(newEnv(t), whole, q))
		planned = must(split.New(newEnv(t), iceberg.Format.Resume(table.Pinned{Pin: planned.Pin, Parts: split.Rejoin(planned.Splits)}), q))
		var got []record
		for _, parts := range planned.Splits {
			var pinned table.Pinned
			check(json.Unmarshal(must(json.Marshal(table.Pinned{Pin: planned.Pin, Parts: parts})), &pinned))
			env, q := newEnv(t), scan.Query{Filter: casefile.Filter(t, where.sql), Limit: -1, Sink: scan.Batches}
			s := must(scan.Start(env, scan.NewWorkers(1), memory.Pool{}, iceberg.Format.Resume(pinned), q))
			for {
				rows, batch, err := s.Next()
				if check(err); rows == 0 {
					break
				}
				got = laketest.AppendRecords(got, batch)
				batch.Release()
			}
			if env.Metrics.Get(metrics.ManifestsOpened) != 0 {
				t.Error("a split opened a manifest")
			}
		}
		if want := v.passing(where, nil); surplus(got, want) != nil || surplus(want, got) != nil {
			t.Errorf("where %s: the splits have %v more and %v fewer", where.sql, surplus(got, want), surplus(want, got))
		}
	}
}

func TestDefaultsAreNullWhereTheirStructIs(t *testing.T) {
	v := fixture(t, "evolved")
	for where, want := range map[string]string{
		"st.z = 'unset'":                        "[1 3]",
		"st.z IS DISTINCT FROM 'unset'":         "[2 4]",
		"st.z > c":                              "[1]",
		"(st.z, n) IN (('unset', -7), ('', 4))": "[1 3]",
		"st.z LIKE 'un%' OR st.z IS NULL":       "[1 2 3 4]",
	} {
		for _, disable := range [][]winnow.Stage{nil, {"all"}} {
			rows, _, err := scanRecords(t, v.open(t, disable...), winnow.Query{Where: where, Columns: []string{"id"}, OrderBy: "id", Limit: new(int64(9))})
			var ids []any
			for _, row := range rows {
				ids = append(ids, row["id"])
			}
			if err != nil || fmt.Sprint(ids) != want {
				t.Errorf("%s, without %v: got %v, %v; want %s", where, disable, ids, err, want)
			}
		}
	}
}

// retype changes a column's type in every schema, as a promotion does in the newest.
func (v *view) retype(name, to string) {
	v.editMetadata(func(m record) {
		for _, s := range m["schemas"].([]any) {
			for _, f := range s.(record)["fields"].([]any) {
				if f.(record)["name"] == name {
					f.(record)["type"] = to
				}
			}
		}
	})
}

func TestPromotions(t *testing.T) {
	t.Run("float to double", func(t *testing.T) {
		v := fixture(t, "by_identity")
		v.retype("c10", "double")
		v.schema = must(v.open(t).Schema(t.Context()))
		// No float is a tenth, and the nearest lies above it.
		for _, value := range []float64{0.1, float64(float32(0.1)), -1e300, 1e300, 2} {
			for _, operator := range []string{"=", "<>", "<", "<=", ">"} {
				v.check(t, comparison(v.field("c10"), operator, value), []string{"c10"})
				v.check(t, comparison(v.field("c10"), operator, value), []string{"c10"}, "all")
			}
		}
	})
	t.Run("date to timestamp", func(t *testing.T) {
		v := fixture(t, "by_time")
		for _, name := range []string{"c0", "c3", "c6"} {
			v.retype(name, "timestamp")
			for _, row := range v.rows {
				if date, ok := row[name].(string); ok {
					row[name] = date + "T00:00:00.000000000"
				}
			}
		}
		v.schema = must(v.open(t).Schema(t.Context()))
		v.checkAll(t, 60)
	})
}

// resequence gives all delete files of one content, and all data files, new sequence numbers.
func (v *view) resequence(content int32, deletes, data int64) {
	v.editFiles(func(entry, file record) {
		if file["content"] == content {
			entry["sequence_number"] = deletes
		} else if file["content"] == int32(0) {
			entry["sequence_number"] = data
		}
	})
}

func TestDeletesGoBySequenceNumber(t *testing.T) {
	count := func(v *view) int {
		rows, _, err := scanRecords(t, v.open(t), winnow.Query{})
		check(err)
		return len(rows)
	}
	for _, name := range []string{"orders", "imported"} { // one has a vector, and the other a position delete
		v := fixture(t, name)
		v.resequence(1, 7, 7)
		v.check(t, everyRow, nil)
		if v.resequence(1, 6, 7); count(v) != len(v.rows)+1 {
			t.Errorf("%s: a delete that is older than its data was applied", name)
		}
	}
	v := fixture(t, "equality")
	v.resequence(1, 0, 7)
	if v.resequence(2, 7, 7); count(v) != 72 {
		t.Errorf("equality deletes left %d of the 72 rows of their own commit", count(v))
	}
}

// Indexes are on the files' own columns, whatever renames and deletes lie over them.
func TestIndexes(t *testing.T) {
	for _, name := range []string{"equality", "evolved", "history_1"} {
		v := fixture(t, name)
		columns := map[bool][]string{false: {"id"}, true: {"id", "a", "n", "st.z"}}[name == "evolved"]
		must(v.open(t).BuildIndexes(t.Context(), winnow.IndexOptions{Columns: columns}))
		v.source, v.opts.IndexPolicy = v.current(), "always" // a metadata file finds its folder's indexes
		var pruned int64
		for id := range int64(30) {
			m := v.check(t, comparison(v.field("id"), "=", id), nil, "statistics", "dictionary", "page-index")
			pruned += m.FilesPrunedIndex + m.RowGroupsPrunedIndex
		}
		if pruned == 0 {
			t.Errorf("%s: no index pruned anything", name)
		}
	}
}

func TestFilesMayLieOutsideTheTable(t *testing.T) {
	v := fixture(t, "orders")
	outside, location := t.TempDir(), v.metadata()["location"].(string)
	check(os.Rename(filepath.Join(v.source, "data"), filepath.Join(outside, "a+b%2Fc")))
	move := func(path string) string {
		return strings.Replace(path, location+"/data", "file://"+outside+"/a+b%2Fc", 1)
	}
	v.editFiles(func(_, file record) {
		for key, value := range file {
			if text, ok := value.(string); ok && slices.Contains([]string{"file_path", "referenced_data_file"}, key) {
				file[key] = move(text)
			}
		}
	})
	v.check(t, everyRow, nil)
	v.source = mirrored(v.source)
	v.fails(t, winnow.Query{}, winnow.ErrUnsupported, "remote Iceberg table with the local file")
}

func TestDeletedKeysCountAgainstTheMemoryLimit(t *testing.T) {
	v := fixture(t, "equality")
	env := newEnv(t)
	whole := must(iceberg.Format.Open(storage.Local, v.source, table.Options{}))
	snapshot := must(whole.Snapshot(env, table.Scope{}))
	for _, f := range must(table.AllFiles(snapshot)) {
		if f.Wanted != nil {
			must(f.Wanted())
		}
	}
	held := env.Budget.Used()
	if check(snapshot.Close()); held == 0 || env.Budget.Used() != 0 {
		t.Errorf("the keys took %d bytes, and %d once the snapshot was closed", held, env.Budget.Used())
	}
}
