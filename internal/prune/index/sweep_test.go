package index_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/prune/index"
	"github.com/winnow/winnow/internal/testing/s3test"
	"github.com/winnow/winnow/storage"
)

// lake is a folder of data, on disk or in S3.
type lake struct {
	root string
	opts winnow.Options
	put  func(name string, data []byte)
	// remove deletes a file. With its folder, it deletes that too, unless anything is in it.
	remove func(name string, withFolder bool)
}

func localLake(t *testing.T, opts winnow.Options) *lake {
	root := t.TempDir()
	return &lake{root, opts,
		func(name string, data []byte) { write(t, filepath.Join(root, name), data) },
		func(name string, withFolder bool) {
			check(t, os.Remove(filepath.Join(root, name)))
			if withFolder {
				_ = os.Remove(filepath.Dir(filepath.Join(root, name)))
			}
		},
	}
}

// inEveryPlace runs a test with data and segments on disk and in S3, together and apart, and in a user's store.
func inEveryPlace(t *testing.T, test func(*testing.T, *lake)) {
	onS3 := func(t *testing.T, opts winnow.Options) *lake {
		folder := s3test.New(t)
		folder.Proxy()
		return &lake{folder.URL + "/lake", opts,
			func(name string, data []byte) { folder.Put("lake/"+name, data) },
			func(name string, withFolder bool) {
				name = "lake/" + name
				if !withFolder {
					folder.Put(path.Dir(name)+"/_SUCCESS", nil)
				}
				folder.Delete(name)
				if withFolder { // this server lists an emptied prefix for a while
					folder.Delete(path.Dir(name) + "/")
				}
			},
		}
	}
	t.Run("disk", func(t *testing.T) { test(t, localLake(t, winnow.Options{})) })
	t.Run("disk apart", func(t *testing.T) { test(t, localLake(t, winnow.Options{IndexDir: t.TempDir()})) })
	t.Run("own store", func(t *testing.T) { test(t, ownLake()) })
	t.Run("S3", func(t *testing.T) { test(t, onS3(t, winnow.Options{})) })
	t.Run("S3 apart", func(t *testing.T) { test(t, onS3(t, winnow.Options{IndexDir: s3test.New(t).URL})) })
}

// checkLeft compares want with the files that some segment still names, in the place where the first of built was indexed.
func (l *lake) checkLeft(t *testing.T, built []winnow.FileIndex, want ...string) {
	t.Helper()
	place := built[0].Sidecar[:strings.LastIndexByte(built[0].Sidecar, '/')]
	objects, err := must(storage.Connect(t.Context(), place, nil)).List(t.Context(), place)
	if !index.IsGone(err) {
		check(t, err)
	}
	var got []string
	for _, obj := range objects {
		for _, m := range must(openSegment(t, obj.Path).Roster()).Members {
			got = append(got, m.Name)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the segments have %q, want %q", got, want)
	}
}

func (l *lake) indexed(t *testing.T, names ...string) []winnow.FileIndex {
	for _, name := range names {
		l.put(name, smallFile(0))
	}
	return build(t, open(t, l.root, l.opts), []string{"n"})
}

func TestOrphansArePurged(t *testing.T) {
	long := "p=1/" + strings.Repeat("%", 90)
	inEveryPlace(t, func(t *testing.T, l *lake) {
		built := l.indexed(t, long+"a.parquet", long+"b.parquet", "p=2/a.parquet", "p=3/a.parquet", "p=4/a.parquet", "p=5/a.parquet")
		l.remove(long+"b.parquet", false)
		l.remove("p=2/a.parquet", false)
		l.remove("p=3/a.parquet", true)
		build(t, open(t, l.root+"/p=[12]/*", l.opts), nil)
		l.checkLeft(t, built, long+"a.parquet", "p=4/a.parquet", "p=5/a.parquet")
		build(t, open(t, l.root, l.opts), nil)
		l.checkLeft(t, built, long+"a.parquet", "p=4/a.parquet", "p=5/a.parquet")

		l.remove("p=4/a.parquet", true)
		must(open(t, l.root, l.opts).DropIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"s"}}))
		l.checkLeft(t, built, long+"a.parquet", "p=5/a.parquet")

		d := open(t, l.root, l.opts)
		l.remove(long+"a.parquet", true)
		l.remove("p=5/a.parquet", true)
		_, err := d.DropIndexes(t.Context(), winnow.IndexOptions{})
		check(t, err)
		l.checkLeft(t, built)
	})
}

func TestTheIndexesOfOtherSourcesStay(t *testing.T) {
	long := "a/" + strings.Repeat("%", 90) + ".parquet"
	inEveryPlace(t, func(t *testing.T, l *lake) {
		built := l.indexed(t, long, "a/x.parquet", "a/y.parquet", "ab/x.parquet")
		for _, source := range []string{"/a/x.parquet", "/a/x*"} {
			must(open(t, l.root+source, l.opts).DropIndexes(t.Context(), winnow.IndexOptions{}))
			l.checkLeft(t, built, long, "a/y.parquet", "ab/x.parquet")
		}
		must(open(t, l.root+"/a", l.opts).DropIndexes(t.Context(), winnow.IndexOptions{}))
		l.checkLeft(t, built, "ab/x.parquet")
	})
}

func TestADropNeedsNoReadableFile(t *testing.T) {
	inEveryPlace(t, func(t *testing.T, l *lake) {
		built := l.indexed(t, "a.parquet", "b.parquet", "c.parquet")
		d := open(t, l.root, l.opts)
		l.put("b.parquet", []byte("PAR1, and then the writer died"))
		_, err := d.DropIndexes(t.Context(), winnow.IndexOptions{})
		check(t, err)
		l.checkLeft(t, built)
	})
}

func TestABuildPurgesAFileThatItPassesOver(t *testing.T) {
	inEveryPlace(t, func(t *testing.T, l *lake) {
		built := l.indexed(t, "a.parquet", "b.parquet", "c.parquet")
		l.put("b.parquet", []byte("erased"))
		l.opts.SkipUnreadable = true
		must(open(t, l.root, l.opts).BuildIndexes(t.Context(), winnow.IndexOptions{OnWarning: func(string) {}}))
		l.checkLeft(t, built, "a.parquet", "c.parquet")
	})
}

func TestABuildWithNothingToUpdateDeletesOrphans(t *testing.T) {
	l := localLake(t, winnow.Options{})
	built := l.indexed(t, "p=1/a.parquet")
	l.remove("p=1/a.parquet", false)
	l.put("p=2/a.parquet", columnsFile([]string{"other"}))
	if _, err := open(t, l.root, l.opts).BuildIndexes(t.Context(), winnow.IndexOptions{}); !errors.Is(err, winnow.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	l.checkLeft(t, built)
}

func TestNewFilesGetTheColumnsOfThoseThatAreGone(t *testing.T) {
	l := localLake(t, winnow.Options{})
	built := l.indexed(t, "p=1/a.parquet")
	l.remove("p=1/a.parquet", false)
	l.put("p=2/a.parquet", smallFile(0))
	checkActions(t, build(t, open(t, l.root, l.opts), nil), "built n:v")
	l.checkLeft(t, built, "p=2/a.parquet")
}

func TestWhatIsNotASegmentStays(t *testing.T) {
	inEveryPlace(t, func(t *testing.T, l *lake) {
		l.indexed(t, "a.parquet")
		foreign := []string{".winnow/notes.txt", ".winnow/kept/b.parquet.wnx", "c.parquet.wnx", "_other/d.parquet.wnx", "e.wns", "_other/f.wns", ".sub.winnow/notes.txt", ".sub.winnow/kept/g.wns"}
		for _, name := range foreign {
			l.put(name, []byte("not ours"))
		}
		build(t, open(t, l.root, l.opts), nil)
		must(open(t, l.root, l.opts).DropIndexes(t.Context(), winnow.IndexOptions{}))
		for _, name := range foreign {
			if _, err := must(storage.Connect(t.Context(), l.root, nil)).Stat(t.Context(), l.root+"/"+name, 0); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}

func TestABuildLeavesADatasetInAHiddenFolderAlone(t *testing.T) {
	inEveryPlace(t, func(t *testing.T, l *lake) {
		l.indexed(t, "a.parquet")
		l.put("_staging/a.parquet", smallFile(0))
		staged := build(t, open(t, l.root+"/_staging", l.opts), []string{"n"})
		l.put("_staging/a.parquet", smallFile(1)) // its stale segment tells its own next build what to index
		build(t, open(t, l.root, l.opts), nil)
		l.checkLeft(t, staged, "a.parquet")
		must(open(t, l.root, l.opts).DropIndexes(t.Context(), winnow.IndexOptions{}))
		l.checkLeft(t, staged)
	})
}

func TestLinksDoNotLeadADropToOtherDatasets(t *testing.T) {
	other, cold, l := localLake(t, winnow.Options{}), localLake(t, winnow.Options{}), localLake(t, winnow.Options{})
	others, colds := other.indexed(t, "x.parquet"), cold.indexed(t, "x.parquet")
	cold.remove("x.parquet", false)
	l.put("view/a.parquet", smallFile(0))
	for link, target := range map[string]string{"_other": other.root, "view/.winnow": placeOf(others[0].File), ".view.winnow": placeOf(others[0].File), "cold": cold.root} {
		if err := os.Symlink(target, filepath.Join(l.root, link)); err != nil {
			t.Skipf("this user cannot make links: %v", err)
		}
	}
	own := l.indexed(t)
	must(open(t, l.root, l.opts).DropIndexes(t.Context(), winnow.IndexOptions{}))
	l.checkLeft(t, own)
	cold.checkLeft(t, colds)
	other.checkLeft(t, others, "x.parquet")
}

func TestABuildLeavesALinkedDatasetItsOwnIndex(t *testing.T) {
	for _, opts := range []winnow.Options{{}, {IndexDir: t.TempDir()}} {
		cold, l := localLake(t, opts), localLake(t, opts)
		colds := cold.indexed(t, "x.parquet")
		if err := os.Symlink(cold.root, filepath.Join(l.root, "cold")); err != nil {
			t.Skipf("this user cannot make links: %v", err)
		}
		l.checkLeft(t, l.indexed(t, "a.parquet"), "a.parquet", "cold/x.parquet")
		cold.checkLeft(t, colds, "x.parquet")
		must(open(t, l.root, opts).DropIndexes(t.Context(), winnow.IndexOptions{}))
		cold.checkLeft(t, colds)
	}
}

func TestAFileThatNeedsATokenIsNotTakenForGone(t *testing.T) {
	l := localLake(t, winnow.Options{IndexDir: t.TempDir()})
	l.put("a.parquet", smallFile(0))
	l.put("b.parquet", smallFile(0))
	files := http.FileServer(http.Dir(l.root))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.URL.Query().Has("token") {
			files.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	l.root = server.URL
	built := build(t, open(t, l.root+"/a.parquet?token=1", l.opts), []string{"n"})
	build(t, open(t, l.root+"/b.parquet?token=2", l.opts), []string{"n"})
	l.checkLeft(t, built, "a.parquet", "b.parquet")
}

func TestAnEmptiedFolderIsCleared(t *testing.T) {
	engine := winnow.NewEngine(winnow.EngineOptions{})
	inEveryPlace(t, func(t *testing.T, l *lake) {
		for _, change := range []func(context.Context, winnow.Options, winnow.IndexOptions, ...string) ([]winnow.FileIndex, error){engine.DropIndexes, engine.BuildIndexes} {
			built := l.indexed(t, "p=1/a.parquet", "p=2/a.parquet")
			l.remove("p=1/a.parquet", true)
			l.remove("p=2/a.parquet", false)
			deleted := 0
			_, err := change(t.Context(), l.opts, winnow.IndexOptions{OnDelete: func(string) { deleted++ }}, l.root)
			if err != nil || deleted != 1 {
				t.Errorf("got %v after deleting %d segments", err, deleted)
			}
			l.checkLeft(t, built)
		}
		l.indexed(t, "a.parquet")
		if _, err := engine.DropIndexes(t.Context(), l.opts, winnow.IndexOptions{}, l.root, l.root+"/mistyped"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("with a mistyped source, got %v", err)
		}
	})
}

func TestADropOnS3FailsIfItCannotSeeWhatIsLeft(t *testing.T) {
	folder := s3test.New(t)
	folder.Put("lake/a.parquet", smallFile(0))
	proxy := folder.Proxy()
	d := open(t, folder.URL+"/lake", winnow.Options{Storage: map[string]string{"retries": "0"}})
	build(t, d, []string{"n"})
	proxy.InjectFunc(func(r s3test.Request) s3test.Fault {
		if strings.Contains(r.URL.Query().Get("prefix"), ".winnow") {
			return s3test.Unavailable
		}
		return s3test.None
	})
	if _, err := d.DropIndexes(t.Context(), winnow.IndexOptions{}); err == nil {
		t.Error("the drop reported success")
	}
}
