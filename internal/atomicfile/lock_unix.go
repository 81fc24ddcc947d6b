//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// lock marks a draft as in use until it is closed, if the file system has locks.
func lock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_EX) }

// renameOpen leaves the file open, and so locked, until it is no longer a draft.
func renameOpen(_ *os.File, draft, path string) error { return os.Rename(draft, path) }

func removeUnlocked(draft string) {
	file, err := os.Open(draft)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	err = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB)
	if err == nil || !errors.Is(err, unix.EWOULDBLOCK) && longIdle(file) {
		_ = os.Remove(draft)
	}
}

// longIdle is all there is to go by on a file system without locks.
func longIdle(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && time.Since(info.ModTime()) > 24*time.Hour
}
