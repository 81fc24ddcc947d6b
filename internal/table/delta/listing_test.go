package delta_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/io/objectstore"
	"github.com/winnow/winnow/internal/testing/s3test"
	"github.com/winnow/winnow/storage"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// A writer cleans the log after a checkpoint, which is no new version.
func TestTheLogIsCleanedUnderAnOpenTable(t *testing.T) {
	dir := fixtures(t)
	checkpoint, aside := logPath(dir, "history", 6, "checkpoint.parquet"), dir+"/aside"
	must(0, os.Rename(checkpoint, aside))
	v := load(t, dir, "history")
	v.check(v.pruned, everyRow)
	must(0, os.Rename(aside, checkpoint))
	for version := range 6 {
		removeAll(logPath(dir, "history", version, "*"))
	}
	id := operand{"id"}
	for _, d := range []*winnow.Dataset{v.pruned, v.unpruned} { // of which one lacks only statistics, and the other its files too
		v.check(d, id.is("=", id.values(v.rows)[0]))
	}
}

// skipping is distant with a listing that can begin anywhere. It counts those of a whole log.
type skipping struct {
	distant
	whole *atomic.Int32
}

func (s skipping) List(ctx context.Context, dir string) ([]storage.Object, error) {
	if path.Base(dir) == "_delta_log" {
		s.whole.Add(1)
	}
	return s.distant.List(ctx, dir)
}

func (s skipping) ListAfter(ctx context.Context, dir, name string) ([]storage.Object, error) {
	objects, err := s.distant.List(ctx, dir)
	return slices.DeleteFunc(objects, func(obj storage.Object) bool { return path.Base(obj.Path) <= name }), err
}

func TestARemoteLogIsListedFromItsHint(t *testing.T) {
	store, dir := skipping{whole: new(atomic.Int32)}, fixtures(t)
	storage.Register("distant", func(context.Context, storage.Options) (storage.Store, error) { return store, nil })
	for _, c := range []struct {
		hint, view string
		enough     bool
	}{
		{`{"size":9,"version":6}`, "history", true},
		{`{"version":3}`, "history", true},
		{`{"version":3}`, "history@4", true},
		{`{"version":6}`, "history@4", false},
		{`{"version":7}`, "history", false},
		{`{"version":99}`, "history", false},
		{`{"vers`, "history", false},
	} {
		write(dir+"/history/_delta_log/_last_checkpoint", c.hint)
		store.whole.Store(0)
		loadFrom(t, dir, c.view, distantRoot+dir).checkWhole()
		if listed := store.whole.Load(); (listed == 0) != c.enough {
			t.Errorf("%+v: the whole log was listed %d times", c, listed)
		}
	}
}

func TestS3ListsOnlyWhatIsNeeded(t *testing.T) {
	folder, dir := s3test.New(t), fixtures(t)
	const page = 4
	for i := range 2 * page {
		write(fmt.Sprint(dir, "/history/stray-", i), "x")
	}
	root := folder.PutTree("history", dir+"/history")
	store := must(storage.Connect(t.Context(), root, storage.Options{})).(*objectstore.Store)
	store.PageSize = page
	for until, whole := range map[string]bool{"_delta_log": false, "absent": true} {
		got := must(store.ListUntil(t.Context(), root, []string{until}))
		if slices.ContainsFunc(got, func(obj storage.Object) bool { return path.Base(obj.Path) == "stray-7" }) != whole {
			t.Errorf("until %s: got %v", until, got)
		}
	}
	var names []string
	for _, obj := range must(store.ListAfter(t.Context(), root+"/_delta_log", fmt.Sprintf("%020d", 6))) {
		names = append(names, path.Base(obj.Path))
	}
	if first := slices.Min(slices.DeleteFunc(names, func(name string) bool { return name[0] != '0' })); first != fmt.Sprintf("%020d.checkpoint.parquet", 6) {
		t.Errorf("the listing begins at %s", first)
	}
	loadFrom(t, dir, "history", strings.TrimSuffix(root, "/history")).checkWhole()
}

func TestACommitOnS3IsSeenByAnOpenTable(t *testing.T) {
	const protocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":1}}` + "\n"
	folder := s3test.New(t)
	folder.Put("table/_delta_log/00000000000000000000.json", []byte(protocol+metadataWithColumn("before")))
	d := must(winnow.Open(t.Context(), folder.URL+"/table"))
	for _, want := range []string{"before", "before", "after"} {
		if want == "after" {
			folder.Put("table/_delta_log/00000000000000000001.json", []byte(metadataWithColumn(want)))
		}
		s := must(d.Scan(t.Context(), winnow.Query{}))
		if got := s.Schema().Field(0).Name; got != want {
			t.Errorf("the column is %s, want %s", got, want)
		}
		s.Close()
	}
}

func metadataWithColumn(name string) string {
	schema := fmt.Sprintf(`{"type":"struct","fields":[{"name":%q,"type":"long","nullable":true,"metadata":{}}]}`, name)
	return fmt.Sprintf(`{"metaData":{"id":"t","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[]}}`, schema)
}

func TestInspectUsesTheTablesNamesWithinLists(t *testing.T) {
	dir := t.TempDir()
	must(0, os.MkdirAll(dir+"/mapped/_delta_log", 0o755))
	inner := arrow.StructOf(arrow.Field{Name: "col-2", Type: arrow.PrimitiveTypes.Int64})
	stored := arrow.NewSchema([]arrow.Field{{Name: "col-1", Type: arrow.ListOf(inner)}}, nil)
	rows := must(array.TableFromJSON(memory.DefaultAllocator, stored, []string{`[{"col-1":[{"col-2":7}]}]`}))
	defer rows.Release()
	must(0, pqarrow.WriteTable(rows, must(os.Create(dir+"/mapped/a")), 1, nil, pqarrow.DefaultWriterProps()))
	const field = `{"type":"struct","fields":[{"name":%q,"type":%s,"metadata":{"delta.columnMapping.physicalName":%q}}]}`
	columns := fmt.Sprintf(field, "items", `{"type":"array","elementType":`+fmt.Sprintf(field, "price", `"long"`, "col-2")+"}", "col-1")
	const commit = `{"protocol":{"minReaderVersion":2}} {"add":{"path":"a"}} {"metaData":{"schemaString":%q,"configuration":{"delta.columnMapping.mode":"name"}}}`
	write(logPath(dir, "mapped", 0, "json"), fmt.Sprintf(commit, columns))

	var report struct{ Columns []struct{ Name string } }
	must(0, json.Unmarshal(must(json.Marshal(must(must(open(t, dir+"/mapped", winnow.Options{})).Inspect(t.Context())))), &report))
	if len(report.Columns) != 1 || report.Columns[0].Name != "items.list.element.price" {
		t.Errorf("got %v", report.Columns)
	}
}
