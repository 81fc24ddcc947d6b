//go:build unix

package index_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	neturl "net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/winnow/winnow"
	"github.com/winnow/winnow/internal/testing/s3test"
)

func checkMode(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if got := must(os.Stat(path)).Mode().Perm(); got != want {
		t.Errorf("%s has the mode %o, want %o", path, got, want)
	}
}

// openFolder is a temporary folder that anyone may enter.
func openFolder(t *testing.T) string {
	folder := t.TempDir()
	check(t, os.Chmod(filepath.Dir(folder), 0o755))
	check(t, os.Chmod(folder, 0o755))
	return folder
}

func TestASegmentHasItsFilesMode(t *testing.T) {
	for _, dir := range []string{"", openFolder(t)} {
		path := write(t, filepath.Join(openFolder(t), "a.parquet"), smallFile(0))
		action := "built"
		for _, mode := range []fs.FileMode{0o600, 0o644, 0o640, 0o400} {
			check(t, os.Chmod(path, mode))
			files := build(t, open(t, path, winnow.Options{IndexDir: dir}), []string{"n"})
			checkActions(t, files, action+" n:v")
			checkMode(t, files[0].Sidecar, mode)
			action = "kept"
		}
	}
}

func TestASegmentHasItsFilesOwnerAndGroup(t *testing.T) {
	const owner, group = 12345, 54321
	folder := openFolder(t)
	path := write(t, filepath.Join(folder, "a.parquet"), smallFile(0))
	if err := os.Chown(path, owner, group); err != nil {
		t.Skipf("this user cannot give a file away: %v", err)
	}
	check(t, os.Chmod(path, 0o640))
	check(t, os.Chown(folder, owner, group))
	check(t, os.Chmod(folder, 0o750))
	build(t, open(t, path, always), []string{"n"})
	for made, mode := range map[string]fs.FileMode{segmentOf(t, path): 0o640, placeOf(path): 0o750} {
		if stat := must(os.Stat(made)).Sys().(*syscall.Stat_t); stat.Uid != owner || stat.Gid != group {
			t.Errorf("%s belongs to %d:%d", made, stat.Uid, stat.Gid)
		}
		checkMode(t, made, mode)
	}
}

func TestASegmentElsewhereMakesUpForAClosedFolder(t *testing.T) {
	root := openFolder(t)
	path := write(t, filepath.Join(root, "closed", "open", "a.parquet"), smallFile(0))
	check(t, os.Chmod(path, 0o644))
	check(t, os.Chmod(filepath.Dir(path), 0o755))
	link := filepath.Join(root, "link.parquet")
	check(t, os.Symlink(path, link))
	for gate, want := range map[fs.FileMode]fs.FileMode{0o700: 0o600, 0o750: 0o640, 0o755: 0o644} {
		check(t, os.Chmod(filepath.Join(root, "closed"), gate))
		apart := build(t, open(t, path, winnow.Options{IndexDir: openFolder(t)}), []string{"n"})[0].Sidecar
		checkMode(t, apart, want)
		checkMode(t, filepath.Dir(apart), gate)
		checkMode(t, build(t, open(t, link, always), []string{"n"})[0].Sidecar, want)
		check(t, os.Remove(segmentOf(t, link)))
	}
}

func TestABuildClosesAVersion1Sidecar(t *testing.T) {
	path, _ := fixture(t)
	check(t, os.Chmod(path, 0o600))
	check(t, os.Chmod(filepath.Dir(path), 0o700))
	check(t, os.Chmod(sidecarOf(path), 0o644))
	d := open(t, path, always)
	checkActions(t, build(t, d, nil), "built n:v s:v t:t")
	checkGone(t, filepath.Dir(sidecarOf(path)))
	checkMode(t, segmentOf(t, path), 0o600)
	checkMode(t, placeOf(path), 0o700)
	for _, q := range fixtureQueries() {
		q.check(t, d, fixtureRows)
		checkStrategy(t, d, q.where, "index")
	}

	check(t, os.Chmod(segmentOf(t, path), 0o604))
	check(t, os.Chmod(placeOf(path), 0o755))
	checkActions(t, build(t, d, nil), "kept n:v s:v t:t")
	checkMode(t, segmentOf(t, path), 0o600)
	checkMode(t, placeOf(path), 0o700)
	before := segmentOf(t, path)
	build(t, d, nil)
	if segmentOf(t, path) != before {
		t.Error("a segment that needed nothing was written again")
	}
}

func TestFilesOfOtherAccessShareNoSegment(t *testing.T) {
	folder := openFolder(t)
	checkModes := func(modes ...fs.FileMode) {
		t.Helper()
		for i, mode := range modes {
			path := filepath.Join(folder, fmt.Sprint(i, ".parquet"))
			if info, err := os.Stat(path); err != nil || info.Mode() != mode {
				check(t, os.Chmod(write(t, path, smallFile(i)), mode))
			}
		}
		for i, f := range build(t, open(t, folder, always), []string{"n"}) {
			checkMode(t, f.Sidecar, modes[i])
		}
		kinds := len(slices.Compact(slices.Sorted(slices.Values(modes))))
		if all := must(os.ReadDir(placeOf(folder + "/a"))); len(all) != kinds {
			t.Errorf("files of the modes %o have the segments %v", modes, all)
		}
	}
	checkModes(0o644, 0o600, 0o644)
	checkModes(0o644, 0o600, 0o640)
	checkModes(0o644, 0o644, 0o644)

	// A build of one file narrows the segment that it shares with another, which has since been closed.
	check(t, os.Chmod(filepath.Join(folder, "1.parquet"), 0o600))
	build(t, open(t, filepath.Join(folder, "0.parquet"), always), []string{"n"})
	checkMode(t, must(open(t, folder, always).Indexes(t.Context()))[1].Sidecar, 0o600)
}

func TestAPlacePlantedInAStickyFolderIsIgnored(t *testing.T) {
	const stranger = 12345
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	public := openFolder(t)
	check(t, os.Chmod(public, 0o777|fs.ModeSticky))
	path := write(t, filepath.Join(public, "data", "a.parquet"), smallFile(0))
	build(t, open(t, path, always), []string{"n"})
	checkStrategy(t, open(t, path, always), "n = 42", "index")
	planted := segmentOf(t, path)
	if err := os.Chown(placeOf(path), stranger, stranger); err != nil {
		t.Skipf("this user cannot give a folder away: %v", err)
	}
	checkStrategy(t, open(t, path, always), "n = 42", "scan")

	var warnings []string
	files := must(open(t, path, always).BuildIndexes(t.Context(), winnow.IndexOptions{
		Columns: []string{"n"}, OnWarning: func(w string) { warnings = append(warnings, w) },
	}))
	if !strings.HasPrefix(files[0].Sidecar, must(os.UserCacheDir())) || len(warnings) != 1 || segmentOf(t, path) != planted {
		t.Errorf("the build wrote %s, with the warnings %q", files[0].Sidecar, warnings)
	}
	checkMode(t, files[0].Sidecar, 0o600)
	checkStrategy(t, open(t, path, always), "n = 42", "index")
	must(open(t, path, always).DropIndexes(t.Context(), winnow.IndexOptions{}))
	checkGone(t, files[0].Sidecar)

	// The data's owner could change the rows anyway.
	check(t, os.Chown(filepath.Dir(path), stranger, stranger))
	checkStrategy(t, open(t, path, always), "n = 42", "index")
}

// becomeNobody gives up the rights of root, if the process has them, until the test ends.
func becomeNobody(t *testing.T, own ...string) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	for _, path := range own {
		check(t, os.Chown(path, nobody, nobody))
	}
	if err := syscall.Seteuid(nobody); err != nil {
		t.Skipf("this user cannot become another: %v", err)
	}
	t.Cleanup(func() { check(t, syscall.Seteuid(0)) })
}

func TestAForbiddenPlaceGivesWayToTheUsersOwn(t *testing.T) {
	caches, locked := openFolder(t), openFolder(t)
	t.Setenv("XDG_CACHE_HOME", caches)
	t.Setenv("HOME", caches)
	path := write(t, filepath.Join(locked, "data", "a.parquet"), smallFile(0))
	check(t, errors.Join(os.Chmod(path, 0o644), os.Chmod(filepath.Dir(path), 0o755), os.Chmod(locked, 0o555)))
	t.Cleanup(func() { check(t, os.Chmod(locked, 0o755)) })
	becomeNobody(t, caches)

	d, warnings := open(t, path, always), 0
	files, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"n"}, OnWarning: func(string) { warnings++ }})
	if err != nil || !strings.HasPrefix(files[0].Sidecar, caches) || warnings != 1 {
		t.Fatalf("got %+v and %v, with %d warnings", files, err, warnings)
	}
	checkMode(t, files[0].Sidecar, 0o600)
	checkMode(t, filepath.Dir(files[0].Sidecar), 0o700)
	checkStrategy(t, open(t, path, always), "n = 42", "index")
	checkActions(t, build(t, d, nil), "kept n:v")
	must(d.DropIndexes(t.Context(), winnow.IndexOptions{}))
	checkGone(t, filepath.Dir(files[0].Sidecar))
}

func TestALocalSegmentOfAnObjectOnS3IsPrivate(t *testing.T) {
	path := s3test.New(t).Put("a.parquet", smallFile(0))
	segment := build(t, open(t, path, winnow.Options{IndexDir: openFolder(t)}), []string{"n"})[0].Sidecar
	checkMode(t, segment, 0o600)
	checkMode(t, filepath.Dir(segment), 0o700)
}

const algorithmHeader, keyHeader = "X-Amz-Server-Side-Encryption", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"

func TestASegmentOnS3IsEncryptedAsItsFileIs(t *testing.T) {
	folder := s3test.New(t)
	proxy, lake := folder.Proxy(), folder.URL+"/lake"
	buildAndCheck := func(action string, uploads int, algorithm string) {
		t.Helper()
		proxy.Reset()
		files := build(t, open(t, lake, always), []string{"n"})
		checkActions(t, files, action+" n:v")
		puts := slices.DeleteFunc(proxy.Requests(), func(r s3test.Request) bool { return r.Method != http.MethodPut })
		if got := folder.Header(strings.TrimPrefix(files[0].Sidecar, folder.URL+"/")).Get(algorithmHeader); len(puts) != uploads || got != algorithm {
			t.Errorf("after %d uploads the segment has the encryption %q, want %d and %q", len(puts), got, uploads, algorithm)
		}
	}
	encrypted := http.Header{algorithmHeader: {"AES256"}}
	folder.Put("lake/a.parquet", smallFile(0))
	buildAndCheck("built", 1, "")
	folder.PutWith("lake/a.parquet", smallFile(0), encrypted) // which leaves the ETag as it was
	buildAndCheck("kept", 1, "AES256")
	buildAndCheck("kept", 0, "AES256")
	folder.PutWith("lake/a.parquet", smallFile(1), encrypted)
	buildAndCheck("built", 1, "AES256")
	if r := lookupIn(1).check(t, open(t, lake, always), smallRows); r.PagesRead > 0 {
		t.Errorf("read %d pages with the warnings %q", r.PagesRead, r.warnings)
	}
	must(open(t, lake, always).DropIndexes(t.Context(), winnow.IndexOptions{}))
}

// The test server has no key service. So a relay labels its objects with a key, and the server refuses the upload that names it.
func TestASegmentOnS3IsWrittenWithItsFilesKeyOrNotAtAll(t *testing.T) {
	const key = "arn:aws:kms:us-east-1:000000000000:key/test"
	folder := s3test.New(t)
	path := folder.Put("a.parquet", smallFile(0))
	proxy := folder.Proxy()
	relay := httputil.NewSingleHostReverseProxy(must(neturl.Parse(proxy.URL)))
	relay.ModifyResponse = func(resp *http.Response) error {
		resp.Header.Set(algorithmHeader, "aws:kms")
		resp.Header.Set(keyHeader, key)
		return nil
	}
	server := httptest.NewServer(relay)
	defer server.Close()
	d := open(t, path, winnow.Options{Storage: map[string]string{"endpoint": server.URL, "retries": "0"}})
	_, err := d.BuildIndexes(t.Context(), winnow.IndexOptions{Columns: []string{"n"}})
	puts := slices.DeleteFunc(proxy.Requests(), func(r s3test.Request) bool { return r.Method != http.MethodPut })
	if err == nil || len(puts) != 1 || puts[0].Status == http.StatusForbidden {
		t.Fatalf("got %v after the uploads %v", err, puts)
	}
	if sent := puts[0].Header; sent.Get(algorithmHeader) != "aws:kms" || sent.Get(keyHeader) != key {
		t.Errorf("the upload had the header %v", sent)
	}
}
