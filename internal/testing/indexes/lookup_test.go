package indexes

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnow/winnow"
	tf "github.com/winnow/winnow/internal/testing/testfile"
)

const (
	watchedLake = watchedHost + "/lake"
	tinyRows    = 16
)

func tinyName(file int) string { return fmt.Sprintf("day=%03d/%05d.parquet", file/100, file) }

func tinyURL(file int) string { return watchedLake + "/" + tinyName(file) }

// addTiny writes the files from one number up to another.
func (w *watched) addTiny(from, to int) {
	for file := from; file < to; file++ {
		write(w.local(tinyURL(file)), spans(file*tinyRows, tinyRows, tf.Layout{}))
	}
}

// lookUp checks that a first scan reads only the files with these ids, and returns how often it read the index.
func (w *watched) lookUp(t *testing.T, files int, where string, ids ...int64) int {
	t.Helper()
	var holders []string
	for _, id := range ids {
		holders = append(holders, tinyURL(int(id)/tinyRows))
	}
	holders = slices.Compact(holders)
	w.take()
	r := scan(t, open(t, watchedLake, winnow.Options{}), where)
	read, indexReads := w.take()
	if !slices.Equal(r.ids(), ids) || r.warnings != nil {
		t.Errorf("%s: got the ids %v and the warnings %q, want %v", where, r.ids(), r.warnings, ids)
	}
	if !slices.Equal(read, holders) {
		t.Errorf("%s: read %d of %d files, %.300s; want %s", where, len(read), files, fmt.Sprint(read), holders)
	}
	if r.FilesPlanned != int64(len(holders)) || r.FilesPlanned+r.FilesPrunedIndex != int64(files) {
		t.Errorf("%s: of %d files, %d were planned and %d pruned by the index", where, files, r.FilesPlanned, r.FilesPrunedIndex)
	}
	return indexReads
}

func TestALookupAmongTenThousandFiles(t *testing.T) {
	w, written := newWatched(t), 0
	var indexReads [][]int
	for _, files := range []int{1000, 10_000} {
		w.addTiny(written, files)
		written = files
		build(t, watchedLake, winnow.Options{}, keys("key", "trace"))
		const absent = 1 << 30
		last := files*tinyRows - 1
		indexReads = append(indexReads, []int{
			w.lookUp(t, files, keyIs(7777), 7777),
			w.lookUp(t, files, keyIs(absent)),
			w.lookUp(t, files, traceIs(last-500), int64(last-500)),
			w.lookUp(t, files, traceIs(absent)),
			w.lookUp(t, files, fmt.Sprintf("key IN (%d, %d, %d, %d)", scatter(0), scatter(5000), scatter(absent), scatter(last)), 0, 5000, int64(last)),
		})
	}
	t.Logf("reads of the index among 1,000 and 10,000 files: %v", indexReads)
	for i, few := range indexReads[0] {
		if few == 0 || indexReads[1][i] > 2*few {
			t.Errorf("lookup %d read the index %d times among 1,000 files, and %d times among 10,000", i, few, indexReads[1][i])
		}
	}
}

func TestEverySourceInAFolderFindsItsIndex(t *testing.T) {
	const files, id = 6, 4*tinyRows + 5
	dir := t.TempDir()
	root := filepath.Join(dir, "lake")
	for file := range files {
		write(fmt.Sprintf("%s/day=%d/part/%d.parquet", root, file/3, file), spans(file*tinyRows, tinyRows, tf.Layout{}))
	}
	segments := segmentsOf(build(t, root, winnow.Options{}, keys("key")))
	if len(segments) != 1 || filepath.Dir(segments[0]) != filepath.Join(dir, ".lake.winnow") || len(filesUnder(root)) != files {
		t.Fatalf("the segments are %q, and the folder has %q", segments, filesUnder(root))
	}
	for source, others := range map[string]int64{"": 5, "day=1": 2, "day=1/part": 2, "day=*/*/[1-4].parquet": 3, "day=1/part/4.parquet": 0} {
		d := open(t, filepath.Join(root, source), always)
		found := scan(t, d, keyIs(id))
		if !slices.Equal(found.ids(), []int64{id}) || found.FilesPrunedIndex != others || found.FootersParsed > 1 {
			t.Errorf("in %q: got the ids %v, and\n%v", source, found.ids(), found.Metrics)
		}
		missed := scan(t, d, fmt.Sprint("key = ", scatter(id)^1<<60))
		if missed.rows != nil || missed.FilesPrunedIndex+missed.RowGroupsPrunedIndex != others+1 {
			t.Errorf("in %q: got the ids %v for an absent key, and\n%v", source, missed.ids(), missed.Metrics)
		}
	}
}

func TestListsAndExpressionsPruneFiles(t *testing.T) {
	const files = 12
	d, root := newDice(1), filepath.Join(t.TempDir(), "lake")
	for file, written := (*eventFile)(nil), 0; written < files; {
		if file = d.eventFile(drift{}); len(file.rows) < 20 {
			continue
		}
		if written == 7 {
			maps.Copy(file.rows[13], record{
				"id": int64(-1), "email": "Needle@Example.com", "tags": []any{"hay", "needle"},
				"attrs": []any{[]any{"user.id", "needle"}}, "doc": `{"user": "needle"}`, "body": "a NEEDLE in hay",
			})
		}
		write(fmt.Sprintf("%s/%02d.parquet", root, written), file.bytes())
		written++
	}
	for where, indexes := range map[string]winnow.IndexOptions{
		"list_contains(tags, 'needle')":       keys("tags"),
		"exists(tags, e -> e = 'needle')":     keys("tags"),
		"lower(email) = 'needle@example.com'": keys("lower(email)"),
		"attrs['user.id'] IN ('needle', 'z')": keys("attrs['user.id']"),
		"doc->>'$.user' = 'needle'":           keys("doc->>'$.user'"),
		"body ILIKE '%needle%'":               {TextColumns: []string{"body"}},
		"lower(email) LIKE '%needle%'":        {TextColumns: []string{"lower(email)"}},
		"contains(doc->>'$.user', 'needle')":  {TextColumns: []string{"doc->>'$.user'"}},
	} {
		opts := winnow.Options{IndexPolicy: "always", IndexDir: t.TempDir()}
		build(t, root, opts, indexes)
		r := scan(t, open(t, root, opts), where)
		if !slices.Equal(r.ids(), []int64{-1}) || r.FilesPrunedIndex != files-1 {
			t.Errorf("%s: got the ids %v, and %d of %d files were pruned", where, r.ids(), r.FilesPrunedIndex, files)
		}
	}
}
