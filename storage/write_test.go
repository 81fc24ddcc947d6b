package storage_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/winnow/winnow/storage"
)

func TestPutReplacesAllAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	expect := func(when, want string) {
		t.Helper()
		got, _ := os.ReadFile(path)
		if all, _ := os.ReadDir(filepath.Dir(path)); string(got) != want || len(all) > 1 && when != "midway" {
			t.Errorf("%s the file holds %q, want %q; its folder has %v", when, got, want, all)
		}
	}
	held := ""
	for _, c := range []struct {
		contents string
		failure  error
	}{{"first", nil}, {"half of a second", syscall.ENOSPC}, {"third", nil}} {
		err := storage.Local.(storage.Writer).Put(t.Context(), path, func(w io.Writer) error {
			_, err := io.WriteString(w, c.contents)
			expect("midway", held) // which is what a kill would leave
			return errors.Join(err, c.failure)
		})
		if !errors.Is(err, c.failure) {
			t.Errorf("got %v, want %v", err, c.failure)
		} else if err == nil {
			held = c.contents
		}
		expect("afterwards", held)
	}
}
