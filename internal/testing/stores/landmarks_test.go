package stores_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/io/objectstore"
	"github.com/winnow/winnow/internal/testing/cloudtest"
	"github.com/winnow/winnow/internal/testing/s3test"
	"github.com/winnow/winnow/storage"
)

func TestAnyLandmarksGiveTheWholeTree(t *testing.T) {
	cloudtest.Each(t, func(t *testing.T, folder *cloudtest.Folder) {
		// Servers differ in whether a slash sorts before or after these names' other marks.
		var want []string
		for _, dir := range []string{"", "a/", "a-b/", "a.b/", "a/a/", "a/a+/", "a0/", "é/"} {
			for _, name := range []string{"1", "1-", "1 1", "x", "é.x"} {
				want = append(want, dir+name)
				folder.Put(dir+name, []byte{1})
			}
		}
		slices.Sort(want)
		s := *dial(t, folder.URL, nil).(*objectstore.Store)
		rng := rand.New(rand.NewPCG(1, 2))
		for range 60 {
			s.PageSize = 1 + rng.IntN(12)
			landmarks := make([]string, rng.IntN(12))
			for i := range landmarks {
				name := []rune(want[rng.IntN(len(want))] + "~")
				landmarks[i] = folder.URL + "/" + string(name[:rng.IntN(len(name)+1)])
			}
			got := names(folder.URL, must(s.ListTreeBy(t.Context(), folder.URL, landmarks)))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("pages of %d after %q: %s", s.PageSize, landmarks, diff)
			}
		}
	})
}

func TestFailedPageAheadLosesNoFile(t *testing.T) {
	cloudtest.Each(t, func(t *testing.T, folder *cloudtest.Folder) {
		var want []string
		for i := range 25 {
			want = append(want, fmt.Sprintf("%02d", i))
			folder.Put(want[i], []byte{1})
		}
		folder.Proxy().InjectFunc(func(r s3test.Request) s3test.Fault {
			if query := r.URL.Query(); query.Has("start-after") || query.Has("startOffset") {
				return s3test.Unavailable
			}
			return s3test.None
		})
		s := *dial(t, folder.URL, storage.Options{"retries": "0"}).(*objectstore.Store)
		s.PageSize = 10
		got := must(s.ListTreeBy(t.Context(), folder.URL, []string{folder.URL + "/08", folder.URL + "/16"}))
		if diff := cmp.Diff(want, names(folder.URL, got)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestLongListingWaitsForNoToken(t *testing.T) {
	const days, filesEach = 5, 450
	folder, oneRow := cloudtest.S3(t), writeEvents(0, 1, 1, false)
	name := func(day, part int) string { return fmt.Sprintf("day=%d/%03d.parquet", day, part) }
	for i := range days * filesEach {
		folder.Put(name(i%days, i/days), oneRow)
	}
	proxy := folder.Proxy()
	d := open(t, winnow.EngineOptions{}, winnow.Options{}, folder.URL)
	listsAtOnce := func(rows int64) {
		t.Helper()
		proxy.Reset()
		count(t, d, "", rows)
		for _, r := range proxy.Requests() {
			if r.URL.Query().Has("continuation-token") {
				t.Errorf("%s waited for the page before", r.URL)
			}
		}
	}
	listsAtOnce(days * filesEach)

	// The file at a landmark goes, and others come before, between and after the pages.
	folder.Delete(name(2, 0))
	for day := range days + 1 {
		folder.Put(fmt.Sprintf("day=%d/new.parquet", day), oneRow)
	}
	listsAtOnce(days*filesEach + days)
}
