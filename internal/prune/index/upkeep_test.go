package index_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testing/s3test"
	_ "github.com/winnow/winnow/storage/s3"
)

const smallRows = 3000

// smallFile has the same size and footer for every shift.
func smallFile(shift int) []byte {
	return parquetFile([]int{1000, 2000},
		column{"n", int64Type, func(row int) any { return (row + shift) % 1000 }},
		column{"s", textType, func(row int) any { return fmt.Sprint("text ", row) }})
}

func lookupIn(shift int) query {
	return query{"n = 42", func(row int) bool { return (row+shift)%1000 == 42 }}
}

// checkActions compares, for each file, its action and then its columns.
func checkActions(t *testing.T, files []winnow.FileIndex, want ...string) {
	t.Helper()
	var got []string
	for _, f := range files {
		line := f.Action
		for _, c := range f.Columns {
			line += " " + c.Column + ":" + c.Kind[:1]
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// checkUpkeep takes a folder through its life. put writes a file of it, or with nil deletes one.
func checkUpkeep(t *testing.T, folder string, opts winnow.Options, put func(name string, data []byte)) {
	put("p=1/a.parquet", smallFile(0))
	put("p=2/a.parquet", smallFile(1))
	opts.IndexPolicy = "always"
	d := open(t, folder, opts)
	checkActions(t, build(t, d, []string{"N"}), "built n:v", "built n:v")
	checkActions(t, build(t, d, []string{"n"}), "kept n:v", "kept n:v")
	checkActions(t, build(t, d, nil, "s"), "built n:v s:t", "built n:v s:t")
	checkStrategy(t, d, "n = 42 AND s LIKE '%t 104%'", "index", "index")
	second := open(t, folder+"/p=2/a.parquet", opts)
	lookupIn(1).check(t, second, smallRows)
	checkStrategy(t, second, "n = 42", "index")

	put("p=2/a.parquet", smallFile(2))
	put("p=2/b.parquet", smallFile(3))
	if r := lookupIn(2).check(t, second, smallRows); len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "stale") {
		t.Errorf("got the warnings %q", r.warnings)
	}
	if files := must(d.Indexes(t.Context())); files[0].State != "valid" || files[1].State != "stale" || files[2].State != "missing" {
		t.Errorf("got %+v", files)
	}
	files := build(t, d, nil)
	checkActions(t, files, "kept n:v s:t", "built n:v s:t", "built n:v s:t")
	if r := lookupIn(2).check(t, second, smallRows); r.warnings != nil || r.PagesRead > 0 {
		t.Errorf("after a rebuild, read %d pages with the warnings %q", r.PagesRead, r.warnings)
	}

	put("p=2/b.parquet", nil)
	checkActions(t, must(d.DropIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"s"}})), "dropped n:v", "dropped n:v")
	lookupIn(2).check(t, second, smallRows)
	put("p=2/b.parquet", smallFile(3))
	if state := must(d.Indexes(t.Context()))[2].State; state != "missing" {
		t.Errorf("the index of a file that was gone is %s", state)
	}
	checkActions(t, must(d.DropIndexes(t.Context(), winnow.IndexOptions{})), "dropped", "dropped", "")
	checkStrategy(t, d, "n = 42", "scan")
}

func TestUpkeep(t *testing.T) {
	t.Parallel()
	for _, opts := range []winnow.Options{{}, {IndexDir: t.TempDir()}} {
		folder := t.TempDir()
		checkUpkeep(t, folder, opts, func(name string, data []byte) {
			path := write(t, filepath.Join(folder, name), data)
			if data == nil {
				_ = os.Remove(path)
			}
		})
		checkGone(t, placeOf(folder+"/a"))
	}
}

func TestUpkeepOnS3(t *testing.T) {
	for _, opts := range []winnow.Options{{}, {IndexDir: t.TempDir()}, {IndexDir: s3test.New(t).URL}} {
		folder := s3test.New(t)
		checkUpkeep(t, folder.URL, opts, func(name string, data []byte) {
			if data == nil {
				folder.Delete(name)
			} else {
				folder.Put(name, data)
			}
		})
	}
}

func TestLookingForSegmentsOnS3(t *testing.T) {
	folder := s3test.New(t)
	for i := range 8 {
		folder.Put(fmt.Sprintf("%d.parquet", i), smallFile(i))
	}
	proxy := folder.Proxy()
	for policy, want := range map[string]int{"auto": 0, "always": 1} {
		d := open(t, folder.URL, winnow.Options{IndexPolicy: policy})
		proxy.Reset()
		must(scan(t, d, "n = 42"))
		must(scan(t, d, "n = 43"))
		looks := slices.DeleteFunc(proxy.Requests(), func(r s3test.Request) bool { return !strings.Contains(r.URL.String(), ".winnow") })
		if len(looks) != want {
			t.Errorf("under %s, two scans of small files made %d requests for segments, want %d", policy, len(looks), want)
		}
	}
}

func TestAFileWithItsOldTimeIsStillKnownByItsFooter(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), smallFile(0))
	then := must(os.Stat(path)).ModTime()
	build(t, open(t, path, always), []string{"n"})
	write(t, path, parquetFile([]int{1000, 2000},
		column{"n", int64Type, func(row int) any { return row%1000 + 1 }},
		column{"s", textType, func(row int) any { return fmt.Sprint("text ", row) }}))
	if err := os.Chtimes(path, time.Time{}, then); err != nil {
		t.Fatal(err)
	}
	if r := lookupIn(1).check(t, open(t, path, always), smallRows); len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "footer") {
		t.Errorf("got the warnings %q", r.warnings)
	}
}

func TestAFolderThatMovesWithItsPlaceKeepsItsIndexes(t *testing.T) {
	folder := t.TempDir()
	name := strings.Repeat("long%", 49) + ".parquet"
	build(t, open(t, write(t, filepath.Join(folder, "old", "data", name), smallFile(0)), always), []string{"n"})
	check(t, os.Rename(filepath.Join(folder, "old"), filepath.Join(folder, "new")))
	check(t, os.Rename(filepath.Join(folder, "new", "data"), filepath.Join(folder, "new", "renamed")))
	check(t, os.Rename(filepath.Join(folder, "new", ".data.winnow"), filepath.Join(folder, "new", ".renamed.winnow")))
	t.Chdir(filepath.Join(folder, "new", "renamed"))
	checkStrategy(t, open(t, name, always), "n = 42", "index")
}

func TestABuildThatFailsLeavesTheOldSegment(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), smallFile(0))
	d := open(t, path, always)
	build(t, d, []string{"n"})
	before := must(os.ReadFile(segmentOf(t, path)))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := d.BuildIndexes(ctx, winnow.IndexOptions{Columns: []string{"s"}, OnProgress: func(winnow.IndexProgress) { cancel() }})
	if !errors.Is(err, context.Canceled) || !bytes.Equal(must(os.ReadFile(segmentOf(t, path))), before) {
		t.Errorf("got %v, or the segment has changed", err)
	}
}

func TestRefusals(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "p=1", "a.parquet"), smallFile(0))
	for words, opts := range map[string]winnow.IndexOptions{
		"no index to bring up to date": {}, "unknown column": {Columns: []string{"m"}},
		"not stored in the files": {Columns: []string{"p"}}, "takes only text": {TextColumns: []string{"n"}},
	} {
		if _, err := open(t, folder, always).BuildIndexes(t.Context(), opts); !errors.Is(err, winnow.ErrInvalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestALookupOnS3FetchesBlocksAndPages(t *testing.T) {
	const rows = 200_000
	folder := s3test.New(t)
	data := parquetFile([]int{rows / 2, rows / 2}, column{"key", int64Type, key}, column{"url", textType, url})
	path := folder.Put("a.parquet", data)
	build(t, open(t, path, always), []string{"key"})
	d, some := open(t, path, always), key(12345)
	must(scan(t, d, "FALSE")) // which takes the count of what opening has read
	r := query{fmt.Sprint("key = ", some), func(row int) bool { return key(row) == some }}.check(t, d, rows, "key", "url")
	// The file has no page index, so without the segment's page locations it would take whole chunks.
	if r.ReadRequests > 10 || r.BytesRead > int64(len(data))/8 {
		t.Errorf("of a file of %d bytes:\n%v", len(data), r.Metrics)
	}
}

func TestUpdatingAnUnreadableSegment(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), smallFile(0))
	d := open(t, path, always)
	for _, damaged := range []string{sidecarOf(path), placeOf(path) + "/a.wns"} {
		write(t, damaged, []byte("WNDX"))
		if _, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{}); err == nil || !strings.Contains(err.Error(), damaged+" cannot be read (damaged)") {
			t.Errorf("got %v", err)
		}
		checkActions(t, build(t, d, []string{"n"}), "built n:v")
		checkGone(t, damaged)
		must(d.DropIndexes(t.Context(), winnow.IndexOptions{}))
	}
}

func TestABuildThatFailsLeavesNoFolder(t *testing.T) {
	folder := t.TempDir()
	path := write(t, filepath.Join(folder, "data", "a.parquet"), smallFile(0))
	for _, dir := range []string{"", filepath.Join(folder, "new", "indexes")} {
		ctx, cancel := context.WithCancel(t.Context())
		opts := winnow.IndexOptions{Columns: []string{"s"}, OnProgress: func(winnow.IndexProgress) { cancel() }}
		_, err := open(t, path, winnow.Options{IndexDir: dir}).BuildIndexes(ctx, opts)
		if left := must(os.ReadDir(folder)); !errors.Is(err, context.Canceled) || len(left) != 1 {
			t.Errorf("got %v, and the folder has %v", err, left)
		}
	}
}

func TestALinkToAFolderOfSegmentsStays(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), smallFile(0))
	if err := os.Symlink(t.TempDir(), placeOf(path)); err != nil {
		t.Skip(err)
	}
	build(t, open(t, path, always), []string{"n"})
	checkStrategy(t, open(t, path, always), "n = 42", "index")
}

func TestABuildOverTwoStoresSparesOtherFilesIndexes(t *testing.T) {
	remote, local := s3test.New(t), t.TempDir()
	named := []string{remote.Put("a.parquet", smallFile(0)), write(t, filepath.Join(local, "a.parquet"), smallFile(0))}
	other := open(t, remote.Put("b.parquet", smallFile(1)), always)
	build(t, other, []string{"n"})
	build(t, must(winnow.NewEngine(winnow.EngineOptions{}).Open(t.Context(), always, named...)), []string{"n"})
	if state := must(other.Indexes(t.Context()))[0].State; state != "valid" {
		t.Errorf("the other file's index is %s", state)
	}
}

// checkMistypedHome takes a folder of indexes that does not exist yet.
func checkMistypedHome(t *testing.T, home string) {
	folder := t.TempDir()
	first := write(t, filepath.Join(folder, "p=1", "a.parquet"), smallFile(0))
	second := write(t, filepath.Join(folder, "p=2", "a.parquet"), smallFile(0))
	opts := winnow.Options{IndexDir: home, IndexPolicy: "always"}
	r := must(scan(t, open(t, folder, opts), "n = 42"))
	if len(r.rows) != 6 || len(r.warnings) != 1 || !strings.HasSuffix(r.warnings[0], "names no folder: "+home) {
		t.Errorf("got %d rows and the warnings %q", len(r.rows), r.warnings)
	}
	build(t, open(t, first, opts), []string{"n"})
	for _, path := range []string{first, second} {
		if r := lookupIn(0).check(t, open(t, path, opts), smallRows); r.warnings != nil {
			t.Errorf("once it exists, got the warnings %q", r.warnings)
		}
	}
}

func TestAMistypedHomeWarns(t *testing.T) {
	checkMistypedHome(t, filepath.Join(t.TempDir(), "indexes"))
}

func TestAMistypedHomeWarnsOnS3(t *testing.T) { checkMistypedHome(t, s3test.New(t).URL+"/indexes") }

func TestAFileWithItsOldTimeAndFooterIsStillKnownByItsValues(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "a.parquet"), smallFile(0))
	then := must(os.Stat(path)).ModTime()
	build(t, open(t, path, always), []string{"n"})
	copyOver := func(data []byte) { check(t, os.Chtimes(write(t, path, data), time.Time{}, then)) }

	copyOver(smallFile(0))
	d := open(t, path, always)
	checking := lookupIn(0).check(t, d, smallRows)
	checkActions(t, build(t, d, nil), "kept n:v")
	trusting := lookupIn(0).check(t, open(t, path, always), smallRows)
	if checking.warnings != nil || checking.PagesRead > 0 || trusting.BytesRead >= checking.BytesRead {
		t.Errorf("after a faithful copy, got the warnings %q and\n%v\nand after a build\n%v", checking.warnings, checking.Metrics, trusting.Metrics)
	}

	copyOver(smallFile(1))
	if r := lookupIn(1).check(t, d, smallRows); len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "column n") {
		t.Errorf("got the warnings %q", r.warnings)
	}
	checkActions(t, build(t, d, nil), "built n:v")
}
