package storage

import (
	"io/fs"
	"syscall"
	"time"
)

// identity returns a file's device and inode, and when it last changed. Unlike
// the modification time, that cannot be set back.
func identity(info fs.FileInfo) ([2]uint64, time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return [2]uint64{uint64(stat.Dev), stat.Ino}, time.Unix(stat.Ctimespec.Unix())
}
