//go:build unix

package location_test

import (
	"os"
	"os/user"
	"path/filepath"
	"testing"

	"github.com/winnow/winnow/internal/base/location"
)

// The URLs are RFC 8089's forms, and the tildes expand as in a POSIX shell.
func TestExpand(t *testing.T) {
	t.Setenv("HOME", "/home/someone")
	cases := map[string]string{
		"~": "/home/someone", "~/a/*.parquet": "/home/someone/a/*.parquet", "~/a%20b": "/home/someone/a%20b",
		"file:///a/b": "/a/b", "FILE://LocalHost/a": "/a", "file:/a": "/a", "file:///": "/",
		"file:///a%20b/k=%252F/%C3%A9": "/a b/k=%2F/é", "file:///100%/a%2": "/100%/a%2", "file:///a?#.parquet": "/a?#.parquet",
	}
	for _, same := range []string{"", "a/~", "./~/a", "~no such user/a", "file", "file:a", "file://", "file://host/a", "s3://b/~/a%20b"} {
		cases[same] = same
	}
	if me, err := user.Current(); err == nil && len(me.HomeDir) > 1 {
		cases["~"+me.Username+"/a"] = me.HomeDir + "/a"
	}
	for given, want := range cases {
		if got := location.Expand(given); got != want {
			t.Errorf("%q expands to %q, want %q", given, got, want)
		}
	}
}

// The system says which folder a path names.
func TestExpandedPathSurvivesCleaning(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, err := range []error{os.MkdirAll("far/inner", 0o700), os.Mkdir("far/data", 0o700), os.Mkdir("data", 0o700), os.Symlink("far/inner", "link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, given := range []string{"link/../data", "link/..", "link/../", "link/../../data", "data/../link/../data", "far/inner/../data"} {
		want, _ := os.Stat(given)
		if got, err := os.Stat(filepath.Clean(location.Expand(given))); err != nil || !os.SameFile(got, want) {
			t.Errorf("%q expands to %q, which is another folder once cleaned", given, location.Expand(given))
		}
	}
	for _, same := range []string{"far/inner/../data", "link", "missing/../data", "s3://b/link/../data"} {
		if got := location.Expand(same); got != same {
			t.Errorf("%q expands to %q", same, got)
		}
	}
}
