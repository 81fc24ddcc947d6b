package worker

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testing/s3test"
	"github.com/winnow/winnow/internal/testing/testenv"
	"github.com/winnow/winnow/internal/testing/testfile"
	_ "github.com/winnow/winnow/storage/s3"
)

// scattered returns a file whose ids are n, 100+n and so on, so that statistics rule out little.
func scattered(n int) []byte {
	const rows = 50
	var ids, negated []any
	for i := range int64(rows) {
		ids = append(ids, binary.LittleEndian.AppendUint64(nil, uint64(100*i+int64(n))))
		negated = append(negated, binary.LittleEndian.AppendUint64(nil, uint64(-100*i-int64(n))))
	}
	number := testfile.Type{Physical: testfile.Int64}
	f := testfile.File{
		Fields:  []testfile.Field{{Name: "id", Type: number}, {Name: "negated", Type: number}},
		Columns: [][]any{ids, negated}, Groups: []int{rows}, CreatedBy: "parquet-mr version 1.15.0",
	}
	return f.Bytes()
}

func nameOfFile(n int) string { return fmt.Sprintf("day=%d/%02d.parquet", n%2, n) }

func writeScattered(t *testing.T, dir string, from, to int) {
	for n := from; n < to; n++ {
		path := filepath.Join(dir, nameOfFile(n))
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, scattered(n), 0o644))
	}
}

// build is one that has been divided.
type build struct {
	client
	division
	request object
	frames  frames
}

func (c client) divide(request object, columns ...string) *build {
	c.t.Helper()
	got, err := c.ask(testToken, with(request, object{"do": "divide", "columns": columns, "parallelism": 3}), nil)
	check(c.t, err)
	b := &build{client: c, frames: got}
	check(c.t, json.Unmarshal(got[answerFrame][0], &b.division))
	b.request = with(request, object{"format": b.Format, "columns": b.Columns, "textColumns": b.TextColumns})
	return b
}

// runTasks builds all the shares side by side, each so many times.
func (b *build) runTasks(copies int) *build {
	var tasks sync.WaitGroup
	for _, share := range slices.Repeat(b.frames[splitFrame], copies) {
		tasks.Go(func() {
			if _, err := b.ask(testToken, with(b.request, object{"do": "index share"}), frames{pinFrame: b.frames[pinFrame], splitFrame: {share}}); err != nil {
				b.t.Error(err)
			}
		})
	}
	tasks.Wait()
	return b
}

// finish checks how many files were given to tasks, how many those left unread, and how many there are.
func (b *build) finish(inTasks, left, files int) (summary indexSummary) {
	b.t.Helper()
	got, err := b.ask(testToken, with(b.request, object{"do": "index"}), nil)
	check(b.t, err)
	check(b.t, json.Unmarshal(got[answerFrame][0], &summary))
	if b.Files != inTasks || summary.Built != left || summary.Files != files {
		b.t.Errorf("tasks were given %d files and left %d, of %d; want %d, %d and %d", b.Files, summary.Built, summary.Files, inTasks, left, files)
	}
	return summary
}

func countsOf(t *testing.T, reply frames) (counts map[string]int64) {
	check(t, json.Unmarshal(reply[metricsFrame][len(reply[metricsFrame])-1], &counts))
	return counts
}

// checkLookup plans a search for one value, which so many files should be left for.
func (c client) checkLookup(request object, column string, value, planned, pruned int64) {
	c.t.Helper()
	plan := c.plan(with(request, object{"filters": compared(column, "=", value), "parts": object{column: object{}}, "maxBytes": 1}), nil)
	if counts := countsOf(c.t, plan); counts["files_planned"] != planned || counts["files_pruned_index"] != pruned || len(plan[splitFrame]) != int(planned) {
		c.t.Errorf("%s = %d: got %d splits and %v, want %d files planned and %d pruned", column, value, len(plan[splitFrame]), counts, planned, pruned)
	}
}

func checkSegments(t *testing.T, dir string, want int) {
	t.Helper()
	got, err := filepath.Glob(filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".winnow", "*"))
	if err != nil || len(got) != want {
		t.Errorf("got the segments %q and error %v, want %d", got, err, want)
	}
}

func newLake(t *testing.T, files int) (dir string, request object) {
	dir = filepath.Join(t.TempDir(), "lake")
	writeScattered(t, dir, 0, files)
	return dir, object{"sources": []string{dir}}
}

func TestBuildInShares(t *testing.T) {
	c := start(t)
	dir, request := newLake(t, 12)
	b := c.divide(request, "ID").runTasks(1)
	checkSegments(t, dir, 3)
	c.checkLookup(request, "id", 207, 1, 11)
	if summary := b.finish(12, 0, 12); summary.Segments != 1 || summary.Bytes == 0 {
		t.Errorf("got %+v, want one segment", summary)
	}
	checkSegments(t, dir, 1)
	c.checkLookup(request, "id", 207, 1, 11)
	c.checkLookup(request, "id", 250, 0, 12)
	c.divide(request, "id").runTasks(1).finish(0, 0, 12)

	writeScattered(t, dir, 12, 14)
	check(t, os.Remove(filepath.Join(dir, nameOfFile(3))))
	c.divide(request).runTasks(1).finish(2, 0, 13)
	c.checkLookup(request, "id", 213, 1, 12)

	c.divide(request, "negated").runTasks(1).finish(13, 0, 13)
	checkSegments(t, dir, 1)
	c.checkLookup(request, "id", 213, 1, 12)
	c.checkLookup(request, "negated", -207, 1, 12)
}

func TestSharesMayBeBuiltAnyNumberOfTimes(t *testing.T) {
	c := start(t)
	dir, request := newLake(t, 12)
	b := c.divide(request, "id").runTasks(1).runTasks(1)
	checkSegments(t, dir, 3)
	b.finish(12, 0, 12)
	b.runTasks(1)
	checkSegments(t, dir, 1)

	c.divide(request, "negated").runTasks(3).finish(12, 0, 12)
	checkSegments(t, dir, 1)
	c.checkLookup(request, "negated", -207, 1, 11)

	c.divide(request, "id % 100").finish(12, 12, 12)
}

func TestFilesChangeAfterTheDivision(t *testing.T) {
	for _, gone := range []int{0, 11} { // the first is one that the schema was taken from
		c := start(t)
		dir, request := newLake(t, 12)
		b := c.divide(request, "id")
		check(t, os.Remove(filepath.Join(dir, nameOfFile(gone))))
		check(t, os.WriteFile(filepath.Join(dir, nameOfFile(9)), scattered(77), 0o644))
		b.client = start(t)
		b.runTasks(1)
		_, err := c.ask(testToken, with(b.request, object{"do": "index"}), nil)
		check(t, err)
		c.checkLookup(request, "id", 277, 1, 10)
		c.checkLookup(request, "id", 209, 0, 11)
	}
}

func TestOneIndexServesSparkAndTheLibrary(t *testing.T) {
	c, options := start(t), winnow.Options{IndexDir: t.TempDir()}
	dir, request := newLake(t, 6)
	request["options"] = object{"index_dir": options.IndexDir}
	c.divide(request, "id").runTasks(1).finish(6, 0, 6)
	checkSegments(t, dir, 0)
	statuses, err := winnow.DefaultEngine().BuildIndexes(t.Context(), options, winnow.IndexOptions{Columns: []string{"id"}}, dir)
	if err != nil || slices.ContainsFunc(statuses, func(s winnow.FileIndex) bool { return s.Action != "kept" }) {
		t.Errorf("got %+v and error %v, want all kept", statuses, err)
	}
	_, err = winnow.DefaultEngine().BuildIndexes(t.Context(), options, winnow.IndexOptions{Columns: []string{"negated"}}, dir)
	check(t, err)
	c.divide(request, "negated").finish(0, 0, 6)
	c.checkLookup(request, "negated", -204, 1, 5)
}

func TestBuildInSharesOnS3(t *testing.T) {
	c, folder := start(t), s3test.New(t)
	for n := range 40 {
		folder.Put("lake/"+nameOfFile(n), scattered(n))
	}
	request := object{"sources": []string{folder.URL + "/lake"}, "options": object{
		"storage.endpoint": folder.Endpoint, "storage.access_key_id": s3test.AccessKey, "storage.secret_access_key": s3test.SecretKey,
	}}
	t.Cleanup(func() {
		_, _ = winnow.DefaultEngine().DropIndexes(context.Background(), winnow.Options{}, winnow.IndexOptions{}, folder.URL+"/lake")
	})
	if summary := c.divide(request, "id").runTasks(2).finish(40, 0, 40); summary.Segments != 1 {
		t.Errorf("got %+v, want one segment", summary)
	}
	c.checkLookup(request, "id", 233, 1, 39)
}

func TestFailedBuilds(t *testing.T) {
	c := start(t)
	dir, request := newLake(t, 2)
	for want, more := range map[string]object{
		"absent":          {"do": "divide", "columns": []string{"absent"}},
		"takes only text": {"do": "divide", "textColumns": []string{"id"}},
		"no index to":     {"do": "index"},
	} {
		if _, err := c.ask(testToken, with(request, more), nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got error %v, want one that says %q", more, err, want)
		}
	}
	c.divide(request, "id").runTasks(1).finish(2, 0, 2)
	for n := range 2 {
		check(t, os.Remove(filepath.Join(dir, nameOfFile(n))))
	}
	if _, err := c.ask(testToken, with(request, object{"do": "divide"}), nil); err == nil {
		t.Error("a folder with no files was divided")
	}
	checkSegments(t, dir, 0)
}

// The tables have deletes, merges and changes of schema. Tasks must leave the driver nothing to read, and lookups must not change.
func TestBuildTablesInShares(t *testing.T) {
	c := start(t)
	for archive, prefixes := range map[string][]string{
		"paimon/fixtures":  {"vectors_pk_64", "sequence_groups", "rescaled_pk"},
		"paimon/histories": {"history_001", "history_009", "history_013", "history_017"},
		"iceberg/fixtures": {"equality", "evolved", "imported", "history_0"},
		"delta/fixtures":   {"history", "widened"},
	} {
		dir, pruned := testenv.Unpack(t, filepath.Join("..", "..", "..", "testdata", archive+".tar.gz"), prefixes...), int64(0)
		entries, err := os.ReadDir(dir)
		check(t, err)
		for _, entry := range entries {
			if entry.IsDir() {
				pruned += c.checkTable(filepath.Join(dir, entry.Name()))
			}
		}
		if pruned == 0 {
			t.Errorf("%s: the index ruled out no file", archive)
		}
	}
}

// checkTable returns how many fewer files were planned with the index.
func (c client) checkTable(source string) (pruned int64) {
	b := c.divide(object{"sources": []string{source}}, "id").runTasks(1)
	b.finish(b.Files, 0, b.Files)
	for id := int64(0); id < 40; id += 3 {
		want, s, request, err := wholeScan(c.t, source, winnow.Options{IndexPolicy: "never"}, winnow.Query{Where: fmt.Sprint("id = ", id)})
		check(c.t, err)
		request = with(request, object{"format": b.Format, "filters": compared("id", "=", id)})
		plan, without := c.plan(request, nil), countsOf(c.t, c.plan(with(request, object{"options": object{"disable": "index"}}), nil))
		splits, err := c.read(request, plan, s)
		slices.Sort(want)
		if got := slices.Sorted(slices.Values(slices.Concat(splits...))); err != nil || !slices.Equal(got, want) {
			c.t.Errorf("%s, id = %d: got %q and error %v, want %q", source, id, got, err, want)
		}
		counts := countsOf(c.t, plan)
		if judged := counts["files_planned"] + counts["files_pruned_index"]; judged < without["files_planned"] || judged > counts["files_total"] {
			c.t.Errorf("%s, id = %d: got %v, and without the index %v", source, id, counts, without)
		}
		pruned += without["files_planned"] - counts["files_planned"]
	}
	return pruned
}
